"""The arguments and options that commands share."""

from typing import Annotated

from nirvis.cli.signature import Argument, Option


def _modality(text: str) -> str:
    from nirvis.faces import modality_named

    return modality_named(text)


GalleryFile = Annotated[str, Argument(metavar="GALLERY", help="The gallery's file.")]
DatasetPath = Annotated[
    str,
    Argument(metavar="DATASET", help="A CSV manifest, a folder of VIS and NIR people, or CASIA."),
]
Media = Annotated[
    list[str],
    Argument(metavar="PATH...", help="Pictures, folders, videos, a camera's index or its address."),
]
OutFile = Annotated[str, Option("--out", metavar="FILE", help="The file to write.")]
OutFolder = Annotated[str, Option("--out", metavar="DIR", help="The folder to write in.")]
ModelName = Annotated[str, Option("--model", metavar="M", help="A published name, or a file.")]
GalleryModel = Annotated[
    str | None,
    Option("--model", metavar="M", help="A published name, or a file. [default: the gallery's]"),
]
RecipeName = Annotated[
    str, Option("--recipe", metavar="R", help="A recipe's name, or a TOML file.")
]
Backbone = Annotated[
    str | None, Option(metavar="M", help="The model that a deep recipe starts from.")
]
Modalities = Annotated[
    str | None,
    Option(
        "--modality",
        parser=_modality,
        metavar="LABEL",
        help="What the grey pictures are: nir, vis, sketch and so on. "
        "The default model needs no telling.",
    ),
]
Seconds = Annotated[float | None, Option(min=0.1, help="Use only this much of a video or camera.")]
StrangerRate = Annotated[
    float, Option("--far", metavar="RATE", help="The share of strangers who may get a name.")
]
NoFaces = Annotated[
    bool, Option("--no-faces", help="Make a gallery that keeps no pictures of faces.")
]
PersonId = Annotated[
    str | None, Option("--id", help="That person's id, which tells namesakes apart.")
]
Force = Annotated[bool, Option("--force", help="Admit conflicts, as for twins.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object a line.")]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Spread the work over this Dask scheduler's workers."),
]
Crops = Annotated[
    bool, Option("--crops", help="The pictures are ready crops; for CASIA, use its 128x128 ones.")
]
Annotations = Annotated[
    str | None, Option(metavar="DIR", help="A tree of .pos or .pts files that mirrors CASIA's.")
]
