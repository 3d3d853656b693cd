"""A modality labels how a picture was made: vis, nir, sketch, thermal, or the user's own."""

import re
from functools import lru_cache
from typing import overload

from nirvis.errors import NirvisError, brief

Modality = str
VIS, NIR = "vis", "nir"
FAMILIAR = (VIS, NIR, "sketch", "thermal", "depth", "swir", "mwir", "lwir", "vnir", "tir", "uv")

# Under one of these names, photos or NIR frames would quietly become a modality of their own.
_OTHER_WORDS = {
    VIS: "visible visual vis_light visible_light vl rgb colour color photo photos visible_spectrum",
    NIR: "ir infrared infra_red near_infrared near_infra_red near_ir nearinfrared nearir",
    "sketch": "sketches",
    "thermal": "",
}
MODALITY_WORDS = frozenset([*FAMILIAR, *" ".join(_OTHER_WORDS.values()).split()])
"""A folder of such a name is meant as a modality, whether or not it will do as one."""


def spelling(text: str) -> str:
    return re.sub(r"[\s_-]+", "_", text.strip().lower())


def is_slip(a: str, b: str) -> bool:
    """Whether one letter more, less, changed or swapped makes one label of the other."""

    def cuts(label: str) -> set[str]:
        return {label, *(label[:at] + label[at + 1 :] for at in range(len(label)))}

    is_numbered = re.sub(r"\d", "", a) == re.sub(r"\d", "", b)  # nir850 and nir940 are both meant.
    return not is_numbered and bool(cuts(a) & cuts(b))


@overload
def modality_named(text: str) -> Modality: ...
@overload
def modality_named(text: None) -> None: ...
def modality_named(text: str | None) -> Modality | None:
    """The label in lower case. Raises NirvisError for one that is likely a mistake."""
    return None if text is None else _checked(str(text))


@lru_cache
def _checked(text: str) -> Modality:
    label = spelling(text)
    if label in FAMILIAR:
        return label
    if not re.fullmatch(r"[a-z][a-z0-9_]{1,31}", label):
        raise NirvisError(
            f"the modality is vis, nir or another short word such as sketch, not {brief(text)!r}"
        )
    for meant, other_words in _OTHER_WORDS.items():
        if is_slip(label, meant) or label in other_words.split():
            raise NirvisError(
                f"the modality {text!r} looks like {meant}; write that, or a clearly different word"
            )
    return label
