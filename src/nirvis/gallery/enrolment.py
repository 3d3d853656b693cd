"""Admit templates to a gallery, a person at a time, refusing those in conflict."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice

from nirvis.decision import Embedded, Who
from nirvis.errors import ConflictError, InputError, NirvisError, attempt
from nirvis.faces import Modality
from nirvis.faces.patch import picture_of
from nirvis.gallery import conflicts, people
from nirvis.gallery.conflicts import MOST_COMPARED
from nirvis.gallery.core import Core
from nirvis.gallery.jobs import Job
from nirvis.gallery.names import name_key
from nirvis.gallery.search import Search
from nirvis.gallery.store import Store, Template
from nirvis.gallery.templates import templates_of
from nirvis.models import Model
from nirvis.parallel import spread, threaded
from nirvis.progress import track

_COMMIT_SECONDS = 1.0

Made = tuple[Job, list[Template]]


@dataclass(frozen=True)
class Enrolment:
    path: str
    name: str
    added: int
    """How many templates are new: none if the picture was there already."""
    id: str | None = None


def _key(who: Who) -> tuple[str, str | None]:
    return name_key(who.name), who.id


def enrol_all(
    core: Core, listed: list[Job | InputError], modality: Modality | None, force: bool
) -> list[Enrolment]:
    """One person's jobs, all or none."""
    model, jobs = core.model(), [job for job in listed if isinstance(job, Job)]
    results = list(threaded(partial(attempt, partial(templates_of, model, modality, None)), jobs))
    InputError.raise_any([*listed, *results])
    made = [
        (job, result) for job, result in zip(jobs, results, strict=True) if isinstance(result, list)
    ]
    return admit_all(core, model, made, force) if made else []


def admit_all(core: Core, model: Model, made: list[Made], force: bool) -> list[Enrolment]:
    with core.writing() as store:
        results = Admission(core, store, model, force).admit(made)
        InputError.raise_any(results)
    return [result for result in results if isinstance(result, Enrolment)]


def enrol_each(
    core: Core, jobs: list[Job], modality: Modality | None, seconds: float | None, force: bool
) -> Iterator[Enrolment | InputError]:
    """A result is yielded once it is on disk. A failure doesn't stop the rest."""
    model, order = core.model(), dict[object, int]()
    jobs = sorted(jobs, key=lambda job: order.setdefault(_key(job.who), len(order)))
    results = spread(partial(attempt, partial(templates_of, model, modality, seconds)), jobs)
    waiting: list[list[Made]] = []
    due = time.monotonic() + _COMMIT_SECONDS
    pairs = zip(jobs, track(results, "Enrolling", len(jobs)), strict=True)
    for _, own in groupby(pairs, lambda pair: _key(pair[0].who)):
        while part := list(islice(own, MOST_COMPARED)):
            yield from (result for _, result in part if isinstance(result, InputError))
            waiting.append([(job, made) for job, made in part if isinstance(made, list)])
            if time.monotonic() > due:
                yield from _committed(core, model, waiting, force)
                waiting, due = [], time.monotonic() + _COMMIT_SECONDS
    yield from _committed(core, model, waiting, force)


def _committed(
    core: Core, model: Model, groups: Iterable[list[Made]], force: bool
) -> list[Enrolment | InputError]:
    results: list[Enrolment | InputError] = []
    if groups := list(filter(None, groups)):
        with core.writing() as store:
            admission = Admission(core, store, model, force)
            for made in groups:
                try:
                    results += admission.admit(made)
                except NirvisError as error:  # The name is ambiguous, or the id another's.
                    results += [InputError(job.label, "conflict", str(error)) for job, _ in made]
    return results


class Admission:
    """It lasts for one transaction, and knows whom that has admitted so far."""

    def __init__(self, core: Core, store: Store, model: Model, force: bool) -> None:
        core.claim(store, model)
        self._store, self._thresholds = store, model.thresholds
        index = None if force else core.search(store, model).index.draft()
        self._search = index and Search(store, index, model)

    def admit(self, made: Sequence[Made]) -> list[Enrolment | InputError]:
        """`made` is one person's. Each job is admitted or refused whole."""
        store, who = self._store, made[0][0].who
        person = people.enrolling(store, who)
        own = self._faces(person)
        faces = [templates[0].face for _, templates in made]
        is_new_id = person is not None and who.id != store.who(person).id and who.id is not None
        if is_new_id and len(conflicts.odd_ones(self._thresholds, faces, own)) == len(faces):
            person, own = None, []  # A namesake, not the person who had no id yet.
        refusals = self._refusals(self._search, made, person, own) if self._search else {}
        if len(refusals) < len(made):
            if person is None:
                person = store.add_person(who)
            elif is_new_id:
                store.relabel(person, Who(store.who(person).name, who.id))
        return [refusals.get(n) or self._insert(person or 0, *one) for n, one in enumerate(made)]

    def _faces(self, person: int | None) -> list[Embedded]:
        ids = [] if person is None else self._store.templates_of(person)[:MOST_COMPARED]
        return conflicts.faces_of(self._store.fetch(ids)[2]) if ids else []

    def _insert(self, person: int, job: Job, templates: list[Template]) -> Enrolment:
        added = 0
        for template in templates:
            if self._store.insert(person, template):
                added += 1
                if self._search:
                    self._search.index.add(self._store.last_template(), person, template.face)
        name, identifier = self._store.who(person)
        return Enrolment(job.label, name, added, identifier)

    def _refusals(
        self, search: Search, made: Sequence[Made], person: int | None, own: list[Embedded]
    ) -> dict[int, ConflictError]:
        who = made[0][0].who if person is None else self._store.who(person)
        faces = {
            n: templates[0].face
            for n, (_, templates) in enumerate(made)
            if person is None or not self._store.known(person, templates[0].digest)
        }
        owners = conflicts.other_owners(search, list(faces.values()), person, own)
        others = {n: other for n, other in zip(faces, owners, strict=True) if other}
        rest = [n for n in faces if n not in others]
        refusals = {}
        for n, other in others.items():
            reason = (
                f"this is surely {other}, who is enrolled, and not {who}. If they are one person, "
                f"enrol it as {other.id or other.name}; if they are twins, add --force"
            )
            refusals[n] = ConflictError(made[n][0].label, reason, other, _picture(made[n]), None)
        odd = [rest[n] for n in conflicts.odd_ones(self._thresholds, [faces[n] for n in rest], own)]
        for n in odd:
            kin = [made[m] for m in sorted(rest, key=odd.__contains__) if m != n and not own]
            pictures = f"other pictures, such as {kin[0][0].label}" if kin else "enrolled pictures"
            reason = (
                f"this face is unlike that in {who}'s {pictures}. "
                "Leave out the wrong one, or add --force if all are right"
            )
            beside = _picture(kin[0]) if kin else None
            refusals[n] = ConflictError(made[n][0].label, reason, who, _picture(made[n]), beside)
        return refusals


def _picture(made: Made) -> bytes:
    return picture_of(made[1][0].patch or b"")
