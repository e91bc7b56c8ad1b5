"""The answer, and how far to trust it, in sentences."""

import math

import pandas as pd

from gcekit import Result
from gcekit.result import is_warning
from gcekit_report import views
from gcekit_report.tables import probability

_SLIGHT = 0.5
"""Jeffreys' bound, in dex, below which a lead is barely worth a mention."""
_MOST_WARNINGS = 5


def some(names: list[str], most: int = 3) -> str:
    """The first few labels, in quotes since they may hold commas."""
    quoted = [f"“{name}”" for name in names[:most]]
    *first, last = quoted if len(names) <= most else [*quoted, f"{len(names) - most:,} more"]
    return f"{', '.join(first)} and {last}" if first else last


def _winner(rows: pd.DataFrame) -> str:
    fitted = rows[rows["status"] != "failed"]
    tied = fitted[fitted["rank"] == 1]
    if len(tied) > 1:
        return f"No variant wins: {some(list(tied['variant']))} are tied within the errors."
    if len(fitted) < 2:
        return f"Only “{fitted['variant'].iloc[0]}” was fitted." if len(fitted) else "No variant was fitted."
    best, second = fitted.iloc[0], fitted.iloc[1]
    gap = best["log10_evidence"] - second["log10_evidence"]
    if second["status"] == "ruled out":
        lead = (
            f"Every other variant is ruled out; the nearest, “{second['variant']}”, by about {gap:,.0f} dex."
        )
    else:
        margin = f"{gap:,.1f} dex above" if gap >= 3 else f"{float(f'{10**gap:.2g}'):g} times"
        if gap < 0.05:
            margin = f"only {10**gap:.3f} times"
        lead = f"Its evidence is {margin} that of the next, “{second['variant']}”."
    verb = "favour" if gap > _SLIGHT else "only slightly favour"
    if math.isnan(best["probability"]):
        return f"Of the variants that were fitted, the data {verb} “{best['variant']}”. {lead}"
    chance = probability(best["probability"]).text.replace(">", "over")
    return f"The data {verb} “{best['variant']}”, with a probability of {chance}. {lead}"


def answer(result: Result) -> list[str]:
    ranking = result.ranking
    if (ranking["status"] == "failed").all():
        return ["No variant was fitted, so there is no result."]
    sets = ranking["data_set"].nunique()
    contests = [(number, rows) for number, rows in ranking.groupby("data_set") if len(rows) > 1]
    if sets == 1:
        return [_winner(rows) for _, rows in contests]
    found = [f"Data set {number}: {_winner(rows)}" for number, rows in contests[:6]]
    return [
        *found,
        f"The variants have {sets} different data sets, between which evidences cannot be compared.",
    ]


def warnings(result: Result) -> list[str]:
    """What a reader of the answer alone must not miss."""
    failed = list(result.summary.loc[result.summary["status"] == "failed", "variant"])
    found = [f"{some(failed)} failed. The notes below say why."] if failed else []
    for label in views.leaders(result)[:1]:
        who = f"“{label}”: " * (len(result.variants) > 1)
        found += [who + note for note in filter(is_warning, result.record("notes", label))][:_MOST_WARNINGS]
    return found


def convergence(result: Result) -> str:
    counts = result.summary["status"].value_counts()
    if len(counts) == 1:
        who = "The fit" if len(result.variants) == 1 else f"All {counts.sum():,} variants"
        return f"{who} {counts.index[0]}."
    meanings = {"ruled out": "ruled out, and so given only rough numbers"}
    parts = [f"{count:,} {meanings.get(status, status)}" for status, count in counts.sort_index().items()]
    return f"Of {counts.sum():,} variants: {'; '.join(parts)}."
