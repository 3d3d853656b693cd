"""Whom a name or an id stands for."""

from nirvis.decision import Who
from nirvis.errors import AmbiguousPersonError, NirvisError, UnknownPersonError
from nirvis.gallery.names import clean_id, clean_name, name_key
from nirvis.gallery.store import Store

PersonLike = str | Who
"""A name or an id; or both, which is never ambiguous."""


def find(store: Store, person: PersonLike) -> int:
    """An enrolled person's number."""
    if isinstance(person, Who):
        people = store.called(person.name) if person.id is None else store.with_id(person.id)
        found = _only(person.name, {n: who for n, who in people.items() if who.id == person.id})
    else:
        found = _by_either(store, clean_name(person))
    if found is None:
        raise UnknownPersonError(f"nobody called {str(person)!r} is enrolled")
    return found


def _by_either(store: Store, text: str) -> int | None:
    """`id:` before an id, or `name:` before the name of someone without one, leaves no doubt."""
    if found := store.called(text) | store.with_id(clean_id(text)):
        return _only(text, found)
    kind, _, rest = text.partition(":")
    if kind == "name":
        return _only(rest, {n: who for n, who in store.called(rest).items() if who.id is None})
    return _only(rest, store.with_id(rest)) if kind == "id" else None


def _only(text: str, people: dict[int, Who]) -> int | None:
    # Format 1 let names differ in case alone, and those people stay apart.
    if all(who.id is None for who in people.values()):
        people = {number: who for number, who in people.items() if who.name == text} or people
    if len(people) > 1:
        ways = (f"id:{who.id}" if who.id else f"name:{who.name}" for who in people.values())
        raise AmbiguousPersonError(
            f"{text!r} is ambiguous: it may be {' or '.join(map(str, people.values()))}. "
            f"Say {' or '.join(ways)}"
        )
    return next(iter(people), None)


def enrolling(store: Store, who: Who) -> int | None:
    """The person to whom pictures of `who` are added, or None if it is someone new.

    With an id that is new, that is a lone namesake who has none yet.
    """
    if who.id is None:
        return _by_either(store, who.name)
    for number, holder in store.with_id(who.id).items():
        if name_key(holder.name) != name_key(who.name):
            raise NirvisError(
                f"the id {who.id} is {holder.name}'s, not {who.name}'s; "
                "if the name has changed, use `nirvis gallery rename`"
            )
        return number
    namesakes = store.called(who.name)
    is_lone = len(namesakes) == 1 and all(other.id is None for other in namesakes.values())
    return next(iter(namesakes)) if is_lone else None


def require_free(store: Store, person: int, who: Who) -> None:
    """Only ids tell namesakes apart."""
    namesakes = {n: other for n, other in store.called(who.name).items() if n != person}
    if who.id is None and namesakes:
        raise NirvisError(
            f"{who.name!r} is already enrolled; merge the two, or give this one an id"
        )
    if holders := [str(o) for n, o in store.with_id(who.id or "").items() if n != person]:
        raise NirvisError(f"the id {who.id} is taken by {holders[0]}")
