"""Read CASIA NIR-VIS 2.0: as released, as ready crops, or as the flat copy that circulates."""

import re
from pathlib import Path
from typing import NamedTuple

from nirvis.datasets.dataset import Dataset, Fold, Sample
from nirvis.errors import NirvisError
from nirvis.faces import Modality, Source
from nirvis.faces.source import ANNOTATION_SUFFIXES
from nirvis.media.folders import everything_under
from nirvis.media.kinds import PICTURE_SUFFIXES
from nirvis.progress import log
from nirvis.storage.files import read_text

_LISTS = ("vis_train", "nir_train", "vis_gallery", "nir_probe")
_NAME = re.compile(
    r"(?:^|/)(s\d+)[/_](nir|vis)(_128x128)?[/_]([^/]+?)[/_]([^/]+?)\.[a-z]{3,4}$", re.IGNORECASE
)


class _Key(NamedTuple):
    """What names a picture whatever its layout and suffix, on which lists and disk disagree."""

    session: str
    modality: Modality
    person: str
    stem: str


def _parse(name: str) -> tuple[_Key, bool] | None:
    """A picture's key, and whether the name is a ready crop's."""
    match = _NAME.search(re.sub(r"[\\/]+", "/", name))
    if match is None:
        return None
    session, modality, size, person, stem = match.groups()
    key = _Key(session.lower(), "vis" if modality.lower() == "vis" else "nir", person, stem.lower())
    return key, bool(size) or "128x128" in name


def _read_list(path: Path, modality: str) -> list[tuple[_Key, str]]:
    entries = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if name := line.strip().strip('"'):
            parsed = _parse(name)
            if parsed is None or parsed[0].modality != modality:
                raise NirvisError(
                    f"{path}, line {number}: expected a path such as "
                    f"s2\\{modality.upper()}\\10117\\016.bmp, not {name[:80]!r}"
                )
            entries[parsed[0]] = name
    if not entries:
        raise NirvisError(f"{path}: lists no pictures")
    return list(entries.items())


def _index(root: Path, suffixes: frozenset[str]) -> dict[bool, dict[_Key, Path]]:
    """The files of full pictures (under False) and of ready crops (under True)."""
    found: dict[bool, dict[_Key, Path]] = {False: {}, True: {}}
    for file in (f for f in everything_under(root.absolute()) if f.suffix.lower() in suffixes):
        if parsed := _parse(file.relative_to(root.absolute()).as_posix()):
            found[parsed[1]][parsed[0]] = file
    return found


def read_casia(root: Path, crops: bool, annotations: Path | None) -> Dataset:
    on_disk = _index(root, PICTURE_SUFFIXES)
    small = crops or not on_disk[False]
    if not on_disk[small]:
        raise NirvisError(f"{root}: no pictures such as s1/NIR{'_128x128' * crops}/00001/001.bmp")
    given = _index(annotations, frozenset(ANNOTATION_SUFFIXES))[small] if annotations else {}
    samples: dict[_Key, Sample] = {}

    def listed(kind: str, fold: str) -> list[Sample]:
        entries = _read_list(root / "protocols" / f"{kind}_{fold}.txt", kind[:3])
        for key, name in entries:
            if key not in samples:
                nested = Path(key.session, key.modality.upper(), key.person, f"{key.stem}.bmp")
                # A missing picture stays listed, so that it is reported and counts as a miss.
                file = on_disk[small].get(key, root.absolute() / "missing" / nested)
                source = Source(name, file, None, given.get(key), is_crop=crops, is_tight=small)
                samples[key] = Sample(
                    source, key.person, key.modality, None, {"session": key.session}
                )
        return [samples[key] for key, _ in entries]

    names = {path.stem.rpartition("_")[2] for path in (root / "protocols").glob("[nv]i[rs]_*.txt")}
    folds = []
    for name in sorted(filter(str.isdecimal, names), key=int):
        vis, nir, gallery, probes = (listed(kind, name) for kind in _LISTS)
        folds.append(Fold(name, vis + nir, gallery, probes))
    if not folds:
        raise NirvisError(f"{root / 'protocols'}: no lists such as nir_probe_1.txt")
    development = listed("vis_train", "dev") + listed("nir_train", "dev") if "dev" in names else []
    if annotations and (bare := len(samples.keys() - given.keys())):
        log.warning("%s: has no file for %d of the %d pictures", annotations, bare, len(samples))
    return Dataset(str(root), list(samples.values()), folds, development)
