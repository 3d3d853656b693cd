"""A seeded set of drawn faces in the layout of CASIA NIR-VIS 2.0."""

from pathlib import Path

import numpy as np
from PIL import Image

from nirvis.datasets.drawing import DrawnPerson
from nirvis.faces import Modality
from nirvis.parallel import threaded
from nirvis.progress import track


def draw_dataset(
    root: Path, people: int = 120, vis: int = 4, nir: int = 8, folds: int = 2, seed: int = 0
) -> None:
    """Each picture gets a .pts file of its landmarks, so that no detector is needed."""
    counts: dict[Modality, int] = {"vis": vis, "nir": nir}

    def names(person: int, modality: Modality) -> list[Path]:
        folder = Path(f"s{person % 4 + 1}", modality.upper(), f"{person + 1:05d}")
        return [folder / f"{number + 1:03d}.jpg" for number in range(counts[modality])]

    def draw(person: int) -> None:
        rng = np.random.default_rng([seed, person])
        drawn = DrawnPerson(rng)
        for modality in counts:
            for name in names(person, modality):
                pixels, landmarks = drawn.picture(modality, rng)
                file = (root / name).with_suffix(".bmp" if modality == "nir" else ".jpg")
                file.parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(pixels).save(file, quality=92)
                points = "".join(f"{x:.2f} {y:.2f}\n" for x, y in landmarks + 1)
                file.with_suffix(".pts").write_text(f"version: 1\nn_points: 68\n{{\n{points}}}\n")

    list(track(threaded(draw, range(people)), "Drawing", people))
    (root / "protocols").mkdir(exist_ok=True)
    rng = np.random.default_rng(seed)
    for fold in [*range(1, folds + 1), "dev"]:
        test, train = (sorted(half.tolist()) for half in np.array_split(rng.permutation(people), 2))
        lists = {
            "vis_train": [name for person in train for name in names(person, "vis")],
            "nir_train": [name for person in train for name in names(person, "nir")],
            "vis_gallery": [names(person, "vis")[0] for person in test],
            "nir_probe": [name for person in test for name in names(person, "nir")],
        }
        for kind, listed in lists.items():
            lines = "".join("\\".join(name.parts) + "\r\n" for name in listed)
            (root / "protocols" / f"{kind}_{fold}.txt").write_bytes(lines.encode())
