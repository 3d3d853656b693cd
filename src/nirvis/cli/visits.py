"""visits, and the commands under review."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import nirvis
from nirvis.cli import options
from nirvis.cli.output import Outcomes, complain, say
from nirvis.cli.signature import Argument, Commands, Option
from nirvis.errors import InputError

if TYPE_CHECKING:
    from nirvis.visits import Day, Visit

app = Commands(
    help="Say who visitors were: confirm, correct, enrol or dismiss.", no_args_is_help=True
)

_TIME = "2027-01-04, '2027-01-04 08:15', 08:15, today, yesterday, 12h or 7d"
VisitIds = Annotated[list[str], Argument(metavar="VISIT...", help="As `nirvis visits` lists them.")]


def _visit_line(visit: "Visit") -> str:
    score = "" if visit.score is None or not visit.match else f" ({visit.score:.2f})"
    period = f"{visit.start:%Y-%m-%d %H:%M:%S}-{visit.end:%H:%M:%S}"
    who = f"{visit.who or 'unknown'}{score}" + ", confirmed" * visit.confirmed
    return f"{visit.visit}  {period}  {visit.camera}: {who}"


def _day_line(day: "Day") -> str:
    who = day.name if day.id is None else f"{day.name} (id {day.id})"
    return f"{day.date} {day.first:%H:%M:%S}-{day.last:%H:%M:%S}  {who}, visits: {day.visits}"


def visits(
    gallery: options.GalleryFile,
    since: Annotated[str | None, Option(metavar="T", help=f"Such as {_TIME}.")] = None,
    until: Annotated[str | None, Option(metavar="T", help="A date counts whole.")] = None,
    person: Annotated[str | None, Option(metavar="P", help="A name or an id.")] = None,
    camera: Annotated[str | None, Option(metavar="NAME")] = None,
    daily: Annotated[
        bool, Option("--daily", help="Give each person's first and last time of each day.")
    ] = False,
    csv: Annotated[str | None, Option(metavar="FILE", help="Write a spreadsheet.")] = None,
    json: options.Json = False,
) -> None:
    """List who came, the oldest first."""
    from nirvis.storage.files import require_writable, write_text
    from nirvis.visits.spreadsheet import spreadsheet
    from nirvis.visits.visit import as_json, days_of

    if csv:
        require_writable(Path(csv), ".csv")
    with nirvis.Gallery(gallery, create=False) as opened:
        log = nirvis.Visits(opened)
        log.forget_old()
        found = log.find(since, until, person, camera=camera)
    outcomes = Outcomes(json)
    if csv:
        write_text(Path(csv), spreadsheet(found, daily))
        complain(f"Wrote {csv}")
    if csv and not json:
        return
    for day in days_of(found) if daily else ():
        outcomes.result(as_json(day), _day_line(day))
    for visit in () if daily else found:
        outcomes.result(as_json(visit), _visit_line(visit))
    if not (outcomes.done or json):
        complain("No visits. `nirvis watch` logs them.")


@app.register()
def groups(gallery: options.GalleryFile, json: options.Json = False) -> None:
    """List the unknown visitors, each with their visits, regulars first."""
    outcomes = Outcomes(json)
    with nirvis.Gallery(gallery, create=False) as opened:
        for group in nirvis.Visits(opened).groups():
            ids, last = [visit.visit for visit in group], max(visit.end for visit in group)
            line = f"{len(ids):4} until {last:%Y-%m-%d %H:%M}  {' '.join(ids)}"
            outcomes.result({"visits": ids}, line)


@app.register()
def confirm(
    gallery: options.GalleryFile,
    visits: VisitIds,
    person: Annotated[str | None, Option(metavar="P", help="Who it really was.")] = None,
) -> None:
    """Say that these visits' names are right, or correct them. `train` learns from them."""
    with nirvis.Gallery(gallery, create=False) as opened:
        nirvis.Visits(opened).confirm(visits, person)
    say(f"Confirmed {', '.join(visits)}")


@app.register()
def enroll(
    gallery: options.GalleryFile,
    visits: VisitIds,
    name: Annotated[str, Option(help="Who it was: someone new, or enrolled already.")],
    id: options.PersonId = None,
    force: options.Force = False,
) -> None:
    """Enrol a visitor from these visits' best frames, and confirm the visits as theirs."""
    outcomes = Outcomes(False)
    with nirvis.Gallery(gallery, create=False) as opened:
        try:
            added = nirvis.Visits(opened).enroll(visits, name, id=id, force=force)
            outcomes.result({}, f"Enrolled {name}; new templates: {added}")
        except InputError as error:
            outcomes.failure(error)
    outcomes.exit()


@app.register()
def dismiss(gallery: options.GalleryFile, visits: VisitIds) -> None:
    """Say that these were nobody who is enrolled, or who should be."""
    with nirvis.Gallery(gallery, create=False) as opened:
        nirvis.Visits(opened).dismiss(visits)
    say(f"Dismissed {', '.join(visits)}")
