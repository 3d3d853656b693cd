"""From a file or an array to aligned crops of its faces."""

from nirvis.faces.align import ALIGNMENTS, Alignment, Crop
from nirvis.faces.face import Face
from nirvis.faces.find import all_faces, main_face, only_face
from nirvis.faces.source import MODALITIES, Modality, Picture, Source

__all__ = [
    "ALIGNMENTS",
    "MODALITIES",
    "Alignment",
    "Crop",
    "Face",
    "Modality",
    "Picture",
    "Source",
    "all_faces",
    "main_face",
    "only_face",
]
