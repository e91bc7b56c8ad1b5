"""DLEIY: likelihood calls against a literal implementation, and whole fits."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from measure import Row, best_of, command, report
from scipy.integrate import solve_ivp
from threadpoolctl import threadpool_limits

import gcekit

CALLS = 512
POINT = {"y_mg_cc": 3.9e-3, "y_fe_cc": 1.2e-3, "y_fe_ia": 5.7e-3, "alpha": -2.1, "t_min": 0.23}
ETA = 17.0


def literal_call(problem: Any, mesh: int = 1000) -> float:
    """ln L as the paper describes it: Runge-Kutta on a fine mesh, and every star against every point."""
    y_mg, y_cc, y_ia, alpha, t_min = POINT.values()
    total = 0.0
    for method in problem.model.methods.values():
        times = np.linspace(0, method.galaxy.histories.times[-1], mesh)
        delays = np.diff(np.clip(times, t_min, 15) ** (alpha + 1)) / (
            15 ** (alpha + 1) - t_min ** (alpha + 1)
        )
        (x, y), (x_error, y_error) = method.stars.values.T[..., None], method.stars.errors.T[..., None]
        density = np.zeros(len(x))
        for track, formed in enumerate(method.galaxy.histories.curves(times)):
            mass, fe_h = np.diff(formed), method.mdf.quantile(track, formed[1:])
            lost = (0.6 + ETA) * 1.29e-3 * 10**fe_h * mass
            iron = np.cumsum(y_cc * mass + y_ia * np.convolve(mass, delays)[: mesh - 1] - lost).clip(1e-12)
            made, drain = y_mg * mass / times[1], np.minimum(lost / iron, 1) / times[1]

            def change(
                time: float, held: Any, made: Any = made, drain: Any = drain, at: Any = times[1:]
            ) -> Any:
                return np.interp(time, at, made) - np.interp(time, at, drain) * held

            magnesium = solve_ivp(change, times[[0, -1]], [0], t_eval=times[1:], atol=1e-9).y[0].clip(1e-15)
            mg_fe = np.log10(magnesium / iron * 1.29e-3 / 7.06e-4)
            density += np.exp(-0.5 * (((x - fe_h) / x_error) ** 2 + ((y - mg_fe) / y_error) ** 2)) @ mass
        density /= len(method.mdf.shares) * 2 * np.pi * (x_error * y_error).ravel()
        total += np.log(0.99 * density + 0.01 * method.sample.outlier).sum()
    return total


def call_seconds(problem: gcekit.Problem) -> float:
    """For one call in a batch of the draws that a sampler starts with."""
    problem.prepare(gcekit.Context())
    assert problem.start is not None
    z = np.random.default_rng(0).multivariate_normal(problem.start.mean, problem.start.covariance, CALLS)
    return best_of(lambda: problem.log_likelihood_at(z)) / CALLS


def mock_seconds(histories: str, galaxies: int, stars: int = 250) -> float:
    """Only the galaxies' shared parameters are free, which keeps the search for the peak short."""
    data = {"use": "mock_galaxies", "stars": stars, "galaxies": {f"g{n}": {} for n in range(galaxies)}}
    model, fixed = {"use": "dleiy", "histories": histories}, {"eta": 40, "f_out": 0.025}
    return call_seconds(
        gcekit.load({"model": model, "data": data, "parameters": fixed}).variant().problem()[1]
    )


def calls(default: dict[str, Any]) -> Iterator[Row]:
    paper = gcekit.load("dwarfs").variant(0).problem()[1]
    seconds = call_seconds(paper)
    literal = "a literal implementation", best_of(lambda: literal_call(paper), 1)
    yield Row("DLEIY ln L, Sculptor and Fornax, the paper's settings", seconds, *literal, target_seconds=6e-4)
    seconds = call_seconds(gcekit.load(default).variant().problem()[1])
    yield Row("DLEIY ln L, Sculptor and Fornax, inferred histories", seconds, *literal)
    for histories in ("per_star", "inferred"):
        one = "one galaxy of 250 stars", mock_seconds(histories, 1)
        yield Row(f"DLEIY ln L, {histories}, eight galaxies", mock_seconds(histories, 8), *one)
        yield Row(
            f"DLEIY ln L, {histories}, one galaxy of 2,500 stars", mock_seconds(histories, 1, 2500), *one
        )


def run(scratch: Path) -> Iterator[Row]:
    written = gcekit.load("dwarfs").document.content
    default = {"model": "dleiy", "data": written["data"], "elements": written["elements"]}
    with threadpool_limits(1, "blas"):
        yield from calls(default)
    (scratch / "default.yaml").write_text(json.dumps(default))
    yield command(
        "`gcekit run dwarfs`: three fits by the paper's method", "run", "dwarfs", cwd=scratch, target=45
    )
    row = command(
        "DLEIY's default fit of Sculptor and Fornax", "run", "default.yaml", cwd=scratch, target=120
    )
    yield row
    seconds = best_of(lambda: gcekit.load(default).run(), 1)
    yield Row("the same from Python, without a report", seconds, "the command", row.seconds)


if __name__ == "__main__":
    report(run)
