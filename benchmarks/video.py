"""A door's video, beside the plain recipe on every second frame."""

from collections import Counter
from functools import partial
from itertools import chain, count
from pathlib import Path

import cv2
import numpy as np

import nirvis
from benchmarks import clips, faces, peers
from benchmarks.faces import pixels_of
from benchmarks.measure import calls, compare, note
from benchmarks.pictures import plain_files

_PLAIN_THRESHOLD = 0.3


def door_clip(path: Path, shots: list[Path], stay: float, gap: float, **options: str) -> Path:
    scene = clips.room(1280, 720)
    visits = (
        chain(clips.empty(scene, gap), clips.passing(scene, [pixels_of(shot)], stay))
        for shot in shots
    )
    return clips.write(path, clips.noisy(chain.from_iterable(visits)), **options)


def _plain(embed: peers.Embed, photos: dict[str, np.ndarray], clip: Path) -> Counter:
    capture, names = cv2.VideoCapture(str(clip)), Counter()
    for number in count():
        if not capture.grab():
            return names
        if number % 2 == 0 and (vector := embed(capture.retrieve()[1])) is not None:
            best = max(photos, key=lambda person: photos[person] @ vector)
            names[best] += photos[best] @ vector > _PLAIN_THRESHOLD


def video(data: Path, scratch: Path) -> None:
    embed, enrolled = peers.plain(*plain_files(scratch)), faces.rap3df(data, "VIS")[0]
    photos = {photo.parent.name: embed(str(photo)) for photo in enrolled}
    photos = {person: vector for person, vector in photos.items() if vector is not None}
    shots = list({shot.parent.name: shot for shot in faces.rap3df(data, "NIR")[1]}.values())[:10]
    truth = {shot.parent.name for shot in shots}
    with nirvis.Gallery(scratch / "g") as gallery:
        for photo in enrolled:
            gallery.enroll(photo.parent.name, photo, force=True)
        for label, stay, gap in (("ten visits of 2 s", 2, 4), ("never empty", 6, 0)):
            clip, tracks = door_clip(scratch / "door.mp4", shots, stay, gap), []

            def ours(clip: Path = clip, tracks: list = tracks) -> None:
                tracks[:] = gallery.identify_video(clip)

            cost, plain = calls(ours, partial(_plain, embed, photos, clip), rounds=2)
            compare(f"A minute of 720p, {label}", cost, "the plain recipe", plain)
            right = truth & {track.match for track in tracks}
            theirs = truth & set(+_plain(embed, photos, clip))
            note(f"{len(tracks)} tracks, {len(right)} named; the plain recipe named {len(theirs)}")
