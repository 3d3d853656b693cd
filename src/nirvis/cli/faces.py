"""enroll, verify and embed."""

import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import nirvis
from nirvis.cli import options
from nirvis.cli.output import Outcomes
from nirvis.cli.process import load_face_finder
from nirvis.cli.signature import Argument, Option
from nirvis.defaults import DEFAULT_MODEL, VERIFY_FAR
from nirvis.errors import InputError


def files_in(paths: list[str], *, videos: bool = False) -> Iterator[str]:
    """The paths as they were given, with each folder replaced by what it holds."""
    from nirvis.media.folders import paths_under

    for path in paths:
        # An empty folder stays, to fail as an input of its own.
        yield from (os.path.isdir(path) and paths_under(path, videos=videos)) or [path]


def enroll(
    gallery: options.GalleryFile,
    paths: Annotated[
        list[str],
        Argument(
            metavar="PATH...",
            help="A folder of person folders, or a CSV list of name, path and id. "
            "With --name: pictures, folders, videos or a camera.",
        ),
    ],
    name: Annotated[str | None, Option(help="Whose they are.")] = None,
    id: options.PersonId = None,
    name_from_file: Annotated[
        bool, Option("--name-from-file", help="Each file is named after its person.")
    ] = False,
    force: options.Force = False,
    no_faces: options.NoFaces = False,
    model: options.GalleryModel = None,
    modality: options.Modalities = None,
    seconds: options.Seconds = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Add people to a gallery, which is made if there is none."""
    from nirvis.decision import Who

    load_face_finder()
    outcomes = Outcomes(json)
    with nirvis.Gallery(gallery, model, faces=not no_faces) as opened, nirvis.cluster(scheduler):
        for result in opened.enroll_many(
            paths, name=name, id=id, name_from_file=name_from_file,
            modality=modality, seconds=seconds, force=force,
        ):  # fmt: skip
            if isinstance(result, InputError):
                outcomes.failure(result)
            else:
                verb = "enrolled" if result.added else "was already enrolled"
                line = f"{result.path}: {verb} as {Who(result.name, result.id)}"
                outcomes.result(asdict(result), line)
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
    from nirvis.reports.words import against

    load_face_finder()
    outcomes = Outcomes(json)
    try:
        result = nirvis.load_model(model).verify(a, b, far=far, modality=modality)
    except InputError as error:
        outcomes.failure(error)
    else:
        poor = f", a poor face of quality {result.quality:.2f}" * (result.reason == "poor_face")
        line = f"({against(result.score, result.threshold)}{poor})"
        outcomes.result(asdict(result), f"{'match' if result.match else 'no match'}  {line}")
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

    from nirvis.progress import track
    from nirvis.storage.files import atomic_write, require_writable

    require_writable(Path(out), ".npz")
    load_face_finder()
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
