"""Strangers named and right names, at the default decision. All figures are percentages."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from benchmarks import faces
from benchmarks.faces import Seen, see
from benchmarks.measure import note
from nirvis.decision import NEAREST, Templates, Who, compare, decide
from nirvis.defaults import IDENTIFY_FAR, VERIFY_FAR

_RNG = np.random.default_rng(0)


def answers(
    offered: Sequence[Seen], probes: Sequence[Seen], far: float = IDENTIFY_FAR
) -> list[str | None]:
    """What `identify` says of each probe, once those offered have been enrolled or refused."""
    enrolled = [seen for seen in offered if seen.template]
    if not enrolled:
        return [None] * len(probes)
    everyone, counts = Templates.of([e.template for e in enrolled]), Counter()
    counts.update(owners := [Who(seen.person) for seen in enrolled])
    kinds, depth = everyone.in_colour, NEAREST * max(counts.values())

    def answer(probe: Seen) -> str | None:
        ranked = np.argsort(-(everyone.vectors @ probe.probe.vector))
        rows = [*ranked[kinds[ranked]][:depth], *ranked[~kinds[ranked]][:depth]]
        shortlist = Templates.of([enrolled[row].template for row in rows])
        listed = [owners[row] for row in rows]
        thresholds = faces.model().thresholds
        return decide(thresholds, probe.probe, shortlist, listed, counts, len(owners), 1, far).match

    return [probe.probe and answer(probe) for probe in probes]


def strangers_named(
    firsts: Sequence[Seen],
    probes: Sequence[Seen],
    size: int,
    turns: int,
    others: Sequence[Seen] = (),
    far: float = IDENTIFY_FAR,
) -> float:
    """With `size` people of `firsts` offered in each turn, beside `others`."""
    named = []
    for _ in range(turns):
        people = set(_RNG.permutation(sorted({seen.person for seen in firsts}))[:size])
        strangers = [probe for probe in probes if probe.person not in people]
        named += answers([*(s for s in firsts if s.person in people), *others], strangers, far)
    return 100 * np.mean([name is not None for name in named])


def impostors_verified(seen: Sequence[Seen], most: int = 15_000) -> float:
    pairs = [pair for pair in combinations(seen, 2) if pair[0].person != pair[1].person]
    thresholds, pairs = faces.model().thresholds, pairs[:: 1 + len(pairs) // most]
    # No threshold is as low as 0.15, and most pairs score less.
    close = [(a.single, b.single) for a, b in pairs if a.single and b.single]
    close = [(a, b) for a, b in close if a.vector @ b.vector > 0.15]
    return 100 * sum(compare(thresholds, a, b, VERIFY_FAR).match for a, b in close) / len(pairs)


def right_names(
    firsts: Sequence[Seen], probes: Sequence[Seen], size: int, turns: int
) -> tuple[float, float]:
    """Right names for the people offered, and strangers named."""
    right, named = [], []
    for _ in range(turns):
        people = set(_RNG.permutation(sorted({seen.person for seen in firsts}))[:size])
        said = answers([seen for seen in firsts if seen.person in people], probes)
        for probe, name in zip(probes, said, strict=True):
            right.append(name == probe.person) if probe.person in people else named.append(name)
    return 100 * np.mean(right), 100 * np.mean([name is not None for name in named])


def enrollable(seen: Sequence[Seen]) -> float:
    return 100 * np.mean([one.template is not None for one in seen])


def _table(columns: str, rows: dict[str, list[float]]) -> None:
    note(columns)
    summary = {"mean": np.mean([*rows.values()], 0), "highest": np.max([*rows.values()], 0)}
    for label, figures in (rows | summary).items():
        note(f"{label:24}" + "".join(f"{figure:8.2f}" for figure in figures))


def _grey(pixels: np.ndarray, _: object) -> np.ndarray:
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def groups(data: Path, scratch: Path) -> None:
    adults, rows = see(faces.lfw(data)[0][:47]), {}
    for group, paths in faces.fairface(data).items():
        seen, grey = see(paths), see(paths, _grey)
        rows[group] = [
            enrollable(seen),
            strangers_named(seen, seen, 50, 8),
            strangers_named(seen, seen, 3, 20),
            strangers_named(seen, seen, 3, 8, adults),
            strangers_named(seen, grey, 50, 8),
            impostors_verified(seen),
        ]
    _table("enrollable; named with 50, 3, 3 among 47, 50 and grey probes; verified", rows)


def spoilt(data: Path, scratch: Path) -> None:
    for harms in (faces.spoilers(data), faces.UNSEEN, {"fisheye": faces.fisheye}):
        rows = {}
        for name, spoiler in harms.items():
            firsts, rest = (see(paths, spoiler) for paths in faces.rap3df(data, "NIR"))
            photos = see(faces.lfw(data)[0][:300], spoiler)
            rows[name] = [
                strangers_named(firsts, firsts + rest, 40, 60),
                strangers_named(firsts, firsts + rest, 3, 12),
                impostors_verified(firsts + rest),
                strangers_named(photos, photos, 40, 8),
                strangers_named(photos, photos, 3, 12),
                impostors_verified(photos),
            ]
        _table("RAP3DF's NIR: named with 40, with 3, verified; then LFW", rows)


def names(data: Path, scratch: Path) -> None:
    parts = {"this half": faces.HALF} | ({"all 86": slice(None)} if faces.HALF.start else {})
    for label, half in parts.items():
        probes = see(faces.rap3df(data, "NIR", half)[1])
        for spectrum in ("VIS", "NIR"):
            firsts = see(faces.rap3df(data, spectrum, half)[0])
            for size in (3, len(firsts) // 2):
                note(
                    f"RAP3DF, {label}, {size} enrolled from {spectrum} "
                    f"({enrollable(firsts):.1f} enrol): "
                    "right {:.1f}, strangers {:.2f}".format(*right_names(firsts, probes, size, 200))
                )
    firsts, later = map(see, faces.lfw(data))
    firsts = [seen for seen in firsts if seen.single]
    twice = {seen.person for seen in later}
    order = sorted(firsts, key=lambda seen: seen.person not in twice)
    enrolled = {seen.person for seen in order[:1000]}
    probes = [seen for seen in later if seen.person in enrolled]
    right = np.equal(answers(order[:1000], probes), [seen.person for seen in probes]).mean()
    note(
        f"LFW, 1,000 enrolled ({enrollable(firsts):.1f} of single faces enrol): right "
        f"{100 * right:.1f}, strangers {strangers_named(firsts, firsts + later, 1000, 6):.2f}"
    )


def rates(data: Path, scratch: Path) -> None:
    """Other rates than the default, other sizes, and many templates a person."""
    photos = see(faces.lfw(data)[0])
    for far in (0.1, 0.01, 0.001):
        figures = [
            f"{size} enrolled {strangers_named(photos, photos, size, turns, far=far):.3f}"
            for size, turns in ((1, 20), (8, 10), (100, 6), (1000, 6))
        ]
        note(f"LFW's strangers named, at a rate of {100 * far}: {'; '.join(figures)}")
    london = [p for person in sorted(data.glob("london/*/"))[faces.HALF] for p in person.iterdir()]
    nir = [path for part in faces.rap3df(data, "NIR") for path in part]
    for label, seen in (("London", see(sorted(london))), ("RAP3DF's NIR", see(nir))):
        figures = [f"{n} enrolled {strangers_named(seen, seen, n, 10):.2f}" for n in (1, 3, 8, 25)]
        note(f"{label}, with all of a person's pictures as templates: {'; '.join(figures)}")
