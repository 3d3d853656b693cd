"""Write the mean faces on which other people's recognisers are tried.

    python scripts/average_faces.py PATH/TO/fairface

Each is the mean of 16 people of one race and gender in FairFace (Kärkkäinen and Joo, 2021,
CC BY 4.0), so it is nobody's face.
"""

import csv
import sys
from collections import defaultdict
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from nirvis.errors import attempt
from nirvis.faces import ALIGNMENTS, Crop, Source, main_face
from nirvis.models.feeding import MEAN_FACES

PEOPLE = 16


def mean_face(paths: list[Path]) -> np.ndarray:
    find = partial(attempt, partial(main_face, alignment=ALIGNMENTS["arcface"]))
    crops = (crop for crop in map(find, map(Source.of, paths)) if isinstance(crop, Crop))
    clear = (crop.pixels for crop in crops if crop.natural and crop.quality > 0.7)
    return np.mean(list(islice(clear, PEOPLE)), axis=0).astype(np.uint8)


def main() -> None:
    folder, groups = Path(sys.argv[1]), defaultdict(list)
    for row in csv.DictReader((folder / "labels.csv").read_text().splitlines()):
        groups[row["race"], row["gender"]].append(folder / row["path"])
    faces = [mean_face(paths) for _, paths in sorted(groups.items())]
    Image.fromarray(np.vstack(faces)).save(MEAN_FACES, quality=90)


if __name__ == "__main__":
    main()
