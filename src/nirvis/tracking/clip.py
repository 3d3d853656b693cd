"""The views of the one person whom a clip shows, to enrol them from."""

from dataclasses import replace

from nirvis.arrays import unit
from nirvis.errors import InputError
from nirvis.faces import Modality
from nirvis.media.address import Video, video_name
from nirvis.models import Model
from nirvis.tracking.follow import Tracking
from nirvis.tracking.tracker import margin
from nirvis.tracking.trail import Trail, View

_MOST_VIEWS = 5
_LOOKS_OF_A_PERSON = 8  # A briefer trail beside the main one is a passer-by.
_MOST_OF_THE_CLIP = 0.6
_OTHER_FAR = 0.03  # Any less likeness than this means another person.
_OWN_VIEW = 0.65


def enrolment_views(
    video: Video, model: Model, modality: Modality | None, seconds: float | None
) -> list[View]:
    """A few good, different frames of the person who is in it longest."""
    name, tracking = video_name(video), Tracking(model, modality, None)
    trails = [trail for _, ended in tracking.through(video, seconds) for trail in ended]
    if not trails:
        raise InputError(name, "no_face", "no face found")
    good = [trail for trail in trails if not trail.is_poor]
    main = max(good or trails, key=lambda trail: trail.looks)
    own = [trail for trail in good if trail is main or _may_be_one(model, main, trail)]
    several = InputError(name, "several_faces", "it shows more than one person")
    if sum(trail.looks for trail in good if trail not in own) >= _LOOKS_OF_A_PERSON:
        raise several
    if sum(trail.looks for trail in own) < _MOST_OF_THE_CLIP * tracking.looks_with_a_face:
        longest = max((t for t in trails if t not in own), key=lambda t: t.looks, default=main)
        complaint = longest.views[0].complaint
        raise InputError(name, "poor_face", complaint) if longest.is_poor else several
    # A look-alike can pass for the same person, but not for the mean of all that was seen.
    mean = unit(main.total)
    views = [view for trail in own for view in trail.views if view.face.vector @ mean >= _OWN_VIEW]
    if not views:
        raise several
    return sorted(views, key=lambda view: -view.quality)[:_MOST_VIEWS]


def _may_be_one(model: Model, main: Trail, other: Trail) -> bool:
    """A cut to another pose begins another trail."""
    typical = replace(other.evidence(), vector=unit(other.total))
    known = replace(main.evidence(), vector=unit(main.total))
    return (
        other.number not in main.beside
        and margin(model.thresholds, typical, [known], _OTHER_FAR) > 0
    )
