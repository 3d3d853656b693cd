"""Read `VIS/<person>/*` beside `NIR/<person>/*`, or `<person>/VIS` beside `<person>/NIR`."""

from pathlib import Path

from nirvis.datasets.dataset import Dataset, Sample
from nirvis.errors import NirvisError
from nirvis.faces import MODALITIES, Source
from nirvis.media.folders import files_under
from nirvis.progress import log


def read_folders(root: Path) -> Dataset:
    samples, misplaced = [], []
    for file in files_under(root):
        relative = file.relative_to(root)
        folders = relative.parts[:-1][:2]
        labels = (
            [
                (person, modality)
                for person, named in (folders[::-1], folders)
                for modality in MODALITIES
                if named.lower() == modality
            ]
            if len(folders) == 2
            else []
        )
        if labels:
            samples.append(Sample(Source(relative.as_posix(), file.absolute()), *labels[0]))
        else:
            misplaced.append(relative)
    if not samples:
        raise NirvisError(
            f"{root}: expected VIS/<person>/ beside NIR/<person>/, "
            "<person>/VIS beside <person>/NIR, or CASIA's protocols/"
        )
    if misplaced:
        log.warning(
            "%s: left out %d of the pictures, in no person's VIS or NIR folder, such as %s",
            root, len(misplaced), misplaced[0],
        )  # fmt: skip
    return Dataset(str(root), samples)
