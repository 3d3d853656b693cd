"""Identify and verify."""

from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import Form, UploadFile

from nirvis.arrays import Array
from nirvis.decision import Identification, Verification
from nirvis.defaults import IDENTIFY_FAR, VERIFY_FAR
from nirvis.errors import InputError
from nirvis.faces import Source
from nirvis.faces.decode import read_pixels
from nirvis.reports.display import data_address, jpeg, shown
from nirvis.server.forms import Spectrum, source_of
from nirvis.server.problems import documented
from nirvis.server.service import Served, guarded_router

router = guarded_router()

Top = Annotated[int, Form(ge=1, le=100, description="How many candidates to list.")]
Far = Annotated[float, Form(gt=0, lt=1, description="The share of strangers who may match.")]

_SHOWN_SIDE = 960


@dataclass
class Faces:
    faces: list[Identification]


@dataclass
class Scene(Faces):
    picture: str
    """A JPEG of 960 pixels at most, as a data: address."""
    width: int
    height: int
    """Those of the whole picture, to which the boxes refer."""

    @staticmethod
    def of(pixels: Array, faces: list[Identification]) -> "Scene":
        return Scene(faces, data_address(jpeg(shown(pixels, _SHOWN_SIDE))), *pixels.shape[1::-1])


def _faces(service: Served, source: Source, **settings: object) -> list[Identification]:
    try:
        return service.gallery.identify(source, **settings)  # type: ignore[arg-type]
    except InputError as error:
        if error.kind != "no_face":
            raise
        return []


@router.post("/v1/identify", responses=documented(400, 413))
async def identify(
    service: Served,
    image: UploadFile,
    top: Top = 3,
    far: Far = IDENTIFY_FAR,
    modality: Spectrum = None,
) -> Faces:
    """Say who each face is. A picture without one gives an empty list."""
    source, settings = await source_of(image), {"top": top, "far": far, "modality": modality}
    return Faces(await service.on_a_core(lambda: _faces(service, source, **settings)))


@router.post("/v1/look", responses=documented(400, 413))
async def look(service: Served, image: UploadFile) -> Scene:
    """Identify, and also give the picture as it was read, in a form that browsers can show."""
    source = await source_of(image)

    def scene() -> Scene:
        pixels, _ = read_pixels(source)
        return Scene.of(pixels, _faces(service, replace(source, content=pixels)))

    return await service.on_a_core(scene)


@router.post("/v1/verify", responses=documented(400, 413))
async def verify(
    service: Served, a: UploadFile, b: UploadFile, far: Far = VERIFY_FAR, modality: Spectrum = None
) -> Verification:
    """Say whether two pictures show one person."""
    pair = await source_of(a), await source_of(b)
    return await service.on_a_core(
        lambda: service.gallery.model.verify(*pair, far=far, modality=modality)
    )
