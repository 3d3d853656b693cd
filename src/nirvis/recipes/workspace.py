"""What folds and recipes share, prepared once."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple

from nirvis.arrays import unit
from nirvis.datasets import Sample
from nirvis.datasets.dataset import signature
from nirvis.datasets.scoring import Vectors
from nirvis.decision import Embedded
from nirvis.decision.calibration import Faces
from nirvis.errors import InputError, attempt
from nirvis.faces import VIS, Alignment, Crop, main_face
from nirvis.models import Model
from nirvis.models.encoder import Encoder, encoded
from nirvis.parallel import spread
from nirvis.progress import log, track

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_FAILURES_SHOWN = 10


class Workspace:
    """Holds crops and descriptors in memory. `folder`, if given, takes logs and checkpoints."""

    def __init__(self, folder: Path | None = None, development: Sequence[Sample] = ()) -> None:
        self.folder = folder
        self.development = development
        self.failures: dict[Sample, InputError] = {}
        self._crops: dict[Alignment, dict[Sample, Crop | None]] = {}
        self._made: dict[Callable[..., Any], tuple[object, Any]] = {}

    def once(self, make: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """`make(*arguments)`, which the next fold or row that asks for the same is spared.

        Only each function's last result is kept, to bound the memory.
        """
        if make not in self._made or self._made[make][0] != arguments:
            self._made.pop(make, None)
            self._made[make] = arguments, make(*arguments)
        value: T = self._made[make][1]
        return value

    def prepare(
        self, function: Callable[..., T], samples: Sequence[Sample]
    ) -> Iterable[tuple[Sample, T]]:
        """Apply `function` to each sample's source, noting the failures and yielding the rest."""
        results = spread(partial(attempt, function), (sample.source for sample in samples))
        return self._successes(samples, results)

    def embedded(self, model: Model, samples: Sequence[Sample]) -> Faces:
        """The faces as a finished model sees them. No crop is kept."""
        return dict(self._successes(samples, model.main_faces(s.source for s in samples)))

    def _successes(
        self, samples: Sequence[Sample], results: Iterable[T | InputError]
    ) -> Iterable[tuple[Sample, T]]:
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
        vectors = encoded(encoder, (crop.without_margin() for crop in crops.values()))
        return dict(zip(crops, map(unit, vectors), strict=True))

    def faces(self, vectors: Vectors, alignment: Alignment, *, told: bool = True) -> Faces:
        """These vectors with what a decision needs to know of their pictures.

        Unless it is `told` their modalities, it knows only which are in colour.
        """
        return {
            sample: Embedded(
                vectors[sample],
                sample.modality if told else VIS if crop.natural else None,
                crop.box,
                crop.quality,
            )
            for sample, crop in self.crops(list(vectors), alignment).items()
        }

    def record(self, label: str, settings: object, samples: Iterable[Sample]) -> Path | None:
        """A stem for one job's files, which only the same job on the same pictures will share."""
        if self.folder is None:
            return None
        job = ascii((settings, signature(samples)))
        return self.folder / f"{label}-{hashlib.sha256(job.encode()).hexdigest()[:12]}"
