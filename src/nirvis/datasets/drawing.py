"""Draw faces of people who don't exist, in two spectra, with their 68 landmarks."""

import cv2
import numpy as np

from nirvis.arrays import Floats, Pixels
from nirvis.faces import Modality
from nirvis.faces.geometry import apply, inverse, transform
from nirvis.faces.landmarks import five_of

WIDTH, HEIGHT = 144, 176
_X, _Y = np.meshgrid(np.arange(WIDTH, dtype=np.float32), np.arange(HEIGHT, dtype=np.float32))
_MIDDLE, _EYE_LINE = 72, 74
_SUBPIXEL_BITS = 4

Generator = np.random.Generator


def _arc(x: float, y: float, across: float, down: float, degrees: Floats | list[int]) -> Floats:
    angles = np.radians(degrees)
    return np.column_stack([x - across * np.cos(angles), y - down * np.sin(angles)])


def _shape(rng: Generator) -> Floats:
    """One person's landmarks, seen from the front."""

    def about(mean: float, spread: float) -> float:
        return float(mean + spread * rng.uniform(-1, 1))

    apart, eye_width, eye_height = about(22, 2.5), about(9.5, 1.8), about(4.3, 1.2)
    brow = about(_EYE_LINE - 9, 3), about(12, 2.5), about(4, 2.5)
    nose_y, nose_width = about(102, 4), about(10, 3)
    mouth_y, mouth_width, lips = nose_y + about(18, 3), about(17, 4), about(5.5, 2)
    jaw = _arc(
        _MIDDLE,
        _EYE_LINE,
        about(46, 5),
        -(mouth_y - _EYE_LINE + about(29, 5)),
        np.linspace(0, 180, 17),
    )
    sides = _MIDDLE - apart, _MIDDLE + apart
    return np.vstack(
        [
            jaw,
            *(_arc(x, *brow, [10, 55, 90, 125, 170]) for x in sides),
            np.column_stack([np.full(4, _MIDDLE), np.linspace(_EYE_LINE, nose_y - 4, 4)]),
            _arc(_MIDDLE, nose_y, nose_width, -3, [0, 60, 90, 120, 180]),
            *(
                _arc(x, _EYE_LINE, eye_width, eye_height, [0, 65, 115, 180, 245, 295])
                for x in sides
            ),
            _arc(_MIDDLE, mouth_y, mouth_width, lips, np.arange(0, 360, 30.0)),
            _arc(_MIDDLE, mouth_y, mouth_width - 2, 0.8, np.arange(0, 360, 45.0)),
        ]
    )


def _fixed(points: Floats) -> list[np.ndarray]:
    return [np.rint(points * 2**_SUBPIXEL_BITS).astype(np.int32)]


