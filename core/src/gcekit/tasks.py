"""The work on one variant. A task is plain data, so that any process or machine can do it."""

import json
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from gcekit.arrays import quantiles, resample
from gcekit.errors import GcekitError
from gcekit.fit import Context, Fit
from gcekit.problem import Screening
from gcekit.variant import Variant

STORED_DRAWS = 4000
Out = TypeVar("Out")


@dataclass(frozen=True)
class Task:
    index: int
    label: str
    settings: dict[str, Any]
    context: Context
    variant: Variant | None = field(default=None, repr=False)
    """Saves reading the data again, where the task stays in this process."""

    def build(self) -> Variant:
        return self.variant or Variant(self.settings, self.label)


@dataclass(frozen=True)
class Failure:
    message: str
    trace: str = ""
    """Empty where the message explains it all."""


def _guarded(work: Callable[[], Out]) -> Out | Failure:
    """One variant's failure must not stop the others. BLAS stays serial, since we thread above it."""
    try:
        with threadpool_limits(1, "blas"):
            return work()
    except GcekitError as error:
        return Failure(str(error))
    except OSError:
        raise
    except Exception as error:
        return Failure(f"{type(error).__name__}: {error}", traceback.format_exc())


def screen(task: Task) -> Screening | Failure:
    def work() -> Screening:
        variant = task.build()
        return variant.sampler.screen(variant.problem()[1], task.context)

    return _guarded(work)


def fit(task: Task) -> xr.DataTree | Failure:
    return _guarded(lambda: _fit(task.build(), task.context))


def _fit(variant: Variant, context: Context) -> xr.DataTree:
    started = time.perf_counter()
    model, problem = variant.problem()
    findings = problem.check()
    for finding in findings:
        context.warn(finding)
    if variant.sampler.uses_likelihood:
        problem.prepare(context)
    fitted = variant.sampler.sample(problem, context)

    summary = dict(zip(("log10_evidence", "log10_evidence_err"), fitted.log10_evidence, strict=True))
    groups = {"observed_data": variant.data.to_dataset(), **fitted.groups}
    for scorer in variant.spec.scores or ():
        context.progress(f"scoring {scorer.use}")
        scores = scorer.score(fitted, context)
        groups |= scores.groups
        for name, (value, uncertainty) in scores.values.items():
            summary |= {f"log10_{name}": float(value), f"log10_{name}_err": float(uncertainty)}
    percentiles, posterior = _posterior(fitted, context)
    groups |= posterior | problem.describe(fitted, context) | model.groups()

    tree = xr.DataTree.from_dict(groups)
    tree.attrs = {
        "variant": variant.label,
        "status": "ruled out" if context.ruled_out else "converged",
        "summary": json.dumps(summary | percentiles),
        "diagnostics": json.dumps({name: float(value) for name, value in fitted.diagnostics.items()}),
        "notes": json.dumps(list(dict.fromkeys(fitted.notes + findings))),
        "seconds": time.perf_counter() - started,
    }
    return tree


def _posterior(fitted: Fit, context: Context) -> tuple[dict[str, float], dict[str, xr.Dataset]]:
    """Percentiles from the weighted draws, and equally weighted draws in ArviZ's layout."""
    parameters = fitted.problem.parameters
    rows = resample(fitted.weights, STORED_DRAWS, context.rng("stored draws"))
    percentiles, variables = {}, {}
    for name, draws in (fitted.problem.derived(fitted.values) | fitted.values).items():
        for level, value in zip(
            (16, 50, 84), quantiles(draws, fitted.weights, [0.16, 0.5, 0.84]), strict=True
        ):
            percentiles[f"{name}_p{level}"] = float(value)
        about = parameters.get(name)
        if about is None or about.value is None:
            attributes = {
                "name": name,
                "label": about.label if about else "",
                "units": about.unit if about else "",
            }
            variables[name.replace("/", "_over_")] = (("chain", "draw"), draws[None, rows], attributes)
    coords = {"chain": [0], "draw": np.arange(STORED_DRAWS)}
    stats = {"log_likelihood_total": (("chain", "draw"), fitted.log_likelihood[None, rows])}
    return percentiles, {
        "posterior": xr.Dataset(variables, coords),
        "sample_stats": xr.Dataset(stats, coords),
    }
