"""Fit the published recognisers' crowds, in src/nirvis/decision/crowds.

python scripts/fit_crowds.py WORK    # after study_faces.py
"""

import sys
from pathlib import Path

import numpy as np

from nirvis.decision.crowd import CROWDS, axes_of

OUT = Path(__file__).parent.parent / "src" / "nirvis" / "decision" / "crowds"


def main() -> None:
    with np.load(Path(sys.argv[1], "study.npz")) as study:
        # London's few people would weigh too much, with ten photos each.
        strangers = np.char.endswith(study["person"], ".jpg")
        for name in CROWDS:
            axes = axes_of(study[name][strangers].astype(float))
            np.save(OUT / f"{name}.npy", axes.astype(np.float16))


if __name__ == "__main__":
    main()
