"""The paper's method against the reference posteriors, for several seeds of the metallicity draws.

    python studies/dleiy_reference.py

Each case is fitted with the first seed, and its draws are reweighted for the others. It prints a table of
ln Z less the reference's and, in brackets, the largest distance between medians in standard deviations.
"""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

import gcekit
from gcekit.arrays import log_sum_exp, normalised, quantiles, resample
from gcekit.sampling.importance import importance_fit

FOLDER = Path(__file__).parents[1] / "tests" / "dleiy" / "reference"
SEEDS, DRAWS = range(3), 500


def make_problem(case: dict[str, Any], columns: str, seed: int) -> gcekit.Problem:
    members = {
        str(index): {
            "stars": {"file": str(FOLDER / galaxy["stars"])},
            "sfh": {"file": str(FOLDER / galaxy["sfh"]), "columns": columns},
        }
        for index, galaxy in enumerate(case["galaxies"])
    }
    experiment = {
        "model": {"use": "dleiy", "histories": "per_star", "ensemble_seed": seed},
        "data": {"use": "galaxies", "members": members},
        "parameters": {name: {"per": "galaxy"} for name in ("alpha", "t_min") if case["scheme"] == "yield"},
    }
    return gcekit.load(experiment).variant().problem()[1]


def largest_offset(
    problem: gcekit.Problem, z: gcekit.Array, weights: gcekit.Array, expected: dict[str, Any]
) -> float:
    values, offsets = problem.parameters.from_normal(z), []
    for name, draws in (problem.derived(values) | values).items():
        name = re.sub(r"\[(\d)\]", r"_\1", re.sub(r"kappa(.*)\[(\d)\]", r"(1+eta_\2-r)\1", name))
        if name in expected:
            _, low, median, high, _ = expected[name]
            offsets.append(abs(quantiles(draws, weights, [0.5])[0] - median) / (high - low) * 2)
    return max(offsets)


def main() -> None:
    print(
        f"| case | histories | {' | '.join(f'seed {seed}' for seed in SEEDS)} |\n{'|---' * (len(SEEDS) + 2)}|"
    )
    rng = np.random.default_rng(0)
    for name, case in json.loads((FOLDER / "truth.json").read_text())["cases"].items():
        for histories, columns in (("sfh_draws", "draw_*"), ("true_sfh", "true")):
            expected, problem, cells = case["posterior"][histories], make_problem(case, columns, SEEDS[0]), []
            problem.prepare(gcekit.Context())
            fit = importance_fit(problem, rng, effective_samples=DRAWS)
            rows = resample(fit.weights, DRAWS, rng)
            for seed in SEEDS:
                change = (
                    make_problem(case, columns, seed).log_likelihood_at(fit.z[rows])
                    - fit.log_likelihood[rows]
                )
                evidence = fit.log_evidence + log_sum_exp(change) - np.log(DRAWS) - expected["ln_z"]
                offset = largest_offset(problem, fit.z[rows], normalised(change), expected["quantiles"])
                cells.append(f"{evidence:+.1f} ({offset:.2f})")
            print(f"| {name} | {histories} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
