"""Dense SIFT, FCBF and the metrics, each on one thread as their peers are."""

import os
from pathlib import Path

import cv2
import numpy as np
from sklearn.metrics import roc_curve

import nirvis
from benchmarks import inputs
from benchmarks.measure import call, calls, compare, note
from nirvis.experiments.summary import FARS
from nirvis.faces import main_face
from nirvis.keypoints.points import POINT_SETS, positions
from nirvis.metrics import Comparison
from nirvis.models.keypoint_encoder import alignment_for

_BIN_SIZE = 8


def _one_thread() -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    cv2.setNumThreads(1)


def dsift(data: Path, scratch: Path) -> None:
    _one_thread()
    alignment = alignment_for("eyes", POINT_SETS["ff1"])
    crops = [main_face(photo.source, alignment) for photo in inputs.protocol(data).gallery]
    jobs = [(crop.pixels, positions(POINT_SETS["ff1"], crop.landmarks)) for crop in crops]
    # OpenCV's cells are 1.5 times a keypoint's size.
    theirs = [
        (pixels, [cv2.KeyPoint(x, y, _BIN_SIZE / 1.5, 0) for x, y in points.tolist()])
        for pixels, points in jobs
    ]
    sift = cv2.SIFT.create()
    ours, opencv = calls(
        lambda: [nirvis.dsift(*job, _BIN_SIZE) for job in jobs],
        lambda: [sift.compute(*job) for job in theirs],
        rounds=11,
    )
    compare("136 descriptors", ours.per(len(jobs)), "OpenCV's SIFT", opencv.per(len(jobs)))


def fcbf(data: Path, scratch: Path) -> None:
    from skfeature.function.information_theoretical_based import FCBF

    _one_thread()
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(60), 25)
    values = rng.normal(size=(60, 240))[labels] + rng.normal(size=(1500, 240))
    x = values.argsort(axis=0).argsort(axis=0) * 16 // len(values)  # The peer takes only bins.
    selector, theirs = nirvis.FCBF(), []
    (ours,) = calls(lambda: selector.fit(x, labels), rounds=21)
    peer = call(lambda: theirs.extend(FCBF.fcbf(x, labels, mode="index")))
    compare("FCBF on 1,500 x 240", ours, "scikit-feature", peer)
    note(f"nirvis kept {len(selector.selected_)} features, and scikit-feature {len(theirs)}")


def metrics(data: Path, scratch: Path) -> None:
    _one_thread()
    rng = np.random.default_rng(0)
    mates = rng.integers(358, size=6208)
    same = mates[:, None] == np.arange(358)
    scores = (rng.normal(0, 0.08, same.shape) + 0.4 * same).astype(np.float32)

    def all_metrics() -> object:
        comparison = Comparison(scores, mates)
        roc = comparison.roc()
        rates = [roc.verification_rate(float(far)) for far in FARS]
        return rates, roc.equal_error_rate(), comparison.cmc(), comparison.open_set()

    ours, theirs = calls(all_metrics, lambda: roc_curve(same.ravel(), scores.ravel()))
    compare("All metrics of 358 x 6,208 scores", ours, "scikit-learn's roc_curve", theirs)
