"""A gallery of enrolled people, in one file."""

import hashlib
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from nirvis.arrays import Floats, unit
from nirvis.decision import Embedded, Identification, Who
from nirvis.defaults import IDENTIFY_FAR
from nirvis.errors import InputError, NirvisError, attempt
from nirvis.faces import Face, Modality, Picture, Source, all_faces, modality_named
from nirvis.faces.patch import picture_of
from nirvis.faces.source import each
from nirvis.gallery import corrections, people, upkeep
from nirvis.gallery.core import Core
from nirvis.gallery.enrolment import Enrolment, enrol_all, enrol_each
from nirvis.gallery.jobs import Job, Media, jobs_for
from nirvis.gallery.names import clean_name, clean_who
from nirvis.gallery.people import PersonLike
from nirvis.gallery.store import Person, Template, TemplateInfo
from nirvis.media.address import Video
from nirvis.models import Model, ModelLike, load_model
from nirvis.parallel import threaded
from nirvis.progress import log
from nirvis.storage.files import PathLike
from nirvis.tracking.follow import Observer, Track, Tracking, for_visits, tracks_in


def _checked(embeddings: Floats, shape: tuple[int, ...]) -> Floats:
    """The caller's vectors at unit length, without which a score would not be a cosine."""
    vectors = np.asarray(embeddings)
    if vectors.shape != shape or not (np.isfinite(vectors).all() and vectors.any(axis=-1).all()):
        raise NirvisError(f"expected finite, non-zero embeddings of shape {shape}")
    return unit(vectors)


