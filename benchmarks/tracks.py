"""Tracks that must not pass between people, faces that must be found, and ghosts that must not."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

import nirvis
from benchmarks import clips, faces
from benchmarks.faces import pixels_of, see
from benchmarks.measure import note
from nirvis.errors import attempt
from nirvis.parallel import threaded

_SIDE = 256


def _square(path: Path) -> np.ndarray:
    pixels = pixels_of(path)
    margin = (len(pixels) - pixels.shape[1]) // 2
    padded = cv2.copyMakeBorder(pixels, 0, 0, margin, margin, cv2.BORDER_REPLICATE)
    return cv2.resize(padded, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)


def swap(first: Path, second: Path, blur: float) -> Iterator[np.ndarray]:
    """One person for 2 s, then another in the same place for 2 s, in a blur that peaks between."""
    for picture, times in ((_square(first), range(-30, 0)), (_square(second), range(30))):
        for time in times:
            frame = clips.smeared(picture, blur * np.clip(1.6 - abs(time + 0.5) / 6, 0, 1))
            yield np.roll(frame, round(8 * np.sin(time / 5)), axis=1)


def run_on(
    scratch: Path, photos: Sequence[Path], shots: Sequence[Path], count: int
) -> tuple[int, int, int]:
    """Of `count` clips, in how many the name runs on, runs back, and is given to its owner."""
    rng, outcomes = np.random.default_rng(0), np.zeros(3, int)
    with nirvis.Gallery(scratch / f"{photos[0].parent.name}.gallery") as gallery:
        for photo in photos[::2]:
            gallery.enroll(photo.parent.name, photo, force=True)
        for number in range(count):
            known, stranger = shots[::2][number % len(shots[::2])], rng.choice(shots[1::2])
            frames, name = list(swap(known, stranger, rng.uniform(0.04, 0.14))), known.parent.name
            forwards, backwards = (
                [t for t in gallery.identify_video(clips.write(scratch / "c.mp4", f)) if t.match]
                for f in (frames, frames[::-1])
            )
            outcomes += [
                any(track.end >= 2 for track in forwards),
                any(track.start < 1.95 for track in backwards),
                any(track.match == name for track in forwards),
            ]
    return tuple(outcomes)


def changes(data: Path, scratch: Path) -> None:
    london = sorted(data.glob("london/*/"))[faces.HALF]
    studio = [[p / f"{mood}_front.jpg" for p in london] for mood in ("smiling", "neutral")]
    camera = [faces.rap3df(data, spectrum)[0] for spectrum in ("VIS", "NIR")]
    for label, (photos, shots) in (("London", studio), ("RAP3DF", camera)):
        outcomes = run_on(scratch, photos, shots, 100)
        note("{}, 100 changes: runs on {}, runs back {}, named {}".format(label, *outcomes))


def operator_clip(path: Path, operator: Path, subject: Path) -> Path:
    """0.3 s of one person close up, then 4 s of another further off."""
    scene = np.full((360, 480, 3), 200, np.uint8)
    near, far = (
        clips.passing(scene, [pixels_of(photo)], seconds, size)
        for photo, seconds, size in ((operator, 0.3, 1.0), (subject, 4, 0.55))
    )
    return clips.write(path, [*near, *far])


def operators(data: Path, scratch: Path) -> None:
    seen = see(sorted(data.glob("london/*/neutral_front.jpg")))
    pairs = sorted(combinations(seen, 2), key=lambda p: -p[0].probe.vector @ p[1].probe.vector)
    outcomes = Counter()
    for number, (operator, subject) in enumerate([*pairs[:20], *(p[::-1] for p in pairs[:20])]):
        clip = operator_clip(scratch / "c.mp4", operator.path, subject.path)
        with nirvis.Gallery(scratch / f"{number}") as gallery:
            if isinstance(attempt(partial(gallery.enroll, "subject"), clip), Exception):
                outcomes["refused"] += 1
            else:
                is_right = all(template.frame > 3 for template in gallery.templates())
                outcomes["only the subject stored" if is_right else "the operator stored"] += 1
    note(f"The 20 most alike pairs of London, both ways: {dict(outcomes)}")


def found(data: Path, scratch: Path) -> None:
    """It runs on any release, for comparison."""
    model = nirvis.load_model()
    for pattern in ("rap3df/*/*/*.png", "lfw/*/*.jpg", "fairface/*.jpg"):
        results = [isinstance(r, np.ndarray) for r in model.embed_many(sorted(data.glob(pattern)))]
        note(f"{pattern}: a face in {sum(results):,} of {len(results):,}")


def empty_scenes(data: Path, count: int, seconds: float) -> Iterator[np.ndarray]:
    """Dim noise, and the corners of real pictures, blown up and drifting."""
    rng = np.random.default_rng(faces.HALF.start)
    sets = [
        [*faces.rap3df(data, "NIR")[0], *faces.rap3df(data, "VIS")[0]],
        faces.lfw(data)[0],
        sorted(data.glob("synthetic-faces/*.jpg"))[faces.HALF],
    ]
    for number in range(count):
        if number % 4 == 3:
            scene = clips.room(700, 400, int(rng.integers(10**6))) // rng.integers(1, 4)
        else:
            tiles = []
            for _ in range(rng.choice([1, 2, 4])):
                picture = pixels_of(rng.choice(sets[number % 4]))
                picture = picture if picture.ndim == 2 else picture[..., 1]
                side = np.flip(picture, 1) if rng.random() < 0.5 else picture
                tiles.append(cv2.resize(side[: len(side) // 3, : side.shape[1] // 8], (175, 400)))
            scene = cv2.resize(np.hstack(tiles), (700, 400), interpolation=cv2.INTER_CUBIC)
        drift = rng.choice([0, 1])
        for step in range(round(seconds * clips.RATE)):
            yield scene[20:380, drift * step % 60 :][:, :640]


def ghost_tracks(data: Path, scratch: Path, scenes: int) -> list[object]:
    def tracks_in(part: int) -> list[object]:
        frames = clips.noisy(every[part * 30 * 10 :][: 30 * 10])
        clip = clips.write(scratch / f"{part}.mp4", frames, preset="ultrafast")
        result = attempt(lambda video: list(gallery.identify_video(video)), clip)
        return [] if isinstance(result, Exception) else result

    every = list(empty_scenes(data, scenes, 2))
    with nirvis.Gallery(scratch / "empty.gallery") as gallery:
        return [track for part in threaded(tracks_in, range(scenes // 10)) for track in part]


def ghosts(data: Path, scratch: Path) -> None:
    note(f"Tracks in ten minutes of 300 empty scenes: {len(ghost_tracks(data, scratch, 300))}")
