"""Harm a face in many ways, each with the flaw that it amounts to, to learn what harm looks like.

Lengths are in units of the distance between the eyes. Pixels are float32, from 0 to 255.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np


@dataclass
class Shot:
    pixels: np.ndarray
    five: np.ndarray
    rng: np.random.Generator

    @property
    def eyes(self) -> float:
        """From the eyes to the mouth is steadier than from eye to eye, which a turn shortens."""
        return 0.87 * float(np.hypot(*(self.five[3:].mean(axis=0) - self.five[:2].mean(axis=0))))

    def between(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def plane(self, values: np.ndarray) -> np.ndarray:
        """H×W values in a shape that multiplies the pixels."""
        return values if self.pixels.ndim == 2 else values[..., None]

    def field(self, cells: int) -> np.ndarray:
        """Smooth noise of about unit spread."""
        coarse = self.rng.standard_normal((cells, cells), np.float32)
        return cv2.resize(coarse, self.pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)

    def resize(self, factor: float) -> None:
        method = cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR
        self.pixels = cv2.resize(self.pixels, None, fx=factor, fy=factor, interpolation=method)
        self.five = self.five * factor

    def cover(self, centres: np.ndarray, across: float, down: float, tone: float) -> None:
        """Lay ovals, boxes or ragged patches of one material over these points."""
        shape, angle = np.zeros(self.pixels.shape[:2], np.float32), self.rng.normal(0, 8)
        corners = self.rng.choice([4, 7, 40])
        turns = np.linspace(0, 2 * np.pi, corners, endpoint=False) + np.pi / 4
        reach = {4: 1.25, 7: self.rng.uniform(0.9, 1.25, corners), 40: 1}[corners]
        outline = (across * np.cos(turns) + 1j * down * np.sin(turns)) * reach * self.eyes
        outline = outline * np.exp(1j * np.radians(angle))
        for x, y in np.reshape(centres, (-1, 2)):
            points = np.column_stack([outline.real + x, outline.imag + y])
            cv2.fillPoly(shape, [points.astype(np.int32)], 1)
        shape = cv2.GaussianBlur(shape, (0, 0), self.between(0.01, 0.06) * self.eyes)
        texture = 1 + self.rng.choice([0, 0.08, 0.25]) * self.field(self.rng.integers(3, 40))
        tint = self.rng.uniform(0.75, 1.1, self.pixels.shape[2:]) ** self.rng.integers(2)
        opacity = self.plane(shape) * self.rng.choice([1, 1, self.between(0.7, 1)])
        self.pixels = self.pixels * (1 - opacity) + tone * tint * self.plane(texture) * opacity


def like_infrared(shot: Shot) -> None:
    """Small and lit from the camera, so that the room is dark. This is no flaw."""
    rows, columns = np.indices(shot.pixels.shape[:2])
    across, down = (columns - shot.five[2, 0]) / shot.eyes, (rows - shot.five[2, 1]) / shot.eyes
    reach = np.hypot(across / shot.between(1.2, 1.8), (down + 0.3) / shot.between(1.8, 2.6))
    light = np.exp(-(reach ** shot.between(2, 8))).astype(np.float32)
    shot.pixels = 255 * (shot.pixels / 255) ** shot.between(0.6, 1.2) * shot.plane(light)
    shot.resize(min(1, shot.between(15, 32) / shot.eyes))


def like_a_sketch(shot: Shot) -> None:
    """Pencil strokes on white. This is no flaw either."""
    around = cv2.GaussianBlur(shot.pixels, (0, 0), shot.between(0.05, 0.2) * shot.eyes)
    shot.pixels = 255 * np.minimum((shot.pixels + 1) / (around + 1), 1) ** shot.between(1, 2.5)


def defocus(shot: Shot) -> None:
    shot.pixels = cv2.GaussianBlur(shot.pixels, (0, 0), shot.between(0.02, 0.17) * shot.eyes)


def smear(shot: Shot) -> None:
    half = max(1, round(shot.between(0.04, 0.35) * shot.eyes))
    angle = shot.rng.choice([shot.rng.normal(0, 0.2), shot.between(0, np.pi)])
    x, y = round(half * np.cos(angle)), round(half * np.sin(angle))
    kernel = np.zeros((2 * half + 1,) * 2, np.float32)
    cv2.line(kernel, (half - x, half - y), (half + x, half + y), 1)
    shot.pixels = cv2.filter2D(shot.pixels, -1, kernel / kernel.sum())


def double(shot: Shot) -> None:
    shift = (shot.rng.normal(0, 0.2, 2) * shot.eyes).astype(int)
    other = np.roll(shot.pixels, shift, (0, 1))
    if shot.rng.random() < 0.5:
        shot.pixels = (shot.pixels + other) / 2
    else:  # Interlaced.
        shot.pixels[::2] = other[::2]


def shrink(shot: Shot) -> None:
    factor = min(1, shot.between(4.5, 15) / shot.eyes)
    shot.resize(factor)
    if shot.rng.random() < 0.4:  # Blown up again in blocks.
        size = np.multiply(shot.pixels.shape[1::-1], 1 / factor).astype(int)
        shot.pixels = cv2.resize(shot.pixels, size, interpolation=cv2.INTER_NEAREST)
        shot.five = shot.five / factor
    else:
        shot.pixels = cv2.GaussianBlur(shot.pixels, (0, 0), shot.between(0.2, 1.1))


def compress(shot: Shot) -> None:
    shot.resize(min(1, shot.between(12, 45) / shot.eyes))
    settings = [cv2.IMWRITE_JPEG_QUALITY, int(shot.between(1, 20))]
    data = cv2.imencode(".jpg", shot.pixels.clip(0, 255).astype(np.uint8), settings)[1]
    shot.pixels = cv2.imdecode(data, cv2.IMREAD_UNCHANGED).astype(np.float32)


def distort(shot: Shot) -> None:
    """As through wet glass, or by a rolling shutter."""
    rows, columns = np.indices(shot.pixels.shape[:2], np.float32)
    cells, strength = shot.rng.integers(5, 50), shot.between(0.02, 0.1) * shot.eyes
    x, y = (along + strength * shot.field(cells) for along in (columns, rows))
    shot.pixels = cv2.remap(shot.pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def bend(shot: Shot) -> None:
    """As by a wide lens close up, a curved mirror or a dome."""
    rows, columns = np.indices(shot.pixels.shape[:2], np.float32)
    centre = complex(*shot.five[2] + shot.rng.normal(0, 0.3 * shot.eyes, 2))
    offsets = columns + 1j * rows - centre
    near = np.exp(-((abs(offsets) / (shot.between(0.8, 3) * shot.eyes)) ** shot.between(1, 2)))
    zoom = shot.rng.choice([shot.between(-1.1, -0.2), shot.between(0.2, 0.8)], p=[0.65, 0.35])
    swirl = shot.rng.choice([0, shot.rng.normal(0, 0.6)], p=[0.8, 0.2])
    seen = centre + offsets * np.exp(complex(zoom, swirl) * near)
    x, y = seen.real.astype(np.float32), seen.imag.astype(np.float32)
    shot.pixels = cv2.remap(shot.pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def skew(shot: Shot) -> None:
    """The wrong aspect, a slant, or a view from the side."""
    height, width = shot.pixels.shape[:2]
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    moved = corners + shot.rng.normal(0, shot.between(0, 0.2), (4, 2)) * (width, height)
    moved = (moved - moved.min(axis=0)) * np.exp(shot.rng.normal(0, 0.3, 2))
    matrix = cv2.getPerspectiveTransform(corners, moved.astype(np.float32))
    size = moved.max(axis=0).clip(16, 600).astype(int)
    shot.pixels = cv2.warpPerspective(shot.pixels, matrix, size, borderMode=cv2.BORDER_REPLICATE)


def sharpen(shot: Shot) -> None:
    around = cv2.GaussianBlur(shot.pixels, (0, 0), shot.between(0.02, 0.2) * shot.eyes)
    around = np.roll(around, shot.rng.choice([0, 0, 1, 2], 2), (0, 1))  # Shifted, it embosses.
    ground = shot.rng.choice([0, 128], p=[0.7, 0.3]) or around
    shot.pixels = ground + shot.between(2, 10) * (shot.pixels - around)


def denoise(shot: Shot) -> None:
    """Cameras' own cleaning, which leaves flat patches."""
    width = 2 * max(1, round(shot.between(0.04, 0.25) * shot.eyes)) + 1
    pixels, brush = shot.pixels.clip(0, 255).astype(np.uint8), np.ones((width // 2 + 1,) * 2)
    ways = cv2.medianBlur(pixels, width), cv2.erode(pixels, brush), cv2.dilate(pixels, brush)
    shot.pixels = ways[shot.rng.choice(3, p=[0.6, 0.2, 0.2])]


def tear(shot: Shot) -> None:
    """A stream that lost packets: rows run down, slip sideways, or turn grey."""
    row = int(
        np.clip(shot.five[2, 1] + shot.rng.normal(0, 0.4 * shot.eyes), 1, len(shot.pixels) - 1)
    )
    rest = shot.pixels[row:]
    slipped = np.roll(rest, round(shot.rng.normal(0, 0.5 * shot.eyes)), axis=1)
    rest[:] = (rest[:1].copy(), slipped, 128)[shot.rng.integers(3)]


def speckle(shot: Shot) -> None:
    """Dead and hot pixels, dust, or a print's dots."""
    chance = shot.plane(shot.rng.random(shot.pixels.shape[:2]))
    if shot.rng.random() < 0.3:
        shot.pixels = 255.0 * (shot.pixels > 255 * chance)
    else:
        share = shot.between(0.005, 0.1)
        shot.pixels = np.where(chance < share, 0, np.where(chance > 1 - share, 255, shot.pixels))


def scrawl(shot: Shot) -> None:
    """Hair, cracks, rain, or a caption."""
    pixels, tone = shot.pixels.clip(0, 255).astype(np.uint8), [shot.between(0, 255)] * 3
    pen = max(1, round(shot.between(0.01, 0.1) * shot.eyes))
    points = (shot.five[2] + shot.rng.normal(0, shot.eyes, (shot.rng.integers(4, 30), 2))).astype(
        "i4"
    )
    if shot.rng.random() < 0.5:
        shot.pixels = cv2.polylines(pixels, [points], False, tone, pen)
        return
    for x, y in points[: len(points) // 4].tolist():
        text = str(shot.rng.integers(10**9))
        cv2.putText(pixels, text, (x - round(2 * shot.eyes), y), 0, shot.eyes / 50, tone, pen)
    shot.pixels = pixels


def veil(shot: Shot) -> None:
    """Fog, a reflection in glass, or a screen's moiré."""
    pattern = 128 + shot.between(10, 90) * shot.plane(shot.field(shot.rng.integers(2, 25)))
    share = shot.between(0.3, 0.85)
    shot.pixels = (1 - share) * shot.pixels + share * pattern


def burn(shot: Shot) -> None:
    x, y = np.clip(shot.five[2], 4, None).astype(int)
    nose = shot.pixels[y - 4 : y + 4, x - 4 : x + 4]
    shot.pixels = shot.pixels * shot.between(230, 700) / max(nose.mean() if nose.size else 0, 30)


def flatten(shot: Shot) -> None:
    """Few levels, as in a very dark or hazy picture."""
    step = shot.between(25, 110)
    shot.pixels = np.round(shot.pixels / step) * step


def shade(shot: Shot) -> None:
    light = np.exp(shot.between(0.5, 2) * np.tanh(shot.between(1, 9) * shot.field(5)))
    shot.pixels = shot.pixels * shot.plane(light / light.max())


def negate(shot: Shot) -> None:
    shot.pixels = abs(shot.rng.choice([255, shot.between(90, 200)]) - shot.pixels)


def noise(shot: Shot) -> None:
    grain = shot.rng.standard_normal(shot.pixels.shape, np.float32)
    grain = cv2.GaussianBlur(grain, (0, 0), shot.between(0.1, 0.5 + 0.02 * shot.eyes))
    shot.pixels = shot.between(0.08, 0.6) * (
        shot.pixels + shot.between(6, 55) * grain / grain.std() + shot.between(0, 30)
    )


def stripes(shot: Shot) -> None:
    """Flicker, blinds or a fence."""
    rows, columns = np.indices(shot.pixels.shape[:2], np.float32)
    angle = shot.rng.choice([0, np.pi / 2, shot.between(0, np.pi)])
    for turn in (0, np.pi / 2)[: shot.rng.integers(1, 3)]:
        phase = (rows * np.cos(angle + turn) + columns * np.sin(angle + turn)) / shot.eyes
        wave = np.tanh(shot.between(1, 8) * (np.sin(phase * shot.between(6, 45)) + 0.4))
        shot.pixels = shot.pixels * shot.plane(1 - shot.between(0.12, 0.5) * (1 - wave))


def dots(shot: Shot) -> None:
    shot.resize(shot.between(35, 90) / shot.eyes)
    size, spots = shot.between(0.6, 1.6), np.zeros(shot.pixels.shape[:2], np.float32)
    if shot.rng.random() < 0.25:
        spots[:: (pitch := shot.rng.integers(5, 12)), ::pitch] = 1
    else:
        spots[shot.rng.random(spots.shape) < shot.between(0.005, 0.035) / size] = 1
    spots = cv2.GaussianBlur(spots, (0, 0), size) * 2 * np.pi * size**2 * shot.between(0.6, 2.5)
    shot.pixels = shot.between(0.35, 0.7) * shot.pixels * shot.plane(1 + spots)


def cover_mouth(shot: Shot) -> None:
    centre = shot.five[3:].mean(axis=0) + np.array([0, shot.between(-0.25, 0.3) * shot.eyes])
    shot.cover(centre, shot.between(0.7, 1.3), shot.between(0.45, 0.85), shot.between(5, 250))


def cover_eyes(shot: Shot) -> None:
    tone = shot.rng.choice([shot.between(0, 45), shot.between(230, 320)])
    centres = shot.five[:2] + shot.rng.normal(0, 0.05 * shot.eyes, (2, 2))
    shot.cover(centres, shot.between(0.15, 0.6), shot.between(0.14, 0.4), tone)


def cover_brow(shot: Shot) -> None:
    centre = shot.five[:2].mean(axis=0) - [0, shot.between(0.55, 1.1) * shot.eyes]
    shot.cover(centre, shot.between(1.2, 1.8), 0.85, shot.between(5, 220))


def cover_anywhere(shot: Shot) -> None:
    count = shot.rng.choice([1, 1, 3, 12])
    centres = shot.five[2] + shot.rng.normal(0, 0.6 * shot.eyes, (count, 2))
    shot.cover(centres, *shot.rng.uniform(0.4, 1.2, 2) / count**0.6, shot.between(0, 255))


def cut_off(shot: Shot) -> None:
    x, y = (shot.five[2] + shot.rng.normal(0, 0.25 * shot.eyes, 2)).clip(12, None).astype(int)
    parts = [np.s_[:, : x + 4], np.s_[:, x - 4 :], np.s_[: y + 4], np.s_[y // 2 + 8 :]]
    part = shot.pixels[parts[shot.rng.integers(4)]]
    shot.pixels = part if min(part.shape[:2]) > 12 else shot.pixels


def rotate(shot: Shot) -> None:
    shot.pixels = np.rot90(shot.pixels, shot.rng.integers(1, 4))


# The order is that in which they befall a picture. The numbers weigh how often each is drawn.
HARMS: dict[Callable[[Shot], None], tuple[str, float]] = {
    cover_mouth: ("covered", 3),
    cover_eyes: ("covered", 3),
    cover_brow: ("covered", 1),
    cover_anywhere: ("covered", 2),
    scrawl: ("covered", 1.5),
    veil: ("lit_badly", 1),
    bend: ("distorted", 3.5),
    shade: ("lit_badly", 1),
    stripes: ("noisy", 1.5),
    dots: ("dotted", 2),
    distort: ("distorted", 1),
    defocus: ("blurred", 2),
    smear: ("blurred", 3),
    double: ("blurred", 1),
    burn: ("lit_badly", 3),
    negate: ("lit_badly", 0.7),
    shrink: ("blurred", 2.5),
    noise: ("noisy", 3),
    speckle: ("noisy", 1.2),
    denoise: ("blurred", 1.5),
    sharpen: ("noisy", 2),
    flatten: ("lit_badly", 0.7),
    compress: ("noisy", 1.5),
    tear: ("distorted", 1.5),
    skew: ("distorted", 2),
    cut_off: ("covered", 0.7),
    rotate: ("rotated", 3),
}


def harm(shot: Shot, count: int) -> set[str]:
    """Apply `count` harms, and name their flaws."""
    weights = np.array([weight for _, weight in HARMS.values()])
    chosen = shot.rng.choice(len(HARMS), count, replace=False, p=weights / weights.sum())
    harms = [list(HARMS)[index] for index in sorted(chosen)]
    for apply in harms:
        apply(shot)
        shot.pixels = np.ascontiguousarray(shot.pixels, np.float32)
    return {HARMS[apply][0] for apply in harms}


def no_face(rng: np.random.Generator, photo: np.ndarray) -> np.ndarray:
    """Something that a detector may take for a face: blotches, a photo's edge, or a smiley."""
    shot = Shot(np.zeros((160, 160), np.float32), np.zeros((5, 2)), rng)
    kind = rng.choice(["blotches", "edge", "smiley"], p=[0.5, 0.4, 0.1])
    if kind == "blotches":
        scene = sum(shot.field(rng.integers(3, 30)) * rng.random() for _ in range(2))
        scene = np.tanh(scene * shot.between(0.3, 2) + rng.normal(0, 0.7))
    elif kind == "edge":
        strip = np.rot90(photo, rng.choice([0, 1, 3]))[: int(len(photo) * shot.between(0.1, 0.22))]
        strip = np.pad(np.rot90(strip, rng.integers(4)), 100, "symmetric")
        side = rng.integers(25, 200)
        top, left = (rng.integers(1 + length - side) for length in strip.shape)
        scene = cv2.resize(strip[top : top + side, left : left + side], (160, 160))
    else:
        scene = _smiley(rng)
    scene = cv2.normalize(scene.astype(np.float32), None, 0, shot.between(25, 255), cv2.NORM_MINMAX)
    return (scene + rng.normal(4, shot.between(0, 4), scene.shape)).clip(0, 255).astype(np.uint8)


def _smiley(rng: np.random.Generator) -> np.ndarray:
    paper, skin, ink = rng.uniform(0, 255), rng.uniform(130, 255), rng.uniform(0, 70)
    scene, radius = np.full((160, 160), paper, np.float32), rng.uniform(20, 70)
    pen = max(1, round(radius * rng.uniform(0.02, 0.12)))

    def oval(x: float, y: float, across: float, down: float, tone: float, *style: int) -> None:
        centre, axes = (80 + radius * np.array([x, y])), radius * np.array([across, down])
        thickness, arc = style
        cv2.ellipse(scene, centre.astype(int), axes.astype(int), 0, 0, arc, tone, thickness)

    tall = rng.choice([1, rng.uniform(1, 1.35)])
    oval(0, 0, 1, tall, skin, -1, 360)
    oval(0, 0, 1, tall, rng.choice([ink, skin]), pen, 360)
    apart, high, wide = rng.uniform(0.28, 0.45), rng.uniform(0.15, 0.4), rng.uniform(0.07, 0.2)
    down, filled = wide * rng.uniform(0.5, 1.6), rng.choice([-1, -1, pen])
    for side in (-1, 1):
        oval(side * apart, -high, wide, down, ink, filled, 360)
    if rng.random() < 0.35:
        oval(0, 0.1, rng.uniform(0.02, 0.08), rng.uniform(0.04, 0.18), ink, -1, 360)
    mouth = rng.uniform(0.15, 0.55), rng.uniform(0.25, 0.6), rng.uniform(0, 0.4)
    oval(0, *mouth, ink, rng.choice([pen, pen, -1]), rng.choice([180, 180, 360]))
    return cv2.GaussianBlur(scene, (0, 0), rng.uniform(0.3, 1.5))
