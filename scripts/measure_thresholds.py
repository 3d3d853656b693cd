"""Measure the thresholds that ship with the published recognisers.

    python scripts/measure_thresholds.py RAP3DF_MANIFEST LONDON_FOLDER

Where both sets give a threshold, the stricter is kept.
"""

import sys
from pathlib import Path

import msgspec

import nirvis
from nirvis.decision import Thresholds
from nirvis.recipes.lightcnn import read_vis_folder

OUT = Path(__file__).parent.parent / "src" / "nirvis" / "models" / "published_thresholds.json"


def main() -> None:
    measured = {}
    for name in ("edgeface-xs", "edgeface-xxs"):
        model = nirvis.load_model(name)
        model.thresholds = Thresholds(crowd=name)
        camera = nirvis.calibrate(sys.argv[1], model).thresholds
        studio = nirvis.calibrate(read_vis_folder(Path(sys.argv[2])), model).thresholds
        photos = camera.tails["vis-vis"].at_least(studio.tails["vis-vis"])
        measured[name] = Thresholds(camera.tails | {"vis-vis": photos}, name)
    OUT.write_bytes(msgspec.json.format(msgspec.json.encode(measured)) + b"\n")


if __name__ == "__main__":
    main()
