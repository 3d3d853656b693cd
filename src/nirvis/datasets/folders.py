"""Read `VIS/<person>/*` beside `NIR/<person>/*`, or `<person>/VIS` beside `<person>/NIR`.

Any other modality may stand in the place of either.
"""

from pathlib import Path

from nirvis.datasets.dataset import Dataset, Sample
from nirvis.errors import NirvisError
from nirvis.faces import NIR, VIS, Source
from nirvis.faces.modality import FAMILIAR, MODALITY_WORDS, spelling
from nirvis.media.folders import files_under
from nirvis.progress import log


def read_folders(root: Path, *, photos_will_do: bool = False) -> Dataset:
    """With `photos_will_do`, plain `<person>/*` is read too, as VIS."""
    paths = {file: file.relative_to(root) for file in files_under(root)}
    nested = [path.parts for path in paths.values() if len(path.parts) > 2]
    names = [{spelling(parts[level]) for parts in nested} for level in (0, 1)]
    level = next((level for level in (0, 1) if names[level] & MODALITY_WORDS), None)
    if level is None and not photos_will_do:
        raise NirvisError(
            f"{root}: expected VIS/<person>/ beside NIR/<person>/ or another modality's, "
            "<person>/VIS beside <person>/NIR, or CASIA's protocols/"
        )

    def labels(folders: tuple[str, ...]) -> tuple[str, str] | None:
        if level is None:
            return (folders[0], VIS) if folders else None
        if len(folders) < 2:
            return None
        # Beside VIS and NIR, a folder of an unfamiliar name is likelier a backup than a modality.
        is_stray = names[level] >= {VIS, NIR} and spelling(folders[level]) not in FAMILIAR
        return None if is_stray else (folders[1 - level], folders[level])

    samples, misplaced = [], []
    for file, path in paths.items():
        if found := labels(path.parts[:-1]):
            samples.append(Sample(Source(path.as_posix(), file.absolute()), *found))
        else:
            misplaced.append(path)
    if not samples:
        raise NirvisError(f"{root}: expected a folder of pictures for each person")
    if misplaced:
        log.warning(
            "%s: left out %d of the pictures, in no person's folder of a modality, such as %s",
            root, len(misplaced), misplaced[0],
        )  # fmt: skip
    return Dataset(str(root), samples)
