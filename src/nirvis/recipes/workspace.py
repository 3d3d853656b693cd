"""What folds and recipes share, prepared once."""

import hashlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from nirvis.arrays import unit
from nirvis.datasets import Sample
from nirvis.datasets.dataset import signature
from nirvis.datasets.scoring import Vectors
from nirvis.decision import Embedded
from nirvis.decision.calibration import Faces
from nirvis.errors import InputError, attempt
from nirvis.faces import Alignment, Crop, main_face
from nirvis.models import Encoder
from nirvis.parallel import spread, threaded
from nirvis.progress import log, track

T = TypeVar("T")

_FAILURES_SHOWN = 10


class Workspace:
    """Holds crops and descriptors in memory. `folder`, if given, takes logs and checkpoints."""

    def __init__(self, folder: Path | None = None, development: Sequence[Sample] = ()) -> None:
        self.folder = folder
        self.development = development
        self.failures: dict[Sample, InputError] = {}
        self.notes: dict[str, Any] = {}
        """What the last fit has to report beside its encoder."""
        self._crops: dict[Alignment, dict[Sample, Crop | None]] = {}
        self._kept: dict[str, tuple[Hashable, Any]] = {}

    def keep(self, slot: str, key: Hashable, make: Callable[[], T]) -> T:
        """What `make` returned for this key. A slot holds one value, to bound the memory."""
        if slot not in self._kept or self._kept[slot][0] != key:
            self._kept.pop(slot, None)
            self._kept[slot] = key, make()
        value: T = self._kept[slot][1]
        return value

    def prepare(
        self, function: Callable[..., T], samples: Sequence[Sample]
    ) -> Iterable[tuple[Sample, T]]:
        """Apply `function` to each sample's source, noting the failures and yielding the rest."""
        results = spread(partial(attempt, function), (sample.source for sample in samples))
        for sample, result in zip(samples, track(results, "Faces", len(samples)), strict=True):
            if not isinstance(result, InputError):
                yield sample, result
            elif sample not in self.failures:
                self.failures[sample] = result
                if len(self.failures) <= _FAILURES_SHOWN:
                    log.warning("%s", result)
                elif len(self.failures) == _FAILURES_SHOWN + 1:
                    log.warning("More pictures are without a usable face.")

    def crops(self, samples: Sequence[Sample], alignment: Alignment) -> dict[Sample, Crop]:
        """The crop, with its margin, of each sample that has a face."""
        known = self._crops.setdefault(replace(alignment, landmarks=False), {})

        def is_needed(sample: Sample) -> bool:
            crop = known.get(sample)
            return sample not in known or bool(
                crop and alignment.landmarks and crop.landmarks is None
            )

        new = list(filter(is_needed, dict.fromkeys(samples)))
        cut = partial(main_face, alignment=alignment.with_margin())
        known |= dict.fromkeys(new) | dict(self.prepare(cut, new))
        return {sample: crop for sample in samples if (crop := known[sample])}

    def embed(self, encoder: Encoder, samples: Sequence[Sample]) -> Vectors:
        crops = self.crops(samples, encoder.alignment)
        vectors = threaded(encoder.encode, (crop.without_margin() for crop in crops.values()))
        return dict(zip(crops, map(unit, vectors), strict=True))

    def faces(self, vectors: Vectors, alignment: Alignment) -> Faces:
        """These vectors with what a decision needs to know of their pictures."""
        return {
            sample: Embedded(vectors[sample], sample.modality, crop.box, crop.quality)
            for sample, crop in self.crops(list(vectors), alignment).items()
        }

    def record(self, label: str, settings: object, samples: Iterable[Sample]) -> Path | None:
        """A stem for one job's files, which only the same job on the same pictures will share."""
        if self.folder is None:
            return None
        job = ascii((settings, signature(samples)))
        return self.folder / f"{label}-{hashlib.sha256(job.encode()).hexdigest()[:12]}"
