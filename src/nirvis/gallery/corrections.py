"""Changes to who is enrolled, which the log of visits must follow.

The log changes inside the gallery's transaction, so that a rerun finishes what a kill left.
"""

from collections.abc import Sequence

from nirvis.decision import Who
from nirvis.errors import NirvisError, UnknownPersonError
from nirvis.gallery import people
from nirvis.gallery.core import Core
from nirvis.gallery.names import clean_who
from nirvis.gallery.people import PersonLike


def remove(core: Core, persons: Sequence[PersonLike], templates: Sequence[int]) -> None:
    try:
        with core.writing() as store:
            numbers = {people.find(store, person) for person in persons}
            for template in templates:
                if (owner := store.owner(template)) is None:
                    raise UnknownPersonError(f"there is no template {template}")
                if set(store.templates_of(owner)) <= set(templates):
                    numbers.add(owner)
            if log := core.visit_log():
                log.erase(map(store.who, numbers))
            store.delete(templates)
            for number in numbers:
                store.delete_person(number)
    finally:  # A rerun after a kill finds nobody to remove, and must still finish the erasing.
        core.sweep()


def rename(core: Core, old: PersonLike, new: str, identifier: str | None) -> None:
    with core.writing() as store:
        before = store.who(person := people.find(store, old))
        after = clean_who(new, before.id if identifier is None else identifier)
        people.require_free(store, person, after)
        store.relabel(person, after)


def merge(core: Core, person: PersonLike, into: PersonLike) -> None:
    with core.writing() as store:
        numbers = people.find(store, person), people.find(store, into)
        gone, kept = map(store.who, numbers)
        if gone == kept:
            raise NirvisError(f"{kept} can't be merged with themselves")
        merged = Who(kept.name, kept.id or gone.id)
        store.merge(*numbers)
        store.relabel(numbers[1], merged)
    core.sweep()


def keep_faces(core: Core, keep: bool) -> None:
    with core.writing() as store:
        store.set_keeps_faces(keep)
    if not keep and (log := core.visit_log()):
        log.erase_faces()  # Only now has a watcher stopped adding any.
    core.sweep()
