"""Tables for the terminal, the report and spreadsheets, and the score files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nirvis.datasets import Fold, people_of
from nirvis.metrics import Comparison
from nirvis.storage.files import atomic_write, write_text
from nirvis.storage.table import csv_line, csv_text

_SCORE_COLUMNS = (
    "probe_key",
    "probe_template_id",
    "probe_subject_id",
    "bio_ref_subject_id",
    "score",
)
NO_FIGURE = "–"
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "–": "--", "−": "$-$"}
    | {"±": r"$\pm$", "θ": r"$\theta$", "×": r"$\times$"}
)


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]

    def write(self, stem: Path) -> None:
        """As `stem`.csv and `stem`.tex."""
        write_text(stem.with_name(f"{stem.name}.csv"), csv_text([self.columns, *self.rows]))
        write_text(stem.with_name(f"{stem.name}.tex"), self.latex())

    def latex(self) -> str:
        """A `tabular` that needs no package."""
        head, *body = (
            " & ".join(f"{{{' '.join(cell.split()).translate(_LATEX)}}}" for cell in row) + r" \\"
            for row in (self.columns, *self.rows)
        )
        begin = rf"\begin{{tabular}}{{l{'r' * (len(self.columns) - 1)}}}"
        return "\n".join(
            [begin, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}", ""]
        )


def percent(spread: dict[str, Any] | None, *, deviation: bool = True) -> str:
    if spread is None:
        return NO_FIGURE
    return f"{100 * spread['mean']:.1f}" + (f" ± {100 * spread['std']:.1f}" if deviation else "")


def interval(spread: dict[str, Any] | None) -> str:
    return "{:.1f}–{:.1f}".format(*(100 * end for end in spread["ci95"])) if spread else NO_FIGURE


def share(fraction: float | None, places: int = 1) -> str:
    return NO_FIGURE if fraction is None else f"{100 * fraction:.{places}f}"


def write_scores(path: Path, fold: Fold, comparison: Comparison) -> None:
    """A row for each probe and enrolled person, in the columns of the bob toolkit."""
    # One format operation a probe: a fold of CASIA has two million rows.
    people = [
        csv_line([person]).replace("%", "%%") + ",%.9g\n" for person in people_of(fold.gallery)
    ]
    with atomic_write(path) as file:
        file.write(f"{csv_line(_SCORE_COLUMNS)}\n".encode())
        for probe, scores in zip(fold.probes, comparison.scores, strict=True):
            prefix = (
                csv_line([probe.source.name, probe.source.name, probe.subject]).replace("%", "%%")
                + ","
            )
            compared = ~np.isnan(scores)
            rows = people if compared.all() else [people[i] for i in np.flatnonzero(compared)]
            text = prefix.join(["", *rows]) % tuple(scores[compared].tolist())
            file.write(text.encode(errors="backslashreplace"))
