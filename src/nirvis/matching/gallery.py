"""A gallery of enrolled people, in one file."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from nirvis.arrays import Floats, unit
from nirvis.defaults import DEFAULT_MODEL, IDENTIFY_FAR
from nirvis.errors import InputError, NirvisError, UnknownPersonError
from nirvis.faces import Modality, Picture, Source, all_faces
from nirvis.faces.source import each, require_modality
from nirvis.faces.video import Video, video_name
from nirvis.files import PathLike
from nirvis.matching.decision import Identification
from nirvis.matching.enrolment import Job, clean_name, jobs_for, made_again, templates_of
from nirvis.matching.search import Search
from nirvis.matching.store import Origin, Store, Template
from nirvis.matching.tracks import Track, follow
from nirvis.models import Embedded, Model, ModelLike, load_model
from nirvis.models.model import attempt
from nirvis.parallel import spread, threaded
from nirvis.progress import track
from nirvis.weights import PUBLISHED

_COMMIT_SECONDS = 1.0

Media = Picture | Video


@dataclass(frozen=True)
class Person:
    name: str
    templates: int


@dataclass(frozen=True)
class Enrolment:
    path: str
    name: str
    added: int
    """How many templates are new: none if the picture was there already."""


def _checked(embeddings: Floats, shape: tuple[int, ...]) -> Floats:
    """The caller's vectors at unit length, without which a score would not be a cosine."""
    vectors = np.asarray(embeddings)
    if vectors.shape != shape or not (np.isfinite(vectors).all() and vectors.any(axis=-1).all()):
        raise NirvisError(f"expected finite, non-zero embeddings of shape {shape}")
    return unit(vectors)


def _stamp(name: str, fingerprint: str | None) -> tuple[object, ...]:
    """Changes when a gallery gets another model, or its model's file new thresholds."""
    return name, fingerprint, os.path.isfile(name) and os.stat(name).st_mtime_ns


