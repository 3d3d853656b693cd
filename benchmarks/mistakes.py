"""What enrolment catches, and what a rebuild keeps. All figures are percentages."""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

import nirvis
from benchmarks import clips, faces
from benchmarks.faces import pixels_of
from benchmarks.measure import note
from nirvis import InputError

Folders = dict[str, list[Path]]


def by_person(paths: Iterable[Path]) -> Folders:
    folders = defaultdict(list)
    for path in paths:
        folders[path.parent.name].append(path)
    return dict(folders)


def enrol(gallery: nirvis.Gallery, folders: Folders) -> dict[tuple[str, Path], str]:
    """What became of each person's each picture: "enrolled", or the kind of its failure."""
    with tempfile.TemporaryDirectory() as root:
        given = {}
        for person, paths in folders.items():
            Path(root, person).mkdir()
            for number, path in enumerate(paths):
                (link := Path(root, person, f"{number}{path.suffix}")).symlink_to(path)
                given[str(link)] = person, path
        return {given[r.path]: getattr(r, "kind", "enrolled") for r in gallery.enroll_many(root)}


def _refused(outcomes: Iterable[str]) -> float:
    """Of the pictures that had a good, single face."""
    return 100 * np.mean([o == "conflict" for o in outcomes if o in ("conflict", "enrolled")])


def caught(
    path: Path, firsts: Folders, later: Folders, strangers: Sequence[Path]
) -> dict[str, float]:
    whole = {person: [*paths, *later.get(person, [])] for person, paths in firsts.items()}
    planted = dict(zip(later, np.resize(strangers, len(later)), strict=True))
    figures = {}
    with nirvis.Gallery(path / "right") as gallery:
        figures["right pictures refused"] = _refused(enrol(gallery, whole).values())
    with nirvis.Gallery(path / "planted") as gallery:
        outcomes = enrol(gallery, {p: [planted[p], *whole[p]] for p in planted})
        figures["planted in a folder"] = _refused(outcomes[pair] for pair in planted.items())
    with nirvis.Gallery(path / "later") as gallery:
        enrol(gallery, firsts)
        known = {person.name for person in gallery.people()}
        gallery.backup(path / "twice")
        gallery.backup(path / "added")
        wrong = enrol(gallery, {p: [photo] for p, photo in planted.items() if p in known})
        figures["planted later"] = _refused(wrong.values())
    with nirvis.Gallery(path / "added") as gallery:
        figures["right ones refused later"] = _refused(enrol(gallery, later).values())
    with nirvis.Gallery(path / "twice") as gallery:
        outcomes = enrol(gallery, {f"{p} again": later[p] for p in later if p in known})
        tried = {person for (person, _), o in outcomes.items() if o in ("conflict", "enrolled")}
        slipped = tried & {person.name for person in gallery.people()}
        figures["enrolled twice"] = 100 * (1 - len(slipped) / len(tried))
    return figures


def conflicts(data: Path, scratch: Path) -> None:
    firsts, later = faces.lfw(data)
    twice = by_person(later)
    alone = [photo for photo in firsts if photo.parent.name not in twice]
    enrolled = by_person(sorted(set(firsts) - set(alone[: len(twice)])))
    sets = {"LFW": [caught(scratch / "lfw", enrolled, twice, alone)], "RAP3DF": []}
    (photos, poses), (shots, frames) = (faces.rap3df(data, spectrum) for spectrum in ("VIS", "NIR"))
    for turn, (first, rest) in enumerate([(photos, frames), (shots, poses)] * 4):
        own = by_person(first[turn // 2 % 2 :: 2])
        others = [p for p in (*photos, *shots) if p.parent.name not in own]
        rest = by_person(path for path in rest if path.parent.name in own)
        strangers = np.random.default_rng(turn).permutation(others)
        sets["RAP3DF"].append(caught(scratch / f"{turn}", own, rest, strangers))
    for label, turns in sets.items():
        means = (f"{key} {np.mean([turn[key] for turn in turns]):.1f}" for key in turns[0])
        note(f"{label}: {'; '.join(means)}")


def enrol_three_ways(gallery: nirvis.Gallery, photos: Sequence[Path], folder: Path) -> None:
    """By file, by upload and by clip in turn. The files are gone afterwards."""
    folder.mkdir()
    for number, photo in enumerate(photos):
        picture: object = photo.read_bytes()
        if number % 3 == 1:
            picture = shutil.copy(photo, folder / f"{number}{photo.suffix}")
        elif number % 3 == 2:
            frames = clips.passing(np.zeros((240, 320, 3), np.uint8), [pixels_of(photo)], 0.5, 0.9)
            picture = clips.write(folder / f"{number}.mp4", frames, crf="15")
        try:
            gallery.enroll(photo.parent.name, picture, force=True)
        except InputError as error:
            note(f"not enrolled: {error.kind}")
    shutil.rmtree(folder)


def named(gallery: nirvis.Gallery, probes: Sequence[Path]) -> float:
    results = zip(probes, gallery.identify_many(probes), strict=True)
    return 100 * np.mean([isinstance(r, list) and r[0].match == p.parent.name for p, r in results])


def rebuild(data: Path, scratch: Path) -> None:
    photos, probes = faces.rap3df(data, "VIS")[0], faces.rap3df(data, "NIR")[1]
    people, everyone = by_person(photos), nirvis.load_dataset(data / "rap3df/images.csv").samples
    trained = nirvis.train(
        [s for s in everyone if s.subject not in people], out=scratch / "m.nirvis"
    )
    with nirvis.Gallery(scratch / "g") as gallery:
        enrol_three_ways(gallery, photos, scratch / "files")
        note(f"edgeface-xs: right names {named(gallery, probes):.1f}")
        for number, model in enumerate(("edgeface-xxs", trained.name)):
            gallery.rebuild(model)
            with nirvis.Gallery(scratch / f"{number}", model) as anew:
                enrol_three_ways(anew, photos, scratch / "files")
                figures = f"rebuilt {named(gallery, probes):.1f}, anew {named(anew, probes):.1f}"
            note(f"{Path(model).name}: right names {figures}")