def _mask(points: Floats, thickness: int = 0, closed: bool = False) -> Floats:
    """A filled outline, or with a thickness, a line."""
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    if thickness:
        cv2.polylines(mask, _fixed(points), closed, 255, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
    else:
        cv2.fillPoly(mask, _fixed(points), 255, cv2.LINE_AA, _SUBPIXEL_BITS)
    return mask.astype(np.float32) / 255


def _disc(x: float, y: float, across: float, down: float, thickness: int = 0) -> Floats:
    return _mask(_arc(x, y, across, down, np.arange(0, 360, 15.0)), thickness, closed=True)


def _mottle(rng: Generator, cells: int) -> Floats:
    noise = rng.standard_normal((cells, cells), np.float32)
    return np.asarray(cv2.resize(noise, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC))


def _hill(x: Floats, y: Floats, centre: Floats, across: float, down: float) -> Floats:
    dx, dy = (x - float(centre[0])) / across, (y - float(centre[1])) / down
    return np.exp(-dx * dx - dy * dy)


class DrawnPerson:
    """Shape and relief show in both spectra, and pigment only in VIS."""

    def __init__(self, rng: Generator) -> None:
        self.points = points = _shape(rng)
        temple, skin, hair = points[16, 0] - _MIDDLE, rng.uniform(0.45, 1), rng.uniform(0.1, 0.7)
        forehead = _arc(_MIDDLE, _EYE_LINE, temple, rng.uniform(34, 48), np.linspace(180, 0, 17))
        eyes = _mask(points[36:42]) + _mask(points[42:48])

        def around_eyes(across: float, down: float, thickness: int = 0) -> Floats:
            left, right = (_disc(x, y, across, down, thickness) for x, y in five_of(points)[:2])
            return left + right

        brow = int(rng.integers(2, 5))
        skin_colour = skin * np.array([235, 150 + 40 * skin, 110 + 55 * skin])
        hair_colour = hair * np.array([190, 140, 90])
        layers = [  # Each with its RGB, and its grey in NIR.
            (
                _disc(_MIDDLE, 70, temple + rng.uniform(3, 12), 58),
                hair_colour,
                rng.uniform(70, 150),
            ),
            (_disc(_MIDDLE, 170, temple * 0.6, 55), 0.75 * skin_colour, 140),
            (_mask(np.vstack([points[:17], forehead])), skin_colour, 190),
            (_mask(points[17:22], brow) + _mask(points[22:27], brow), 0.7 * hair_colour, 135),
            (_mask(points[31:36], 2), 0.6 * skin_colour, 120),
            (_mask(points[48:60]), skin_colour * (0.85, 0.55, 0.6), 172),
            (_mask(points[60:68], 1, closed=True), (70, 25, 30), 80),
            (eyes, (232, 228, 222), 135),
            (eyes * around_eyes(4, 4), rng.uniform(30, 110, 3), 100),
            (eyes * around_eyes(1.8, 1.8), (15, 15, 15), 225),
            (_mask(points[36:40], 1) + _mask(points[42:46], 1), (45, 30, 28), 70),
        ]
        paint = np.zeros((HEIGHT, WIDTH, 5), np.float32)  # Red, green, blue, NIR and cover.
        for mask, colour, grey in layers:
            paint += np.minimum(mask, 1)[..., None] * (
                np.array([*colour, grey, 1], np.float32) - paint
            )
        relief = 1 + 0.035 * _mottle(rng, 14) + 0.015 * _mottle(rng, 30)
        relief -= 0.2 * sum(_hill(_X, _Y, points[side] - (0, 7), 3.5, 10) for side in (31, 35))
        paint[..., :4] *= relief[..., None]
        paint[..., :3] *= (1 + 0.025 * _mottle(rng, 20))[..., None]
        self._paint = {"vis": paint[..., [0, 1, 2, 4]].copy(), "nir": paint[..., 3:].copy()}
        self._glasses = around_eyes(15, 11, 2)
        self._wears_glasses = 0.6 * (rng.random() < 0.35)

    def _moved(
        self, x: Floats, y: Floats, yaw: float, pitch: float, smile: float
    ) -> tuple[Floats, Floats]:
        """How far a turn of the head and a smile move each point."""
        depth = (
            30 * _hill(x, y, self.points[29], 42, 60) + 9 * _hill(x, y, self.points[30], 9, 13) - 12
        )
        left, right = (_hill(x, y, self.points[corner], 11, 10) for corner in (48, 54))
        return yaw * depth + smile * (right - left), pitch * depth - smile * (right + left)

    def picture(self, modality: Modality, rng: Generator) -> tuple[Pixels, Floats]:
        """A new picture (RGB or grey), and its landmarks as a detector might place them."""
        pose = rng.normal(0, 0.17), rng.normal(0, 0.1), rng.uniform(-1, 4)
        centre = complex(_MIDDLE, 90)
        factor = np.exp(complex(rng.normal(-0.05, 0.05), rng.normal(0, 0.08)))
        camera = transform(factor, centre, centre + complex(*rng.normal(0, 3, 2)))
        a, b, c, d, e, f = inverse(camera).ravel().tolist()
        x, y = a * _X + b * _Y + c, d * _X + e * _Y + f
        dx, dy = self._moved(x, y, *pose)
        landmarks = self.points
        for _ in range(4):  # The picture is drawn backwards, so its landmarks are solved for.
            landmarks = self.points + np.column_stack(
                self._moved(landmarks[:, 0], landmarks[:, 1], *pose)
            )

        paint = self._paint[modality]
        if rng.random() < self._wears_glasses:
            paint = paint.copy()
            paint[..., :-1] *= (1 - 0.8 * np.minimum(self._glasses, 1))[..., None]
        seen = np.asarray(cv2.remap(paint, x - dx, y - dy, cv2.INTER_LINEAR))
        slope = rng.normal(0, 0.35, 2).tolist()
        light = np.exp(
            slope[0] * (_X / _MIDDLE - 1) + slope[1] * (_Y / 88 - 1) + 0.09 * _mottle(rng, 5)
        )
        if modality == "nir":  # Lit from beside the lens, against the dark.
            light *= 0.4 + 0.7 * _hill(_X, _Y, np.array([_MIDDLE, 90]), 60, 80)
        wall = (
            rng.uniform(5, 40, 1)
            if modality == "nir"
            else rng.uniform(150, 215) + rng.normal(0, 8, 3)
        )
        pixels = seen[..., :-1] * light[..., None] + (1 - seen[..., -1:]) * wall.astype(np.float32)
        soft = np.asarray(
            cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.5, 1.3 if modality == "nir" else 0.8))
        )
        soft += (5 if modality == "nir" else 2) * rng.standard_normal(soft.shape, np.float32)
        found = apply(camera, landmarks) + rng.normal(0, 0.7, 2) + rng.normal(0, 0.7, (68, 2))
        return np.clip(soft, 0, 255).astype(np.uint8), found
