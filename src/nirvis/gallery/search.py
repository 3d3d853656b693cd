"""Compare one face with everyone in a gallery."""

from nirvis.decision import Embedded, Identification, Templates, decide
from nirvis.errors import NirvisError
from nirvis.gallery.index import Index
from nirvis.gallery.store import Store
from nirvis.models import Model


class Search:
    """It lasts for one of the store's transactions."""

    def __init__(self, store: Store, index: Index, model: Model) -> None:
        self.store, self.index, self.model = store, index, model

    def __call__(
        self,
        face: Embedded,
        top: int,
        far: float,
        without: int | None = None,
        least_lead: float = 0,
    ) -> Identification:
        """The last two are `Index.shortlist`'s."""
        if top < 1:
            raise NirvisError(f"the number of candidates is at least 1, not {top}")
        ids = self.index.shortlist(face.vector, top, without, least_lead)
        people, owners, templates = self.store.fetch(ids) if ids else ([], [], Templates.of([]))
        named = dict(zip(people, owners, strict=True))
        counts = {who: self.store.count(person) for person, who in named.items()}
        return decide(
            self.model.thresholds, face, templates, owners, counts, self.index.total, top, far
        )
