"""identify."""

import threading
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from click.exceptions import Exit

import nirvis
from nirvis.cli import options
from nirvis.cli.faces import files_in
from nirvis.cli.output import Outcomes
from nirvis.cli.process import load_face_finder
from nirvis.cli.signals import stop_on_signals
from nirvis.cli.signature import Option
from nirvis.defaults import IDENTIFY_FAR
from nirvis.errors import InputError, NirvisError, attempt

if TYPE_CHECKING:
    from nirvis.decision import Identification
    from nirvis.reports.annotate import Annotator
    from nirvis.reports.sheet import Sheet

_INTERRUPTED = 130


def identify(
    gallery: options.GalleryFile,
    paths: options.Media,
    top: Annotated[int, Option(min=1, help="How many candidates to list.")] = 3,
    far: options.StrangerRate = IDENTIFY_FAR,
    model: options.GalleryModel = None,
    modality: options.Modalities = None,
    seconds: options.Seconds = None,
    sheet: Annotated[
        str | None, Option(metavar="FILE.html", help="Also show every face on one page.")
    ] = None,
    annotate: Annotated[
        str | None, Option(metavar="DIR", help="Write the files again there, with boxes and names.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Say who each face is, or that it is unknown."""
    from nirvis.media.address import is_live
    from nirvis.media.kinds import is_video

    if annotate and any(map(is_live, paths)):
        raise NirvisError("--annotate takes files; for a camera there is --sheet")
    load_face_finder()
    settings = {"top": top, "far": far, "modality": modality}
    with nirvis.Gallery(gallery, model, create=False) as opened, stop_on_signals() as stop:
        run = _Run(opened, settings, Outcomes(json), stop)
        if sheet:
            from nirvis.reports.sheet import Sheet

            run.sheet = Sheet(Path(sheet))
        if annotate:
            from nirvis.reports.annotate import Annotator

            run.annotator = Annotator(Path(annotate))
        files = list(files_in(paths, videos=True))
        for are_videos, group in groupby(files, is_video):
            (partial(run.videos, seconds=seconds) if are_videos else run.pictures)(list(group))
    if run.sheet:
        run.sheet.write()
    if stop.is_set() and not (len(files) == 1 and is_live(files[0])):
        raise Exit(_INTERRUPTED)  # Only a camera has no other end.
    run.outcomes.exit()


def _line(found: "Identification", where: str) -> str:
    from nirvis.reports.words import against, verdict

    candidates = (
        f"{c.who} {against(c.score, c.threshold if c is found.leader else None)}"
        for c in found.candidates
    )
    shown = ", ".join(candidates) or "the gallery is empty"
    return f"{found.path}{where}: {verdict(found)}  ({shown})"


@dataclass
class _Run:
    gallery: "nirvis.Gallery"
    settings: dict[str, Any]
    outcomes: Outcomes
    stop: threading.Event
    sheet: "Sheet | None" = None
    annotator: "Annotator | None" = None

    def _fail(self, failure: InputError) -> None:
        self.outcomes.failure(failure)
        if self.sheet:
            self.sheet.failures.append(failure.detached())

    def pictures(self, paths: list[str]) -> None:
        from nirvis.faces import Source
        from nirvis.faces.decode import read_pixels
        from nirvis.faces.patch import picture_of, to_patch
        from nirvis.parallel import threaded

        def look(path: str) -> tuple[Any, list[tuple["Identification", bytes]]]:
            source = Source.of(path)
            if self.annotator:  # The picture is needed twice, and a pipe gives it once.
                pixels = read_pixels(source)[0]
                source = replace(source, content=pixels, annotation=source.annotation_file())
            return source.content, [
                (found, picture_of(to_patch(face)) if self.sheet else b"")
                for found, face in self.gallery.identify_with_faces(source, **self.settings)
            ]

        for result in threaded(partial(attempt, look), paths):
            if self.stop.is_set():
                return
            if isinstance(result, InputError):
                self._fail(result)
                continue
            pixels, faces = result
            for found, picture in faces:
                where = f" at {found.box[0]},{found.box[1]}" * (len(faces) > 1)
                self.outcomes.result(found.as_json(), _line(found, where))
                if self.sheet:
                    self.sheet.add(found, picture)
            if self.annotator:
                self.annotator.picture(faces[0][0].path, pixels, [found for found, _ in faces])

    def videos(self, videos: list[str], seconds: float | None) -> None:
        observe = self.annotator.observe if self.annotator else None
        for video in videos:
            if self.stop.is_set():
                return
            done = self.outcomes.done
            try:
                for track in self.gallery.identify_video(
                    video, seconds=seconds, stop=self.stop, observe=observe, **self.settings
                ):
                    when = f" {track.start:.1f}-{track.end:.1f} s" + " so far" * (not track.final)
                    self.outcomes.result(track.as_json(), _line(track, when))
                    if self.sheet and track.final:
                        self.sheet.add(track, track.picture)
            except InputError as error:
                self._fail(error)
            if self.annotator and self.outcomes.done > done and not self.stop.is_set():
                self.annotator.video(video, seconds)
