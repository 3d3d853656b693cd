"""From a file or an array to aligned crops of its faces."""

from nirvis.faces.align import ALIGNMENTS, Alignment, Crop
from nirvis.faces.face import Face
from nirvis.faces.find import all_faces, main_face, only_face
from nirvis.faces.modality import NIR, VIS, Modality, modality_named
from nirvis.faces.source import Picture, Source

__all__ = [
    "ALIGNMENTS",
    "NIR",
    "VIS",
    "Alignment",
    "Crop",
    "Face",
    "Modality",
    "Picture",
    "Source",
    "all_faces",
    "main_face",
    "modality_named",
    "only_face",
]
