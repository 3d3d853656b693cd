"""What every use of a gallery starts from: its file, its model, and its index."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath

from nirvis.defaults import DEFAULT_MODEL
from nirvis.errors import ModelMismatchError, NirvisError
from nirvis.gallery.index import Index
from nirvis.gallery.schema import LAYOUT, bring_up_to_date
from nirvis.gallery.search import Search
from nirvis.gallery.store import Store
from nirvis.media.kinds import MEDIA_SUFFIXES
from nirvis.models import Model, load_model
from nirvis.networks.weights import PUBLISHED
from nirvis.storage.database import Database
from nirvis.visits import VisitLog


class Core:
    def __init__(self, path: Path, chosen: Model | None, create: bool) -> None:
        if path.is_dir() or path.suffix.lower() in (*MEDIA_SUFFIXES, ".csv"):
            raise NirvisError(f"{path}: not a nirvis gallery; the gallery's file comes first")
        if not (create or path.exists()):
            raise NirvisError(f"{path}: no such gallery; `nirvis enroll` makes one")
        self.path, self._file = path, path.absolute()
        self.database = Database(path, LAYOUT, create)
        self._model, self._is_chosen = chosen, chosen is not None
        self._loaded_for: object = None
        self._index, self._indexed_for = Index(), ""
        self._visit_log: VisitLog | None = None
        self._lock = threading.Lock()
        with self.reading() as store:
            for number in store.checksums() if self.database.is_small else ():
                store.block(number)

    @contextmanager
    def reading(self) -> Iterator[Store]:
        with self.database.transaction() as db:
            bring_up_to_date(db, writing=False)
            yield Store(db)

    @contextmanager
    def writing(self) -> Iterator[Store]:
        with self.database.transaction(writing=True) as db:
            bring_up_to_date(db, writing=True)
            yield (store := Store(db))
            store.write_blocks()
            # Last, so that visits follow only a change that has gone through.
            if store.relabelled and (log := self.visit_log()):
                log.relabel(store.relabelled)

    def visit_log(self, *, create: bool = False) -> VisitLog | None:
        """None if nothing has been watched."""
        with self._lock:
            if not VisitLog.path_for(self._file).exists():
                self._visit_log = VisitLog(self._file) if create else None
            elif self._visit_log is None:
                self._visit_log = VisitLog(self._file)
            return self._visit_log

    def sweep(self) -> None:
        """Finish erasing what was deleted."""
        self.database.sweep()
        if log := self.visit_log():
            log.database.sweep()

    def close(self) -> None:
        self.database.close()
        if self._visit_log:
            self._visit_log.close()

    def search(self, store: Store, model: Model) -> Search:
        """In a transaction that writes, call it before the first change."""
        self.require_same(store, model)
        with self._lock:
            if self._indexed_for != model.fingerprint:
                self._index, self._indexed_for = Index(), model.fingerprint
            self._index.refresh(store)
            return Search(store, self._index, model)

    def require_same(self, store: Store, model: Model) -> None:
        name, fingerprint = store.model() or (None, model.fingerprint)
        if fingerprint != model.fingerprint:
            made_by = f"what {name} was before it changed" if name == model.name else name
            raise ModelMismatchError(
                f"{self.path}: made with {made_by or 'another model'}, whose embeddings can't be "
                f"compared with those of {model.name or 'this one'}. "
                "`nirvis gallery rebuild --model` moves it to a new model."
            )

    def claim(self, store: Store, model: Model) -> None:
        """The first model to be used is the gallery's."""
        self.require_same(store, model)
        if store.model() is None:
            self.adopt(store, model)

    def adopt(self, store: Store, model: Model) -> None:
        store.set_model(model.name, model.fingerprint)
        self._model, self._loaded_for = model, self._stamp(model.name, model.fingerprint)

    def model(self) -> Model:
        """The one that the caller chose, or else the one that the file names now."""
        with self.reading() as store:
            name, fingerprint = store.model() or (DEFAULT_MODEL, None)
            stamp = self._stamp(name, fingerprint)
            with self._lock:
                model = self._model
                if model is None or not (self._is_chosen or self._loaded_for == stamp):
                    try:
                        model = self._load(store, name, fingerprint)
                    except NirvisError:  # A running service outlasts its model's file.
                        if model is None or model.fingerprint != fingerprint:
                            raise
                    self._model, self._loaded_for = model, stamp
            self.require_same(store, model)
            return model

    def _places(self, name: str) -> list[str]:
        """A gallery that was copied finds its model beside it, whatever system it came from."""
        if name in PUBLISHED:
            return [name]
        return list(
            filter(os.path.isfile, (name, str(self._file.parent / PureWindowsPath(name).name)))
        )

    def _stamp(self, name: str, fingerprint: str | None) -> object:
        """Changes when the gallery gets another model, or its model's file new thresholds."""
        with suppress(OSError):
            return name, fingerprint, [os.stat(place).st_mtime_ns for place in self._places(name)]
        return name, fingerprint

    def _load(self, store: Store, name: str, fingerprint: str | None) -> Model:
        failure: NirvisError = ModelMismatchError(
            f"{self.path}: its model, {name or 'never saved'}, can't be found; put it beside the "
            "gallery, or say where it is with `nirvis gallery rebuild --model`"
        )
        for place in self._places(name):
            try:
                self.require_same(store, model := load_model(place, fingerprint=fingerprint))
                return model
            except NirvisError as error:
                failure = error if name in PUBLISHED else ModelMismatchError(str(error))
        raise failure