class Gallery:
    """Opens the gallery at `path`, or with `create`, makes it if there is none.

    `model` defaults to the one that made the gallery. A new gallery keeps a small picture of each
    face, unless `faces` is False. Threads may share a Gallery, and each call sees what other
    processes have written. Wherever a call takes a person, that is a name or an id.
    """

    def __init__(
        self,
        path: PathLike,
        model: ModelLike | None = None,
        *,
        create: bool = True,
        faces: bool = True,
    ) -> None:
        self.path = Path(path)
        chosen = None if model is None else load_model(model)
        self.core = Core(self.path, chosen, create)
        self._warned = False
        try:
            self._settle(chosen, create, faces)
        except NirvisError:
            self.close()
            raise

    def _settle(self, chosen: Model | None, create: bool, faces: bool) -> None:
        if self.core.database.is_new and faces:
            with self.core.writing() as store:
                store.set_keeps_faces(True)
            log.info(
                "Made %s. It keeps a small picture of each face, so that it can move to another "
                "model; `nirvis gallery faces %s off` erases them.", self.path, self.path,
            )  # fmt: skip
        with self.core.reading() as store:
            if not faces and store.keeps_faces():
                raise NirvisError(
                    f"{self.path}: keeps faces already; `nirvis gallery faces` can switch that off"
                )
            if chosen:
                self.core.require_same(store, chosen)
            is_unclaimed = store.model() is None
        if chosen and create and is_unclaimed:  # The choice holds even if the enrolment fails.
            with self.core.writing() as store:
                self.core.claim(store, chosen)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.core.close()

    @property
    def model(self) -> Model:
        return self.core.model()

    def load(self) -> None:
        """Load the model and the templates now, instead of at the first search."""
        model = self.model
        with self.core.reading() as store:
            self.core.search(store, model)

    # Enrolling

    def enroll(
        self,
        name: str,
        *pictures: Media,
        id: str | None = None,
        modality: Modality | None = None,
        force: bool = False,
    ) -> int:
        """Enrol one person from pictures, videos or folders of them, and count the new templates.

        If any can't be used, this raises InputError and enrols none. `force` admits conflicts.
        """
        return sum(one.added for one in self.enroll_all(name, pictures, id, modality, force))

    def enroll_all(
        self,
        name: str,
        pictures: Iterable[Media],
        id: str | None,
        modality: Modality | None,
        force: bool,
    ) -> list[Enrolment]:
        """`enroll`, with a result for each picture."""
        return enrol_all(self.core, list(jobs_for(pictures, clean_who(name, id))), modality, force)

    def enroll_many(
        self,
        items: Iterable[Media],
        *,
        name: str | None = None,
        id: str | None = None,
        name_from_file: bool = False,
        modality: Modality | None = None,
        seconds: float | None = None,
        force: bool = False,
    ) -> Iterator[Enrolment | InputError]:
        """Enrol CSV lists and folders of person folders, or with `name`, anything.

        Iterate to make it happen. A result is yielded once it is safely on disk, and a failure
        doesn't stop the rest.
        """
        who = None if name is None else clean_who(name, id)
        if who is None and id is not None:
            who = self.who(f"id:{id}")
        listed = list(jobs_for(each(items), who, name_from_file))
        yield from (failure for failure in listed if isinstance(failure, InputError))
        jobs = [job for job in listed if isinstance(job, Job)]
        yield from enrol_each(self.core, jobs, modality, seconds, force)

    def enroll_embeddings(
        self, names: Sequence[str], embeddings: Floats, *, modality: Modality | None = None
    ) -> int:
        """Enrol vectors that this gallery's model made elsewhere, a row for each name.

        They are taken on trust: `check` can look for conflicts afterwards.
        """
        model, added = self.model, 0
        modality = modality_named(modality)
        vectors = _checked(embeddings, (len(names), model.dimensions))
        with self.core.writing() as store:
            self.core.claim(store, model)
            for name, vector in zip(names, vectors, strict=True):
                who, digest = Who(clean_name(name)), hashlib.sha256(vector.tobytes()).digest()[:16]
                person = people.enrolling(store, who) or store.add_person(who)
                added += store.insert(person, Template(Embedded(vector, modality), digest))
        return added

    # Identifying

    def judge(
        self, model: Model, face: Embedded, top: int = 3, far: float = IDENTIFY_FAR
    ) -> Identification:
        """Identify a face that `model` has embedded."""
        with self.core.reading() as store:
            found = self.core.search(store, model)(face, top, far)
        if found.leader and found.leader.threshold is None and not self._warned:
            self._warned = True
            model.warn_uncalibrated()
        return found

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
        modality = modality_named(modality)
        face = Embedded(_checked(embedding, (model.dimensions,)), modality)
        return self.judge(model, face, top, far)

    def identify(
        self,
        picture: Picture,
        *,
        top: int = 3,
        far: float = IDENTIFY_FAR,
        modality: Modality | None = None,
    ) -> list[Identification]:
        """A result for each face, the most prominent first. Raises InputError if there is none."""
        return [found for found, _ in self.identify_with_faces(picture, top, far, modality)]

    def identify_with_faces(
        self, picture: Picture, top: int, far: float, modality: Modality | None
    ) -> list[tuple[Identification, Face]]:
        source, model = Source.of(picture), self.model
        faces = all_faces(source, model.encoder.alignment)
        results = (self.judge(model, model.embed_face(face, modality), top, far) for face in faces)
        return [(replace(r, path=source.name), f) for r, f in zip(results, faces, strict=True)]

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
        stop: threading.Event | None = None,
        observe: Observer | None = None,
    ) -> Iterator[Track]:
        """A result for each face's track through a file, a camera's index or a stream's address.

        Setting `stop` ends it, with the tracks that are still open.
        """
        model = self.model
        judge = for_visits(lambda face, rate: self.judge(model, face, top, rate), far)
        tracking = Tracking(model, modality, judge)
        return tracks_in(video, tracking, seconds, stop, observe)

    # Looking after it

    def people(self) -> list[Person]:
        with self.core.reading() as store:
            return store.people()

    def who(self, person: PersonLike) -> Who:
        """The name and id of an enrolled person."""
        with self.core.reading() as store:
            return store.who(people.find(store, person))

    def has(self, who: Who) -> bool:
        """Whether someone is enrolled under just this name and id."""
        with self.core.reading() as store:
            return who in store.called(who.name).values()

    def templates(self, person: PersonLike | None = None) -> list[TemplateInfo]:
        """One person's, or everyone's."""
        with self.core.reading() as store:
            return store.infos(None if person is None else people.find(store, person))

    def face(self, template: int) -> bytes | None:
        """A template's face as a JPEG, if it is kept."""
        with self.core.reading() as store:
            patch = store.patch(template)
        return patch and picture_of(patch)

    def remove(self, *persons: PersonLike, templates: Sequence[int] = ()) -> None:
        """Erase people, with their visits, or single templates: all or none.

        A person goes with their last template. It takes about as long as copying the file.
        """
        corrections.remove(self.core, persons, templates)

    def rename(self, old: PersonLike, new: str, *, id: str | None = None) -> None:
        """`id` gives the person another id, or with "", none."""
        corrections.rename(self.core, old, new, id)

    def merge(self, person: PersonLike, into: PersonLike) -> None:
        """Make two entries one, under the name of `into`, and its id if it has one."""
        corrections.merge(self.core, person, into)

    @property
    def keeps_faces(self) -> bool:
        with self.core.reading() as store:
            return store.keeps_faces()

    def keep_faces(self, keep: bool) -> list[InputError]:
        """Erase the faces, or begin to keep them. Gives the files that couldn't fill them in."""
        corrections.keep_faces(self.core, keep)
        return upkeep.fill_in_faces(self.core) if keep else []

    def check(self) -> list[upkeep.Finding]:
        """The conflicts and poor templates that are already in."""
        return list(upkeep.check(self.core))

    def backup(self, path: PathLike) -> None:
        """Copy the gallery as it is now, while it is in use. To restore it, copy it back."""
        if Path(path).exists():  # A slip must not replace a model or a picture.
            Gallery(path, create=False).close()
        self.core.database.copy_to(Path(path))

    def rebuild(self, model: ModelLike, *, drop_missing: bool = False) -> list[InputError]:
        """Move everyone to another model, from their kept faces, or else from their files.

        If a template has neither, nothing changes; with `drop_missing` it is dropped instead, and
        returned as a failure.
        """
        return upkeep.rebuild(self.core, load_model(model), drop_missing)
