"""Look after a gallery."""

from dataclasses import asdict
from enum import StrEnum
from typing import Annotated

from click.exceptions import Exit

import nirvis
from nirvis.cli import options
from nirvis.cli.output import Outcomes, complain, say
from nirvis.cli.signature import Argument, Commands, Option
from nirvis.errors import NirvisError

app = Commands(help="See and correct who is enrolled, or change the model.", no_args_is_help=True)

_A_PERSON = "A name or an id."
PersonArgument = Annotated[str, Argument(metavar="PERSON", help=_A_PERSON)]


class Switch(StrEnum):
    on = "on"
    off = "off"


def _label(name: str, identifier: str | None) -> str:
    from nirvis.decision import Who

    return str(Who(name, identifier))


@app.register("list")
def list_people(gallery: options.GalleryFile, json: options.Json = False) -> None:
    """List who is enrolled, and from how many pictures."""
    outcomes = Outcomes(json)
    with nirvis.Gallery(gallery, create=False) as opened:
        for person in opened.people():
            outcomes.result(
                asdict(person), f"{person.templates:5}  {_label(person.name, person.id)}"
            )


@app.register()
def show(
    gallery: options.GalleryFile,
    person: Annotated[str | None, Argument(metavar="[PERSON]", help=_A_PERSON)] = None,
    json: options.Json = False,
) -> None:
    """List each template's id, quality and source: everyone's, or one person's."""
    outcomes = Outcomes(json)
    with nirvis.Gallery(gallery, create=False) as opened:
        for info in opened.templates(person):
            quality = "unknown" if info.quality is None else f"{info.quality:.2f}"
            frame = "" if info.frame is None else f", frame {info.frame}"
            line = f"{info.who}, quality {quality}, from {info.source or 'no file'}{frame}"
            outcomes.result(info.as_json(), f"{info.template:5}  {line}")


@app.register()
def remove(
    gallery: options.GalleryFile,
    people: Annotated[list[str] | None, Argument(metavar="[PERSON]...", help=_A_PERSON)] = None,
    template: Annotated[
        list[int] | None, Option(metavar="ID", help="Erase just this template, from `show`.")
    ] = None,
) -> None:
    """Erase people, with their visits, or single templates."""
    if bool(people) == bool(template):
        raise NirvisError("give either people to remove, or --template")
    with nirvis.Gallery(gallery, create=False) as opened:
        opened.remove(*people or (), templates=template or ())
    say(f"Removed {', '.join(people or (f'template {number}' for number in template or ()))}")


@app.register()
def rename(
    gallery: options.GalleryFile,
    person: PersonArgument,
    new: Annotated[str, Argument(metavar="NAME")],
    id: Annotated[str | None, Option(help='Also give them this id, or with "", none.')] = None,
) -> None:
    """Give a person another name, or an id."""
    with nirvis.Gallery(gallery, create=False) as opened:
        opened.rename(person, new, id=id)
    say(f"Renamed {person} to {_label(new, id or None)}")


@app.register()
def merge(
    gallery: options.GalleryFile,
    person: PersonArgument,
    into: Annotated[str, Argument(metavar="INTO", help="The entry whose name stays.")],
) -> None:
    """Make one entry of a person who was enrolled twice."""
    with nirvis.Gallery(gallery, create=False) as opened:
        opened.merge(person, into)
    say(f"Merged {person} into {into}")


@app.register()
def check(gallery: options.GalleryFile, json: options.Json = False) -> None:
    """Find conflicts and poor templates. The status is 1 if there are any."""
    outcomes = Outcomes(json)
    with nirvis.Gallery(gallery, create=False) as opened:
        for finding in opened.check():
            line = f"{_label(finding.name, finding.id)}, {finding.source or 'no file'}"
            outcomes.result(asdict(finding), f"{finding.template:5}  {line}: {finding.message}")
    advice = "See `nirvis gallery remove --template` and `nirvis gallery merge`."
    complain(advice if outcomes.done else "No conflicts, and no poor templates.")
    raise Exit(1 if outcomes.done else 0)


@app.register()
def backup(gallery: options.GalleryFile, to: Annotated[str, Argument(metavar="FILE")]) -> None:
    """Copy the gallery, also while it is in use."""
    with nirvis.Gallery(gallery, create=False) as opened:
        opened.backup(to)
    say(f"Wrote {to}")


@app.register()
def faces(gallery: options.GalleryFile, switch: Annotated[Switch, Argument()]) -> None:
    """Keep a small picture of each face, or erase them all and keep none."""
    outcomes = Outcomes(False)
    with nirvis.Gallery(gallery, create=False) as opened:
        for failure in opened.keep_faces(switch is Switch.on):
            outcomes.failure(failure)
    lacking = f", but for {outcomes.failed} that no file could fill in" * bool(outcomes.failed)
    kept = f"faces{lacking}" if switch is Switch.on else "no faces"
    outcomes.result({}, f"{gallery} now keeps {kept}")
    outcomes.exit()


@app.register()
def rebuild(
    gallery: options.GalleryFile,
    model: options.ModelName,
    drop_missing: Annotated[
        bool, Option("--drop-missing", help="Go on without the pictures that can't be used again.")
    ] = False,
) -> None:
    """Move everyone to another model, from their kept faces or else their files."""
    outcomes = Outcomes(False)
    with nirvis.Gallery(gallery, create=False) as opened:
        for failure in opened.rebuild(model, drop_missing=drop_missing):
            outcomes.failure(failure)
        outcomes.result({}, f"{gallery} now uses {model}; enrolled: {len(opened.people())}")
    outcomes.exit()
