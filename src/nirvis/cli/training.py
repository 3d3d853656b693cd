"""train, pretrain, calibrate and export."""

from typing import TYPE_CHECKING, Annotated, Any

import nirvis
from nirvis.cli import options
from nirvis.cli.faces import files_in
from nirvis.cli.output import exit_after, say, show_table
from nirvis.cli.process import keep_freed_memory
from nirvis.cli.signature import Argument, Option
from nirvis.defaults import DEFAULT_MODEL, DEFAULT_RECIPE, VERIFY_FAR

if TYPE_CHECKING:
    from nirvis.models import Model

_COLUMNS = ["", "Right names", "95% interval", "Rank-1", "VR at FAR 1%"]


def _cells(figures: dict[str, Any]) -> list[str]:
    def percent(*shares: float | None) -> str:
        return "–".join("–" if share is None else f"{100 * share:.1f}" for share in shares)

    named = percent(figures["right_names"]), percent(*figures["interval"] or [None])
    return [*named, percent(figures["rank1"]), percent(figures["vr_at_1_percent"])]


def _show_check(model: "Model") -> None:
    if check := model.provenance.get("check"):
        say(f"On {check['people']} people who were set aside, at the default decision, in percent:")
        rows = [[when, *_cells(check[when])] for when in ("before", "after") if when in check]
        show_table(_COLUMNS, rows)
        for sentence in filter(None, map(check.get, ("verdict", "worse"))):
            say(sentence)


def _show_thresholds(model: "Model", out: str, earlier: "Model | None" = None) -> None:
    for pair, tail in sorted(model.thresholds.tails.items()):
        if earlier and earlier.thresholds.tails.get(pair) == tail:
            continue  # Not measured this time.
        support = (
            f"support rates down to {100 * tail.measured_down_to:g}%; lower ones"
            if tail.measured_down_to < 1
            else "are too few to support a rate, so all"
        )
        measured = (
            (f"thresholds raised by {tail.excess:.3f}" if tail.excess else "thresholds stay")
            if model.thresholds.crowd
            else f"threshold {tail.at(VERIFY_FAR):.3f} for FAR {VERIFY_FAR:.1%}"
        )
        say(
            f"{pair.upper()}: {measured}. "
            f"{tail.people} people {support} are extrapolated, on the strict side."
        )
    say(f"Wrote {out}")
    exit_after(model.provenance["unreadable"])


def _show(model: "Model", out: str) -> None:
    from nirvis.parallel import is_leader

    if is_leader():
        _show_check(model)
        _show_thresholds(model, out)


def train(
    dataset: Annotated[
        str,
        Argument(
            metavar="GALLERY|DATASET",
            help="A gallery with confirmed visits, a folder of VIS and NIR people, a CSV manifest, "
            "or CASIA.",
        ),
    ],
    out: options.OutFile,
    recipe: options.RecipeName = DEFAULT_RECIPE,
    backbone: options.Backbone = None,
    fold: Annotated[
        str | None, Option(metavar="K", help="Train on this fold's list alone.")
    ] = None,
    crops: options.Crops = False,
    annotations: options.Annotations = None,
) -> None:
    """Fit a model to your own cameras."""
    from nirvis.recipes.training import dataset_from

    keep_freed_memory()
    data = dataset_from(dataset, for_training=True, crops=crops, annotations=annotations)
    _show(nirvis.train(data, recipe, backbone=backbone, fold=fold, out=out), out)


def pretrain(
    folder: Annotated[str, Argument(help="VIS pictures, in a folder for each person.")],
    out: options.OutFile,
    teacher: Annotated[
        str | None, Option(metavar="M", help="Imitate this model; no names needed.")
    ] = None,
    recipe: options.RecipeName = "lightcnn",
) -> None:
    """Train a Light CNN on VIS faces, as a backbone for IDR."""
    keep_freed_memory()
    _show(nirvis.pretrain(folder, recipe, teacher=teacher, out=out), out)


def calibrate(
    dataset: Annotated[
        str,
        Argument(
            metavar="GALLERY|DATASET",
            help="A gallery, a folder of people's photos, or any data set.",
        ),
    ],
    out: options.OutFile,
    model: Annotated[
        str | None,
        Option(metavar="M", help=f"A name or a file. [default: the gallery's, or {DEFAULT_MODEL}]"),
    ] = None,
    crops: options.Crops = False,
    annotations: options.Annotations = None,
) -> None:
    """Set a model's thresholds from your pictures, without training."""
    from nirvis.recipes.training import dataset_from, model_for

    earlier = model_for(dataset, model)
    data = dataset_from(dataset, for_training=False, crops=crops, annotations=annotations)
    _show_thresholds(nirvis.calibrate(data, earlier, out=out), out, earlier)


def export(
    model: Annotated[str, Argument(help="A published name, or a file.")],
    out: options.OutFile,
    int8: Annotated[
        str | None, Option(metavar="FOLDER", help="Quantise to 8 bits, checked on these pictures.")
    ] = None,
) -> None:
    """Write a model as a plain ONNX file."""
    cosine = nirvis.export(model, out, int8=None if int8 is None else list(files_in([int8])))
    if cosine is not None:
        say(f"The int8 embeddings have a mean cosine of {cosine:.4f} to the float ones.")
    say(f"Wrote {out}")
