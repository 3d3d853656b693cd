"""Read a CSV manifest."""

import math
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from nirvis.datasets.dataset import Dataset, Fold, Sample, fold_testing
from nirvis.errors import NirvisError
from nirvis.faces import Source, modality_named
from nirvis.storage.table import Row, read_table, require_once

_REQUIRED = ("path", "subject", "modality")
_EYES = ("left_eye_x", "left_eye_y", "right_eye_x", "right_eye_y")
_EYE_POSITION = re.compile(r"eye.*[xy]$|^[xy]_.*eye")
_KNOWN = (*_REQUIRED, "role", "fold", "capture", *_EYES)
_ROLES = ("train", "gallery", "probe")


def read_manifest(path: Path) -> Dataset:
    samples: dict[str, Sample] = {}
    lists: dict[str, dict[str, dict[Sample, None]]] = {}
    form: tuple[bool, bool] | None = None
    for line, row in _rows(path):
        try:
            new = _sample(row, path.parent)
            sample = samples.setdefault(os.path.normpath(str(new.source.content)), new)
            if _labels(sample) != _labels(new):
                raise ValueError(f"{row['path']} was listed before with other labels")
            role, fold = row.get("role", "").lower(), _fold_name(row.get("fold", ""))
            if role and role not in _ROLES:
                raise ValueError(f"the role is train, gallery or probe, not {row['role']!r}")
            form = form or (bool(role), bool(fold))
            if form != (bool(role), bool(fold)):
                raise ValueError("give a role, and a fold, in every row or in none")
        except (ValueError, NirvisError) as error:
            raise NirvisError(f"{path}, line {line}: {error}") from error
        lists.setdefault(fold or "1", {}).setdefault(role, {})[sample] = None

    everything = list(samples.values())
    names = sorted(lists, key=lambda name: (len(name), name))
    folds = []
    if form and form[0]:
        folds = [Fold(k, *(list(lists[k].get(role, ())) for role in _ROLES)) for k in names]
    elif form and form[1]:
        folds = [fold_testing(k, everything, (s.subject for s in lists[k][""])) for k in names]
    return Dataset(str(path), everything, folds)


def _labels(sample: Sample) -> tuple[object, ...]:
    return sample.subject, sample.modality, sample.capture, sample.source.eyes


def _fold_name(cell: str) -> str:
    if not re.fullmatch(r"[\w.-]{0,40}", cell):  # It becomes part of a file's name.
        raise ValueError(f"a fold is a number or a short word, not {cell!r}")
    return re.sub(r"^(\d+)\.0+$", r"\1", cell)


def _sample(row: Row, folder: Path) -> Sample:
    for column in _REQUIRED:
        if not row.get(column):
            raise ValueError(f"the {column} is empty")
    modality = modality_named(row["modality"])
    file = (folder / row["path"].replace("\\", "/")).absolute()
    source = Source(row["path"], file, _eyes(row))
    # Otherwise one person, typed on two machines, would count as two.
    subject = " ".join(unicodedata.normalize("NFC", row["subject"]).replace("’", "'").split())
    return Sample(source, subject, modality, row.get("capture") or None, row)


def _eyes(row: Row) -> tuple[float, float, float, float] | None:
    cells = [row.get(column, "") for column in _EYES]
    if not any(cells):
        return None
    for column, cell in zip(_EYES, cells, strict=True):
        if re.fullmatch(r"[1-9]\d?,\d{3}", cell):
            raise ValueError(f"{column} is {cell!r}, which may be thousands or a decimal comma")
        if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?", cell):
            raise ValueError(f"{column} is {cell!r}, not a number")
    a, b, c, d = (float(cell.replace(",", ".")) for cell in cells)
    if not math.isfinite(a + b + c + d):
        raise ValueError("an eye position is not finite")
    return a, b, c, d


def _rows(path: Path) -> Iterator[tuple[int, Row]]:
    columns, rows = read_table(path, set(_REQUIRED).issubset, "path, subject and modality")
    require_once(path, columns, _KNOWN)
    if any(map(_EYE_POSITION.search, columns)) and not set(_EYES) <= set(columns):
        raise NirvisError(f"{path}: eye positions need the columns {', '.join(_EYES)}")
    return rows
