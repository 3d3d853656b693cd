"""The keypoint paper: dense SIFT, optional FCBF selection, PCA and LDA."""

import time
from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

import msgspec
import numpy as np

from nirvis.arrays import Floats, Integers, unit
from nirvis.datasets import Sample, people_of
from nirvis.datasets.scoring import Vectors
from nirvis.errors import NirvisError
from nirvis.faces import Crop
from nirvis.keypoints.dsift import LENGTH
from nirvis.keypoints.fcbf import select, select_keypoints
from nirvis.keypoints.points import POINT_SETS, PointSet
from nirvis.keypoints.subspace import fit_projection
from nirvis.models import Encoder
from nirvis.models.keypoint_encoder import KeypointEncoder, alignment_for, describe
from nirvis.parallel import threaded
from nirvis.recipes.recipe import Count, Findings, Fitted, Recipe, Selection
from nirvis.recipes.workspace import Workspace

Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]

_GROUPS: tuple[PointSet, ...] = ("ffp66", "ug", "ug8x8")
_ROWS_AT_ONCE = 512
_ONE = np.float32(2**15)  # Whole numbers convert several times as fast as half precision.


class Keypoints(Recipe, frozen=True, kw_only=True):
    """The defaults are the paper's FF2."""

    points: PointSet = "ff2"
    alignment: Literal["eyes", "five-points"] = "eyes"
    selection: Literal["none", "features", "keypoints"] = "none"
    threshold: Fraction = 0.0
    """FCBF's θ."""
    count: Count | None = None
    """The paper's k: run FCBF again on what it removed until this many are kept."""
    bins: Annotated[int, msgspec.Meta(ge=2, le=256)] = 16
    select_in_fold: bool = False
    """Learn the selection from the training people even where there is a View 1."""
    energy: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.98
    shrinkage: Fraction = 0.1
    compress: bool = False
    """Take the logarithm of the pixels, and the square root of the descriptors."""

    # More people give LDA more dimensions and so lower impostor scores, which is the safe side.
    refits: ClassVar[bool] = True

    def fit(self, samples: Sequence[Sample], workspace: Workspace) -> Fitted:
        features, selection = self._every_feature().ravel(), None
        if self.selection != "none":
            fixed = () if self.select_in_fold else workspace.development
            chosen_on = tuple(self._with_faces(fixed or samples, workspace))
            features, selection = workspace.once(Keypoints._select, self, chosen_on, workspace)
        samples = self._with_faces(samples, workspace)
        x = self._matrix(samples, features, workspace)
        mean, projection = fit_projection(x, _labels(samples), self.energy, self.shrinkage)
        encoder = KeypointEncoder(self.alignment, self.compress, features, mean, projection)
        return Fitted(encoder, findings=Findings(selection=selection))

    def embed(self, encoder: Encoder, samples: Sequence[Sample], workspace: Workspace) -> Vectors:
        assert isinstance(encoder, KeypointEncoder)
        samples = self._with_faces(samples, workspace)
        vectors: dict[Sample, Floats] = {}
        for start in range(0, len(samples), _ROWS_AT_ONCE):
            part = samples[start : start + _ROWS_AT_ONCE]
            projected = encoder.project(self._matrix(part, encoder.features, workspace))
            vectors.update(zip(part, unit(projected), strict=True))
        return vectors

    def _with_faces(self, samples: Sequence[Sample], workspace: Workspace) -> list[Sample]:
        return list(
            workspace.crops(samples, alignment_for(self.alignment, POINT_SETS[self.points]))
        )

    def _every_feature(self) -> Integers:
        return POINT_SETS[self.points][:, None] * LENGTH + np.arange(LENGTH)

    def _select(
        self, samples: Sequence[Sample], workspace: Workspace
    ) -> tuple[Integers, Selection]:
        every = self._every_feature()
        x = self._matrix(samples, every.ravel(), workspace)
        settings = _labels(samples), self.threshold, self.bins, self.count
        began = time.perf_counter()
        if self.selection == "features":
            chosen = every.ravel()[select(x.T, *settings)[0]]
        else:
            chosen = every[select_keypoints(x.reshape(len(x), -1, LENGTH), *settings)]
        features, seconds = np.sort(chosen, axis=None), time.perf_counter() - began
        return features, Selection(len(features), np.unique(features // LENGTH).tolist(), seconds)

    def _matrix(
        self, samples: Sequence[Sample], features: Integers, workspace: Workspace
    ) -> Floats:
        """Samples × features, whose numbers must ascend."""
        x = np.empty((len(samples), len(features)), np.float32)
        for group in _GROUPS:
            keypoints = POINT_SETS[group]
            own = np.flatnonzero(np.isin(features // LENGTH, keypoints))
            if len(own):
                wanted = (
                    keypoints.searchsorted(features[own] // LENGTH) * LENGTH
                    + features[own] % LENGTH
                )
                known = self._descriptors(samples, group, workspace)
                for row, sample in zip(x[:, own[0] : own[-1] + 1], samples, strict=True):
                    np.multiply(known[sample].take(wanted), 1 / _ONE, out=row)
        return x

    def _descriptors(
        self, samples: Sequence[Sample], group: PointSet, workspace: Workspace
    ) -> dict[Sample, Integers]:
        """Computed once for all folds and variants, and held in 16 bits for memory."""
        known = workspace.once(_descriptor_store, self.alignment, self.compress)[group]
        new = [sample for sample in samples if sample not in known]
        crops = workspace.crops(new, alignment_for(self.alignment, POINT_SETS[group]))

        def compute(crop: Crop) -> Integers:
            values = describe(crop.without_margin(), POINT_SETS[group], self.compress)
            return (values * _ONE + 0.5).astype(np.uint16)

        known.update(zip(crops, threaded(compute, crops.values()), strict=True))
        return known


def _descriptor_store(alignment: str, compress: bool) -> dict[PointSet, dict[Sample, Integers]]:
    return {group: {} for group in _GROUPS}


def _labels(samples: Sequence[Sample]) -> Integers:
    if len(people_of(samples)) < 2:
        raise NirvisError("training needs faces of at least two people")
    return np.unique([sample.subject for sample in samples], return_inverse=True)[1]
