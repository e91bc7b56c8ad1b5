"""How often the 95% intervals of DLEIY hold the truth, on mock pairs of galaxies whose truths vary.

    python studies/dleiy_coverage.py FOLDER [CASE ...]

Each fit is added to FOLDER/CASE.jsonl, so the study can be stopped and resumed. It prints a Markdown table,
and draws FOLDER/dleiy_coverage.png.
"""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

import gcekit
from gcekit.arrays import quantiles
from gcekit.sampling.importance import importance_fit
from gcekit_dleiy.bound import BoundDleiy
from gcekit_dleiy.likelihood import GalaxyProblem
from gcekit_dleiy.mock import FIDUCIAL, PAIR

FIRST_SEED = 100
"""Lower seeds served to develop the default method, so they would flatter it."""
LEVELS = (0.025, 0.16, 0.5, 0.84, 0.975)
QUANTITIES = (
    "y_mg_cc/y_fe_cc",
    "y_fe_ia/y_mg_cc",
    "alpha",
    "t_min",
    "kappa/y_mg_cc[sculptor_like]",
    "kappa/y_mg_cc[fornax_like]",
)


@dataclass(frozen=True)
class Case:
    pairs: int
    model: Mapping[str, Any] = field(default_factory=dict)
    harder: bool = False
    """Star formation follows a Schmidt law, and the histories scatter about a measurement, not the truth."""
    mean_history: bool = False
    """The draws of each history are replaced by their mean, which is smooth."""


QUICK = {"cells": 64, "draws": 50}
"""A smaller fixed ensemble than the paper's, for screening."""
CASES = {
    "inferred": Case(40),
    "inferred_harder": Case(40, harder=True),
    "per_star": Case(40, {"histories": "per_star", **QUICK}),
    "per_star_floor": Case(20, {"histories": "per_star", "exhausted_gas": "floor", **QUICK}),
    "mean_history_floor": Case(
        20, {"histories": "per_star", "exhausted_gas": "floor", **QUICK}, mean_history=True
    ),
    "per_galaxy": Case(8, {"histories": "per_galaxy", **QUICK}),
    "per_galaxy_floor": Case(4, {"histories": "per_galaxy", "exhausted_gas": "floor", **QUICK}),
}


def varied_pair(seed: int, harder: bool) -> dict[str, Any]:
    """A data set whose truths are drawn around the fiducial ones, not from the priors of the fit."""
    rng = np.random.default_rng([seed, harder])
    values = {name: FIDUCIAL[name] * rng.lognormal(0, 0.25) for name in ("y_mg_cc", "y_fe_cc", "y_fe_ia")}
    values |= {"alpha": rng.uniform(-2.5, -0.9), "t_min": 0.05 * 7 ** rng.random()}
    galaxies = {}
    for name, infall in PAIR.items():
        varied = {
            key: getattr(infall, key) * rng.lognormal(0, 0.3)
            for key in ("inflow_time", "depletion_time", "eta")
        }
        galaxies[name] = infall.model_dump() | varied | {"schmidt": rng.uniform(1, 1.5) if harder else 1}
    centre = "measurement" if harder else "truth"
    return {
        "use": "mock_galaxies",
        "seed": seed,
        "values": values,
        "galaxies": galaxies,
        "history_centre": centre,
    }


def fit(data: Mapping[str, Any], case: Case) -> dict[str, Any]:
    """The truth and the percentiles of each quantity; nothing if the sampler does not converge."""
    variant = gcekit.load({"model": {"use": "dleiy", **case.model}, "data": data}).variant()
    galaxies = variant.data
    if case.mean_history:
        members = {
            name: replace(
                g, histories=replace(g.histories, formed=g.histories.formed.mean(axis=0, keepdims=True))
            )
            for name, g in galaxies.members.items()
        }
        galaxies = replace(galaxies, members=members)
    problem = GalaxyProblem(BoundDleiy(variant.model, variant.parameters, variant.elements, galaxies))
    problem.prepare(gcekit.Context())
    try:
        found = importance_fit(problem, np.random.default_rng(0), effective_samples=300, max_draws=40_000)
    except gcekit.ConvergenceError:
        return {}
    source = variant.spec.data
    etas = {f"eta[{name}]": infall.eta for name, infall in source.galaxies.items()}
    truth = problem.parameters.complete(FIDUCIAL | source.values | etas)
    truth, draws = (problem.derived(values) | values for values in (truth, found.values))
    return {
        name: {"truth": truth[name][0], "percentiles": quantiles(draws[name], found.weights, LEVELS).tolist()}
        for name in QUANTITIES
    }


def fits(path: Path, data_sets: list[dict[str, Any]], case: Case) -> list[dict[str, Any]]:
    """Those in the file, and the rest, which are added to it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    done = [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
    for data in data_sets[len(done) :]:
        done.append(fit(data, case))
        with path.open("a") as file:
            print(json.dumps(done[-1]), file=file)
    return [found for found in done if found]


def summary(found: list[dict[str, Any]], name: str) -> str:
    """How many 95% intervals hold the truth, and the mean error of the median in standard deviations."""
    truth = np.array([one[name]["truth"] for one in found])
    lowest, low, median, high, highest = np.array([one[name]["percentiles"] for one in found]).T
    held = np.mean((lowest <= truth) & (truth <= highest))
    return f"{held:.0%} ({np.mean((median - truth) / (high - low) * 2):+.1f})"


def plot(cases: Mapping[str, list[dict[str, Any]]], path: Path) -> None:
    """Medians and 68% intervals against the truth."""
    from matplotlib.figure import Figure

    figure = Figure((9, 5.6), layout="constrained")
    for axes, name in zip(figure.subplots(2, 3).ravel(), QUANTITIES, strict=True):
        for (label, found), colour in zip(cases.items(), ("#D55E00", "#0072B2"), strict=True):
            truth = [one[name]["truth"] for one in found]
            _, low, median, high, _ = np.array([one[name]["percentiles"] for one in found]).T
            errors = median - low, high - median
            axes.errorbar(
                truth, median, errors, fmt="o", color=colour, markersize=2.5, linewidth=0.6, label=label
            )
        axes.axline((truth[0], truth[0]), slope=1, color="0.4", linewidth=0.8)
        axes.set_title(name, fontsize=10)
    figure.axes[0].legend()
    figure.supxlabel("truth")
    figure.supylabel("fitted")
    figure.savefig(path, dpi=90)


def main(folder: Path, names: list[str]) -> None:
    print(f"| case | fits | {' | '.join(QUANTITIES)} |\n{'|---' * (len(QUANTITIES) + 2)}|")
    found = {}
    for name in names or CASES:
        case = CASES[name]
        pairs = [varied_pair(FIRST_SEED + index, case.harder) for index in range(case.pairs)]
        found[name] = fits(folder / f"{name}.jsonl", pairs, case)
        cells = [summary(found[name], quantity) for quantity in QUANTITIES]
        print(f"| {name} | {len(found[name])} of {case.pairs} | {' | '.join(cells)} |", flush=True)
    if {"per_star", "inferred"} <= set(found):
        plot({name: found[name] for name in ("per_star", "inferred")}, folder / "dleiy_coverage.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
