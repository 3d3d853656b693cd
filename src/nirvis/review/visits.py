"""A gallery's visits, and what a person may say of them."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal

import numpy as np

from nirvis.arrays import unit
from nirvis.decision import Embedded, Who
from nirvis.errors import InputError, NirvisError, StorageError, UnknownPersonError
from nirvis.faces import Source, only_face
from nirvis.faces.patch import picture_of
from nirvis.faces.source import each
from nirvis.gallery import Gallery
from nirvis.gallery.enrolment import admit_all
from nirvis.gallery.jobs import Job
from nirvis.gallery.names import clean_who
from nirvis.gallery.people import PersonLike
from nirvis.gallery.store import Template
from nirvis.gallery.templates import patch_source
from nirvis.models import Model
from nirvis.parallel import threaded
from nirvis.review.groups import groups_of
from nirvis.visits.log import Look, VisitLog
from nirvis.visits.visit import Moment, Visit, timestamp

State = Literal["unknown", "unnamed", "unconfirmed", "confirmed"]

_MOST_GROUPED = 3000
_MOST_ENROLLED = 5
_SAME_VIEW = 0.9


class Visits:
    """Nothing here happens by itself: a match never confirms a visit, or enrols a face."""

    def __init__(self, gallery: Gallery) -> None:
        self.gallery = gallery

    def find(
        self,
        since: Moment | None = None,
        until: Moment | None = None,
        person: PersonLike | None = None,
        *,
        camera: str | None = None,
        state: State | None = None,
        last: int | None = None,
    ) -> list[Visit]:
        """The visits that overlap a period, the oldest first. `last` keeps only the newest."""
        start = None if since is None else timestamp(since)
        end = None if until is None else timestamp(until, is_end=True)
        who = None if person is None else self.gallery.who(person)
        log = self.gallery.core.visit_log()
        return log.visits(start, end, who, camera, state, last) if log else []

    def forget_old(self) -> None:
        """A watcher does this as it runs. What is past its time is never shown in any case."""
        with suppress(StorageError):  # The log may be only ours to read.
            if log := self.gallery.core.visit_log():
                log.forget_old()

    def looks(self, visit: str, most: int = -1) -> list[Look]:
        log = self.gallery.core.visit_log()
        return log.looks(visit, most) if log else []

    def face(self, visit: str) -> bytes | None:
        """The visit's best face as a JPEG, if it is kept."""
        return next((picture_of(look.patch) for look in self.looks(visit, 1) if look.patch), None)

    def _log(self) -> VisitLog:
        if (log := self.gallery.core.visit_log()) is None:
            raise UnknownPersonError(f"{self.gallery.path}: has had no visits")
        return log

    def confirm(self, visits: Iterable[str], person: PersonLike | None = None) -> None:
        """Say that these visits' names are right, or with `person`, correct them."""
        if person is not None:
            return self._log().confirm(each(visits), self.gallery.who(person))
        named = {visit: self._log().person_of(visit) for visit in each(visits)}
        if unnamed := [visit for visit, who in named.items() if not who]:
            raise NirvisError(f"the visit {unnamed[0]} has no name to confirm; say who it was")
        for visit, who in named.items():
            self._log().confirm([visit], who)

    def dismiss(self, visits: Iterable[str]) -> None:
        """Say that these were nobody who is enrolled, or who should be."""
        self._log().confirm(each(visits), None)

    def groups(self) -> list[list[Visit]]:
        """The newest unknown visits, by person. Regulars come first, each from their best face."""
        model, visits = self.gallery.model, self.find(state="unnamed", last=_MOST_GROUPED)

        def typical(visit: Visit) -> Embedded | None:
            views = [face for look in self.looks(visit.visit) if (face := _face(model, look))]
            mean = unit(np.mean([view.vector for view in views], axis=0)) if views else None
            return None if mean is None else replace(views[0], vector=mean)

        faces = zip(visits, threaded(typical, visits), strict=True)
        seen = [(visit, face) for visit, face in faces if face]
        groups = groups_of(model.thresholds, [face for _, face in seen])
        by_person = [[seen[index][0] for index in group] for group in groups]
        return sorted(by_person, key=lambda own: (len(own), max(v.end for v in own)), reverse=True)

    def enroll(
        self, visits: Sequence[str], name: str, *, id: str | None = None, force: bool = False
    ) -> int:
        """Enrol someone from these visits' best frames, confirm the visits as theirs, and count
        the new templates. It raises InputError as `Gallery.enroll` does."""
        who, model, core = clean_who(name, id), self.gallery.model, self.gallery.core
        visits, made = list(each(visits)), list[tuple[Job, list[Template]]]()
        for visit in visits:  # A mistyped one must stop it before anyone is enrolled.
            self._log().person_of(visit)
        looks = [(visit, look) for visit in visits for look in self.looks(visit)]
        for visit, look in sorted(looks, key=lambda pair: -(pair[1].face.quality or 0)):
            face = _face(model, look) if len(made) < _MOST_ENROLLED else None
            others = (templates[0].face.vector for _, templates in made)
            if face and not face.is_poor and all(face.vector @ v < _SAME_VIEW for v in others):
                digest = hashlib.sha256(look.patch or face.vector.tobytes()).digest()[:16]
                job = Job(who, Source(f"the visit {visit}", b""))
                made.append((job, [Template(face, digest, patch=look.patch)]))
        if not made:
            reason = (
                "no face good enough to enrol is kept; wait for a clearer visit, or use a photo"
            )
            raise InputError(f"the visit {', '.join(visits[:3])}", "poor_face", reason)
        done = admit_all(core, model, made, force)
        self._log().confirm(visits, Who(done[0].name, done[0].id))
        return sum(result.added for result in done)


def _face(model: Model, look: Look) -> Embedded | None:
    """As this model sees it. None if another made it, and its picture isn't kept."""
    if look.model == model.fingerprint:
        return look.face
    if look.patch is None:
        return None
    face = model.embed_face(only_face(patch_source(look.patch), model.encoder.alignment))
    return replace(face, modality=look.face.modality)
