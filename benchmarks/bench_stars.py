"""Whole fits of mock catalogues with eight ratios, by their size and likelihood."""

import json
from collections.abc import Iterator
from pathlib import Path

from measure import Row, best_of, command, report

CASES = [
    (5, "beta_error", None),
    (1000, "beta_error", 20),
    (200, "element_error", None),
    (1000, "gaussian", None),
    (10_000, "gaussian", None),
    (100_000, "gaussian", 300),
]
FREED = {"snia.min_delay": (0.1, {"min": 0.03, "max": 1}), "ccsn.max_mass": (27, {"min": 20, "max": 60})}
"""The true value and the prior."""


def mock(scratch: Path, experiment: dict, stars: int) -> Row:
    (scratch / "truth.yaml").write_text(json.dumps(experiment))
    words = ("mock", "truth.yaml", "--stars", stars, "--out", "stars.csv", "--overwrite")
    return command(f"`mock`, {stars:,} stars", *words, cwd=scratch)


def fit(scratch: Path, what: str, experiment: dict, target: float | None = None) -> Row:
    (scratch / "fit.yaml").write_text(json.dumps(experiment | {"data": {"file": "stars.csv"}}))
    return command(what, "run", "fit.yaml", "--overwrite", cwd=scratch, target=target)


def run(scratch: Path) -> Iterator[Row]:
    import gcekit

    base = {"model": "chempy", "elements": ["He", "C", "N", "O", "Ne", "Mg", "Si", "Fe"]}
    for stars, likelihood, target in CASES:
        drawn = mock(scratch, base | {"parameters": {"alpha_imf": -2.45, "log10_n_ia": -2.9}}, stars)
        if stars == 100_000:
            yield drawn
        row = fit(scratch, f"{stars:,} stars, `{likelihood}`", base | {"likelihood": likelihood}, target)
        yield row
        if stars == 1000:
            seconds = best_of(lambda: gcekit.load(scratch / "fit.yaml").run(), 1)
            yield Row("the same from Python, without a report", seconds, "the command", row.seconds)
    base = {"model": "chempy", "elements": ["C", "O", "Mg", "Fe"], "likelihood": "gaussian"}
    for setting, (truth, prior) in FREED.items():
        mock(scratch, base | {"parameters": {f"model.channels.{setting}": truth}}, 50)
        freed = base | {"parameters": {f"model.channels.{setting}": prior}}
        yield fit(scratch, f"50 stars with four ratios, `{setting}` freed", freed)


if __name__ == "__main__":
    report(run)
