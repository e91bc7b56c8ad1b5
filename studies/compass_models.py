"""Bayes factors between 40 models from one network, on the test problem. For docs/compass-results.md.

Each model scales the core-collapse yields of the metals by its own random factors. 69 stars come from the
first. Every star has all parameters to itself, so a Bayes factor is a sum over the stars.
"""

import time
from functools import partial

import compass_problem as problem
import numpy as np

import gcekit
from gcekit.sampling.importance import importance_fit
from gcekit_compass import ScoreModel, simulations

MODELS, STARS, RIVALS, RUNS = 40, 69, 9, 10_000
SCATTER = 0.05
"""Of the factors, in dex."""


def simulator(rng):
    metals = problem.EXPERIMENT["elements"][1:]
    scale = {element: 10 ** rng.normal(0, SCATTER) for element in metals} if rng else {}
    model = problem.EXPERIMENT["model"]
    channels = model["channels"] | {"ccsn": model["channels"]["ccsn"] | {"scale": scale}}
    bound = gcekit.load(problem.EXPERIMENT | {"model": model | {"channels": channels}}).variant().bound
    return partial(problem.simulate, model=bound)


def main():
    started, rng = time.perf_counter(), np.random.default_rng(0)
    simulators = {f"{index:02d}": simulator(rng if index else None) for index in range(MODELS)}
    draws = [problem.PARAMETERS.draw(RUNS, rng) for _ in simulators]
    bank = simulations(
        {name: np.concatenate([values[name] for values in draws]) for name in problem.PRIORS},
        np.concatenate([run(values) for run, values in zip(simulators.values(), draws, strict=True)]),
        problem.PRIORS,
        shared=problem.SHARED,
        often_known=["birth_time"],
        models=np.repeat(list(simulators), RUNS),
    )
    network = ScoreModel.train(bank)
    training, data = time.perf_counter() - started, problem.stars(STARS, seed=4)[1]

    def evidences(draws, correct):
        started = time.perf_counter()
        found = [
            network.posterior(
                data, problem.ERROR, model=name, simulator=run if correct else None, draws=draws
            )
            for name, run in simulators.items()
        ]
        return np.array([each.log_evidence.sum() for each in found]), training + time.perf_counter() - started

    rows = {"network alone": evidences(1, False), "corrected, 64 draws": evidences(64, True)}
    nearest = np.argsort(-rows["corrected, 64 draws"][0])[: 1 + RIVALS]
    exact = np.array(
        [
            sum(
                importance_fit(problem.Star(row, run), rng, effective_samples=1000).log_evidence
                for row in data
            )
            for run in np.array(list(simulators.values()))[nearest]
        ]
    )
    print("Exact ln Bayes factors:", (exact - exact.max()).round(1))
    print("| | time, with training | scatter of ln K | winner |\n|---|---|---|---|")
    for name, (found, seconds) in rows.items():
        winner = "right" if found.argmax() == nearest[exact.argmax()] else "wrong"
        print(f"| {name} | {seconds:.0f} s | {np.std(found[nearest] - exact, ddof=1):.1f} | {winner} |")


if __name__ == "__main__":
    main()
