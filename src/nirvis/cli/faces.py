"""enroll, identify, verify and embed."""

import os
from collections.abc import Iterator
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import nirvis
from nirvis.cli import options
from nirvis.cli.options import modality_of
from nirvis.cli.output import Outcomes
from nirvis.defaults import DEFAULT_MODEL, IDENTIFY_FAR, VERIFY_FAR
from nirvis.errors import InputError

if TYPE_CHECKING:
    from nirvis.matching import Identification


def files_in(paths: list[str], *, videos: bool = False) -> Iterator[str]:
    """The paths as they were given, with each folder replaced by what it holds."""
    from nirvis.faces.source import MEDIA_SUFFIXES, PICTURE_SUFFIXES, paths_under

    for path in paths:
        suffixes = MEDIA_SUFFIXES if videos else PICTURE_SUFFIXES
        # An empty folder stays, to fail as an input of its own.
        yield from (os.path.isdir(path) and paths_under(path, suffixes)) or [path]


def enroll(
    gallery: options.GalleryFile,
    paths: options.Media,
    name: Annotated[
        str | None, Option(help="Whose they are. Without it, give a folder of person folders.")
    ] = None,
    model: options.GalleryModel = None,
    modality: options.Modalities = None,
    seconds: options.Seconds = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Add people to a gallery, which is made if there is none."""
    outcomes = Outcomes(json)
    with nirvis.Gallery(gallery, model) as opened, nirvis.cluster(scheduler):
        for result in opened.enroll_many(
            paths, name=name, modality=modality_of(modality), seconds=seconds
        ):
            if isinstance(result, InputError):
                outcomes.failure(result)
            else:
                verb = "enrolled" if result.added else "was already enrolled"
                outcomes.result(asdict(result), f"{result.path}: {verb} as {result.name}")
    outcomes.exit()


def _verdict(found: "Identification") -> str:
    if not found.candidates:
        return "unknown (the gallery is empty)"
    candidates = (
        f"{c.name} {c.score:.2f}"
        + (f" of {c.threshold:.2f} needed" if c.threshold and not place else "")
        for place, c in enumerate(found.candidates)
    )
    return f"{found.match or 'unknown'}  ({', '.join(candidates)})"


def identify(
    gallery: options.GalleryFile,
    paths: options.Media,
    top: Annotated[int, Option(min=1, help="How many candidates to list.")] = 3,
    far: Annotated[
        float, Option(metavar="RATE", help="The share of strangers who may get a name.")
    ] = IDENTIFY_FAR,
    model: options.GalleryModel = None,
    modality: options.Modalities = None,
    seconds: options.Seconds = None,
    json: options.Json = False,
) -> None:
    """Say who each face is, or that it is unknown."""
    from nirvis.faces.video import is_video

    outcomes, spectrum = Outcomes(json), modality_of(modality)
    with nirvis.Gallery(gallery, model, create=False) as opened:
        for are_videos, group in groupby(list(files_in(paths, videos=True)), is_video):
            if not are_videos:
                for faces in opened.identify_many(group, top=top, far=far, modality=spectrum):
                    if isinstance(faces, InputError):
                        outcomes.failure(faces)
                        continue
                    for face in faces:
                        where = f" at {face.box[0]},{face.box[1]}" * (len(faces) > 1)
                        outcomes.result(face.as_json(), f"{face.path}{where}: {_verdict(face)}")
                continue
            for video in group:
                try:
                    for track in opened.identify_video(
                        video, top=top, far=far, modality=spectrum, seconds=seconds
                    ):
                        when = f"{track.start:.1f}-{track.end:.1f} s" + " so far" * (
                            not track.final
                        )
                        outcomes.result(track.as_json(), f"{track.path} {when}: {_verdict(track)}")
                except InputError as error:
                    outcomes.failure(error)
    outcomes.exit()


def verify(
    a: Annotated[str, Argument(metavar="A")],
    b: Annotated[str, Argument(metavar="B")],
    model: options.ModelName = DEFAULT_MODEL,
    far: Annotated[
        float, Option(metavar="RATE", help="The share of impostors who may match.")
    ] = VERIFY_FAR,
    modality: options.Modalities = None,
    json: options.Json = False,
) -> None:
    """Say whether two pictures show one person."""
    outcomes = Outcomes(json)
    try:
        result = nirvis.load_model(model).verify(a, b, far=far, modality=modality_of(modality))
    except InputError as error:
        outcomes.failure(error)
    else:
        needed = "no threshold" if result.threshold is None else f"threshold {result.threshold:.2f}"
        verdict = "match" if result.match else "no match"
        outcomes.result(asdict(result), f"{verdict}  (score {result.score:.2f}, {needed})")
    outcomes.exit()


def embed(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Pictures, or folders of them.")],
    out: options.OutFile,
    model: options.ModelName = DEFAULT_MODEL,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Save each picture's main face as a vector, in an .npz file."""
    import numpy as np

    from nirvis.files import atomic_write, require_writable
    from nirvis.progress import track

    require_writable(Path(out), ".npz")
    outcomes, files, loaded = Outcomes(json), list(files_in(paths)), nirvis.load_model(model)
    embeddings = np.empty((len(files), loaded.dimensions), np.float32)
    found: list[str] = []
    with nirvis.cluster(scheduler):
        for file, result in zip(
            files, track(loaded.embed_many(files), "Embedding", len(files)), strict=True
        ):
            if isinstance(result, InputError):
                outcomes.failure(result)
            else:
                embeddings[len(found)] = result
                found.append(file)
    if found:
        with atomic_write(Path(out)) as npz:
            np.savez(npz, paths=np.array(found), embeddings=embeddings[: len(found)])
        outcomes.result(
            {"out": out, "embedded": len(found)}, f"Wrote {out}, for {len(found)} of the pictures"
        )
    outcomes.exit()
