"""Work on all of a gallery's templates: move them to another model, fill in faces, check them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from nirvis.errors import InputError, NirvisError, attempt
from nirvis.faces.quality import POOR
from nirvis.gallery import conflicts, people
from nirvis.gallery.core import Core
from nirvis.gallery.store import Template, TemplateInfo
from nirvis.gallery.templates import made_again
from nirvis.models import Model
from nirvis.parallel import spread
from nirvis.progress import track


def _made_again(
    core: Core, model: Model, infos: list[TemplateInfo], label: str
) -> dict[int, Template | InputError]:
    def with_patches() -> Iterator[tuple[TemplateInfo, bytes | None]]:
        for info in infos:
            with core.reading() as store:
                patch = store.patch(info.template)
            yield info, patch

    results = spread(partial(attempt, partial(made_again, model)), with_patches())
    ids = (info.template for info in infos)
    return dict(zip(ids, track(results, label, len(infos)), strict=True))


def rebuild(core: Core, new: Model, drop_missing: bool) -> list[InputError]:
    with core.reading() as store:
        stored = store.model()
        is_same = stored is None or stored[1] == new.fingerprint
        old = [] if is_same else store.infos()
    results = _made_again(core, new, old, "Rebuilding")
    failures = {n: result for n, result in results.items() if isinstance(result, InputError)}
    if failures and not (drop_missing and len(failures) < len(old)):
        kept = {info.who for info in old if info.template not in failures}
        lost = ", ".join(sorted({str(info.who) for info in old if info.who not in kept}))
        dropping = f"; --drop-missing would drop them, and with them: {lost or 'nobody'}"
        raise NirvisError(
            f"{core.path}: left as it was, because {len(failures)} of {len(old)} pictures "
            f"can't be used again, such as {next(iter(failures.values()))}. "
            f"Restore or enrol them again{dropping * bool(kept)}."
        )
    with core.writing() as store:
        if store.model() != stored or (not is_same and store.infos() != old):
            raise NirvisError(f"{core.path}: changed during the rebuild; run it again")
        for template, result in results.items():
            if isinstance(result, Template):
                store.remake(template, result)
        if not is_same:
            store.delete(failures)  # It also has the old vectors swept away.
            if log := core.visit_log():
                log.erase({i.who for i in old} - {i.who for i in old if i.template not in failures})
            store.delete_people_without_templates()
        core.adopt(store, new)
    core.sweep()
    return list(failures.values())


def fill_in_faces(core: Core) -> list[InputError]:
    """From the files that are still there. The templates gain their quality too."""
    model = core.model()
    with core.reading() as store:
        lacking = [info for info in store.infos() if not info.has_face]
    results = _made_again(core, model, lacking, "Reading")
    with core.writing() as store:
        core.require_same(store, model)
        for template, result in results.items():
            if isinstance(result, Template) and store.owner(template) is not None:
                store.remake(template, result)
    return [result for result in results.values() if isinstance(result, InputError)]


@dataclass(frozen=True)
class Finding:
    template: int
    name: str
    id: str | None
    source: str | None
    problem: Literal["poor_face", "conflict"]
    message: str


def check(core: Core) -> Iterator[Finding]:
    """What enrolment would refuse today. A conflict between two people shows on both sides."""
    model, by_person = core.model(), dict[object, list[TemplateInfo]]()
    with core.reading() as store:
        infos = store.infos()
    unjudged = [info for info in infos if info.quality is None and info.source]
    judged = _made_again(core, model, unjudged, "Reading")
    for info in infos:
        if isinstance(again := judged.get(info.template), Template):
            info = replace(info, quality=again.face.quality)
        by_person.setdefault(info.who, []).append(info)
    for own in track(by_person.values(), "Checking", len(by_person)):
        for start in range(0, len(own), conflicts.MOST_COMPARED):
            yield from _findings(core, model, own[start : start + conflicts.MOST_COMPARED])


def _findings(core: Core, model: Model, infos: list[TemplateInfo]) -> list[Finding]:
    who, problems = infos[0].who, dict[int, tuple[Literal["poor_face", "conflict"], str]]()
    with core.reading() as store:
        if not (infos := [info for info in infos if store.owner(info.template) is not None]):
            return []
        search, person = core.search(store, model), people.find(store, who)
        stored = conflicts.faces_of(store.fetch([info.template for info in infos])[2])
        faces = [replace(f, quality=info.quality) for f, info in zip(stored, infos, strict=True)]
        good = [n for n, face in enumerate(faces) if not face.is_poor]
        for n in set(range(len(faces))) - set(good):
            message = f"its quality is {faces[n].quality:.2f}, and enrolment needs {POOR}"
            problems[n] = "poor_face", message
        for odd in conflicts.odd_ones(model.thresholds, [faces[n] for n in good]):
            problems[good[odd]] = "conflict", f"it is unlike {who}'s other pictures"
        owners = conflicts.other_owners(search, [faces[n] for n in good], person, ())
        for n, other in zip(good, owners, strict=True):
            if other:
                problems[n] = "conflict", f"it is the same face as one of {other}'s"
    return [
        Finding(info.template, info.name, info.id, info.source, *problems[n])
        for n, info in enumerate(infos)
        if n in problems
    ]
