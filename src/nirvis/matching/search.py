"""Compare one face with everyone in a gallery."""

import numpy as np

from nirvis.errors import NirvisError
from nirvis.matching.codes import KINDS
from nirvis.matching.decision import Candidate, decide
from nirvis.matching.index import Index
from nirvis.matching.store import Store
from nirvis.models import Embedded, Model
from nirvis.models.thresholds import require_rate


class Search:
    """Call it within one of the store's transactions."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._index = Index()
        self._warned = False

    def __call__(
        self, model: Model, face: Embedded, top: int, far: float
    ) -> tuple[str | None, list[Candidate]]:
        require_rate(far)
        if top < 1:
            raise NirvisError(f"the number of candidates is at least 1, not {top}")
        self._index.refresh(self._store)
        counts = self._index.counts
        if not counts.any():
            return None, []
        # Every template is one more chance for a stranger, so they share the allowance.
        each = far / int(counts.sum())
        thresholds = {kind: model.thresholds.at(each, face.modality, kind) for kind in KINDS}
        if not self._warned and any(
            n and thresholds[k] is None for k, n in zip(KINDS, counts, strict=True)
        ):
            self._warned = True
            model.warn_uncalibrated()
        bars = np.array([2.0 if bar is None else bar for bar in thresholds.values()])
        names, kinds, vectors = self._store.fetch(
            self._index.shortlist(face.vector, top, bars).tolist()
        )
        scores = np.clip(vectors @ face.vector, -1, 1).tolist()
        return decide(map(Candidate, names, scores, map(thresholds.get, kinds)), top)
