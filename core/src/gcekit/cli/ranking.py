"""A result, as the terminal shows it."""

import math
from collections.abc import Mapping, Sequence

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from gcekit.formatting import interval, with_error
from gcekit.result import Result, is_warning

_MOST_ROWS, _MOST_POSTERIORS, _MOST_NOTES = 40, 3, 12


def _table(title: str, *columns: str) -> Table:
    table = Table(title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD)
    for column in columns:
        table.add_column(column, justify="left" if column in ("variant", "") else "right", overflow="fold")
    return table


def _ranking(rows: pd.DataFrame, title: str) -> Table:
    scores = [
        name.removesuffix("_err") for name in rows if name.startswith("log10_") and name.endswith("_err")
    ]
    table = _table(
        title, "rank", "variant", "probability", *(name.replace("_", " ", 1) for name in scores), ""
    )
    tied = rows["rank"].duplicated(keep=False)
    for index, row in rows.head(_MOST_ROWS).iterrows():
        rank = "" if pd.isna(row["rank"]) else f"{'=' if tied[index] else ''}{row['rank']}"
        chance = "" if math.isnan(row["probability"]) else f"{row['probability']:.3g}"
        remark = {"converged": "", "ruled out": "ruled out (rough)"}.get(row["status"], row["status"])
        table.add_row(
            rank, row["variant"], chance, *(with_error(row[s], row[f"{s}_err"]) for s in scores), remark
        )
    if len(rows) > _MOST_ROWS:
        table.caption = f"and {len(rows) - _MOST_ROWS} more in summary.csv"
    return table


def _posteriors(rows: pd.DataFrame) -> Table:
    table = _table("Medians and 68% intervals", "", *rows["variant"])
    for name in (column.removesuffix("_p50") for column in rows if column.endswith("_p50")):
        if any(cells := [interval(row, name) for _, row in rows.iterrows()]):
            table.add_row(name, *cells)
    return table


def _notes(console: Console, title: str, notes: Mapping[str, Sequence[str]]) -> None:
    if not notes:
        return
    console.print(title, style="bold")
    for note, variants in list(notes.items())[:_MOST_NOTES]:
        who = f"{len(variants)} variants" if len(variants) > 2 else "; ".join(variants)
        style = "yellow" if is_warning(note) else None
        console.print(f"- {f'[{who}] ' if who else ''}{note}", style=style, soft_wrap=True)
    if len(notes) > _MOST_NOTES:
        console.print(f"- {len(notes) - _MOST_NOTES} more notes are in the report.")
    console.print()


def show(result: Result) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 160
    ranking = result.ranking
    several = ranking["data_set"].max() > 1
    for number, rows in ranking.groupby("data_set"):
        console.print(_ranking(rows, f"{result.name}, data set {number}" if several else result.name))
    if several:
        console.print("Evidences on different data sets cannot be compared.")
    if len(best := ranking[ranking["status"] == "converged"].head(_MOST_POSTERIORS)):
        console.print(_posteriors(best))
    on_data = dict.fromkeys(result.record("notes"), ())
    _notes(console, "The data", on_data)
    _notes(console, "The fits", {note: who for note, who in result.notes().items() if note not in on_data})
    console.print(f"The results are in {result.folder}", soft_wrap=True)
