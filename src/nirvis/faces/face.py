"""A face in a picture, before it is cut out."""

from dataclasses import dataclass

from nirvis.arrays import Array, Floats
from nirvis.faces.exposure import Exposure
from nirvis.faces.quality import Quality, judge

Box = tuple[int, int, int, int]
"""Left, top, width and height."""


@dataclass(frozen=True, slots=True)
class Face:
    pixels: Array
    """What the points refer to: the picture, or a part of it, or a cleaned copy."""
    five: Floats
    """The eyes, nose tip and mouth corners."""
    landmarks: Floats | None
    exposure: Exposure
    quality: Quality
    box: Floats
    """In the whole picture, at its full size."""
    is_crop: bool = False
    """The pixels are a ready crop, to be taken as aligned."""

    @staticmethod
    def at(
        pixels: Array, five: Floats, landmarks: Floats | None, exposure: Exposure, box: Floats
    ) -> "Face":
        return Face(pixels, five, landmarks, exposure, judge(pixels, five, exposure), box)

    def whole_box(self) -> Box:
        left, top, across, down = (round(value) for value in self.box.tolist())
        return left, top, across, down