class Gallery:
    """Opens the gallery at `path`, or with `create`, makes it if there is none.

    `model` defaults to the one that made the gallery. Threads may share a Gallery, and each call
    sees what other processes have written.
    """

    def __init__(
        self, path: PathLike, model: ModelLike | None = None, *, create: bool = True
    ) -> None:
        self.path = Path(path)
        self._model = None if model is None else load_model(model)
        self._chosen = model is not None
        self._loaded_for: tuple[object, ...] | None = None
        self._store = Store(self.path, create)
        self._search = Search(self._store)
        if self._model:
            try:
                with self._store.reading():
                    self._require_same(self._model)
                    is_new = self._store.model() is None
                if is_new and create:  # The choice holds even if the first enrolment fails.
                    self._add(self._model, [])
            except NirvisError:
                self.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.close()

    @property
    def model(self) -> Model:
        with self._store.reading():
            name, fingerprint = self._store.model() or (DEFAULT_MODEL, None)
            stamp = _stamp(name, fingerprint)
            if self._model is None or not (self._chosen or self._loaded_for == stamp):
                try:
                    self._model = self._load(name)
                except NirvisError:  # A running service outlasts its model's file.
                    if self._model is None or self._model.fingerprint != fingerprint:
                        raise
                self._loaded_for = stamp
            self._require_same(self._model)
        return self._model

    def _load(self, name: str) -> Model:
        if name not in PUBLISHED and not Path(name).is_file():
            raise NirvisError(
                f"{self.path}: its model, {name or 'never saved'}, can't be found; "
                "say where it is with `nirvis gallery rebuild --model`"
            )
        model = load_model(name)
        self._require_same(model)
        return model

    def load(self) -> None:
        """Load the model and the templates now, instead of at the first search."""
        self.search(np.ones(self.model.dimensions, np.float32), modality="vis")

    def _require_same(self, model: Model) -> None:
        name, fingerprint = self._store.model() or (None, model.fingerprint)
        if fingerprint != model.fingerprint:
            made_by = f"what {name} was before it changed" if name == model.name else name
            raise NirvisError(
                f"{self.path}: made with {made_by or 'another model'}, whose embeddings can't be "
                f"compared with those of {model.name or 'this one'}. "
                "`nirvis gallery rebuild --model` moves it to a new model."
            )

    def _add(self, model: Model, templates: Iterable[Template]) -> list[bool]:
        with self._store.writing():
            self._require_same(model)
            if self._store.model() is None:
                self._store.set_model(model.name, model.fingerprint)
                self._loaded_for = _stamp(model.name, model.fingerprint)
            return self._store.insert(templates)

    def enroll(self, name: str, *pictures: Media, modality: Modality | None = None) -> int:
        """Enrol one person from pictures, videos or folders of them, and count the new templates.

        If any can't be used, this raises InputError and enrols none.
        """
        model, templates = self.model, []
        for result in threaded(
            partial(templates_of, model, modality, None), jobs_for(pictures, name)
        ):
            if isinstance(result, InputError):
                raise result
            templates += result
        return sum(self._add(model, templates))

    def enroll_many(
        self,
        items: Iterable[Media],
        *,
        name: str | None = None,
        modality: Modality | None = None,
        seconds: float | None = None,
    ) -> Iterator[Enrolment | InputError]:
        """Enrol folders of person folders, or with `name`, anything. Iterate to make it happen.

        A result is yielded once it is safely on disk, and a failure doesn't stop the rest.
        """
        jobs, model = list(jobs_for(each(items), name)), self.model
        results = spread(partial(templates_of, model, modality, seconds), jobs)
        waiting: list[tuple[Job, list[Template]]] = []
        due = time.monotonic() + _COMMIT_SECONDS
        for job, result in zip(jobs, track(results, "Enrolling", len(jobs)), strict=True):
            if isinstance(result, InputError):
                yield result
            else:
                waiting.append((job, result))
            if waiting and (job is jobs[-1] or time.monotonic() > due):
                added = iter(self._add(model, (t for _, templates in waiting for t in templates)))
                for done, templates in waiting:
                    yield Enrolment(done.label, done.name, sum(next(added) for _ in templates))
                waiting, due = [], time.monotonic() + _COMMIT_SECONDS

    def enroll_embeddings(
        self, names: Sequence[str], embeddings: Floats, *, modality: Modality | None = None
    ) -> int:
        """Enrol vectors that this gallery's model made elsewhere, a row for each name."""
        model = self.model
        require_modality(modality)
        vectors = _checked(embeddings, (len(names), model.dimensions))
        templates = (
            Template(Origin(clean_name(name), modality, Source.of(vector).digest()), vector)
            for name, vector in zip(names, vectors, strict=True)
        )
        return sum(self._add(model, templates))

    def search(
        self,
        embedding: Floats,
        *,
        top: int = 3,
        far: float = IDENTIFY_FAR,
        modality: Modality | None = None,
    ) -> Identification:
        """Identify a face that is already a vector. `far` is the share of strangers to be named."""
        model = self.model
        require_modality(modality)
        face = Embedded(_checked(embedding, (model.dimensions,)), modality)
        return self._identified(model, "", face, top, far)

    def _identified(
        self, model: Model, path: str, face: Embedded, top: int, far: float
    ) -> Identification:
        with self._store.reading():
            self._require_same(model)
            return Identification(path, face.box, *self._search(model, face, top, far))

    def identify(
        self,
        picture: Picture,
        *,
        top: int = 3,
        far: float = IDENTIFY_FAR,
        modality: Modality | None = None,
    ) -> list[Identification]:
        """A result for each face, the most prominent first. Raises InputError if there is none."""
        source, model = Source.of(picture), self.model
        faces = (
            model.embed_crop(crop, modality) for crop in all_faces(source, model.encoder.alignment)
        )
        return [self._identified(model, source.name, face, top, far) for face in faces]

    def identify_many(
        self,
        pictures: Iterable[Picture],
        *,
        top: int = 3,
        far: float = IDENTIFY_FAR,
        modality: Modality | None = None,
    ) -> Iterator[list[Identification] | InputError]:
        """`identify` on every core, in order, with each failure in its picture's place."""
        one = partial(self.identify, top=top, far=far, modality=modality)
        return threaded(partial(attempt, one), map(Source.of, each(pictures)))

    def identify_video(
        self,
        video: Video,
        *,
        top: int = 3,
        far: float = IDENTIFY_FAR,
        modality: Modality | None = None,
        seconds: float | None = None,
    ) -> Iterator[Track]:
        """A result for each face's track through a file, a camera's index or a stream's address."""
        model = self.model
        for trail, final in follow(video, model, modality, seconds):
            # A live track is judged twice, so each judgement gets half of the allowance.
            share = far / 2 if trail.reported else far
            found = self._identified(model, video_name(video), trail.evidence(), top, share)
            times = round(trail.start, 3), round(trail.last.seconds, 3)
            yield Track(
                found.path, found.box, found.match, found.candidates,
                trail.number, *times, trail.frames, final,
            )  # fmt: skip

    def people(self) -> list[Person]:
        with self._store.reading():
            return [Person(*row) for row in self._store.people()]

    def _id_of(self, name: str) -> int:
        person = self._store.person_id(clean_name(name))
        if person is None:
            raise UnknownPersonError(f"nobody called {name!r} is enrolled")
        return person

    def remove(self, *names: str) -> None:
        """Erase people from the file, all or none. It takes about as long as copying the file."""
        try:
            with self._store.writing():
                for person in [self._id_of(name) for name in names]:
                    self._store.delete(person)
        finally:  # A rerun after a kill finds nobody to remove, and must still finish the erasing.
            self._store.compact()

    def rename(self, old: str, new: str) -> None:
        with self._store.writing():
            person = self._id_of(old)
            if self._store.person_id(clean_name(new)) not in (None, person):
                raise NirvisError(f"{self.path}: {new!r} is already enrolled")
            self._store.rename(person, clean_name(new))

    def rebuild(self, model: ModelLike, *, drop_missing: bool = False) -> list[InputError]:
        """Move everyone to another model, from the files that they were enrolled from.

        If a file can't be used, nothing changes; with `drop_missing` its template is dropped
        instead, and returned as a failure.
        """
        new = load_model(model)
        with self._store.reading():
            stored = self._store.model()
            same = stored is None or stored[1] == new.fingerprint
            old = [] if same else self._store.origins()
        results = list(track(spread(partial(made_again, new), old), "Rebuilding", len(old)))
        failures = [result for result in results if isinstance(result, InputError)]
        made = [result for result in results if isinstance(result, Template)]
        if failures and not (drop_missing and made):
            lost = sorted({origin.name for origin in old} - {kept.origin.name for kept in made})
            dropping = "--drop-missing would drop them, and these people with them"
            raise NirvisError(
                f"{self.path}: left as it was, because {len(failures)} of {len(old)} pictures "
                f"can't be used again, such as {failures[0]}. Restore or enrol them again"
                + (f"; {dropping}: {', '.join(lost) or 'nobody'}." if made else ".")
            )
        with self._store.writing():
            if self._store.model() != stored or (not same and self._store.origins() != old):
                raise NirvisError(f"{self.path}: changed during the rebuild; run it again")
            if not same:
                self._store.clear()
                self._store.insert(made)
            self._store.set_model(new.name, new.fingerprint)
            self._model, self._loaded_for = new, _stamp(new.name, new.fingerprint)
        self._store.compact()
        return failures
