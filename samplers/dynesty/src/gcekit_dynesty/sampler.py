"""Nested sampling."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from gcekit import Array, Citation, Context, ConvergenceError, Fit, InputError, Problem, Sampler
from gcekit.arrays import effective_size
from gcekit.sampling.chains import disagreement, possible_points
from gcekit.sampling.importance import importance_around, importance_fit
from gcekit.sampling.journal import Journal, journalled
from gcekit_dynesty.cube import Cube
from gcekit_dynesty.lockstep import Lockstep, same

_ANY_CASE = BeforeValidator(lambda name: str(name).lower())
_CHECKING_DRAWS = 300_000


class Dynesty(Sampler):
    """Static nested sampling, by dynesty.

    The posterior and evidence are dynesty's own. An importance sample that also searches for other modes
    checks both, and the fit is refused if they disagree.
    """

    live_points: int = Field(500, ge=20, le=100_000)
    """The evidence's error falls as the square root of this."""
    bound: Annotated[Literal["single", "multi", "balls", "cubes", "none"], _ANY_CASE] = "multi"
    """The shape that is fitted around the live points."""
    proposal: Annotated[Literal["auto", "unif", "rwalk", "slice", "rslice"], _ANY_CASE] = "auto"
    """How a new live point is found; dynesty calls this `sample`.

    `auto` is `unif` for up to three free parameters, and `rslice` for more, where curves make `unif` slow.
    """
    dlogz: float = Field(0.1, gt=0, le=1)
    """It stops when the live points can add no more than this to ln Z."""
    max_calls: int = Field(20_000_000, ge=1000)
    """It gives up, with a message, after this many likelihood evaluations."""

    def citations(self) -> Sequence[Citation]:
        return [
            Citation("speagle20", "Speagle, J. S.", 2020, "MNRAS", "493", "3132", arxiv="1904.02180"),
            Citation("skilling06", "Skilling, J.", 2006, "Bayesian Analysis", "1", "833"),
        ]

    def check(self, problem: Problem) -> None:
        free = len(problem.parameters.free)
        if self.live_points <= 2 * free:
            raise InputError(f"{free} free parameters need over {2 * free} live points.", ("live_points",))

    def seconds(self, call: float) -> float:
        return 2 + 400 * self.live_points * (call + 3e-5)

    def sample(self, problem: Problem, context: Context) -> Fit:
        rng = context.rng("dynesty")
        if not problem.parameters.free:
            return importance_fit(problem, rng)
        with journalled(problem, context) as journal:
            fit = replace(self._nested(journal, rng, context), problem=problem)
            context.progress("checking by importance sampling")
            try:
                around = importance_around(
                    journal,
                    fit.z,
                    fit.log_weights,
                    rng,
                    max_draws=_CHECKING_DRAWS,
                    search=problem.start is None,
                )
            except ConvergenceError:
                fit.notes.append(
                    "Warning: Importance sampling did not converge, so it could not confirm dynesty's fit."
                )
            else:
                _confirm(fit, around)
                fit.importance = replace(around, problem=problem)
        fit.diagnostics["likelihood_calls"] = journal.calls
        return fit

    def _nested(self, journal: Journal, rng: np.random.Generator, context: Context) -> Fit:
        import dynesty

        cube, dimensions = Cube(journal), len(journal.parameters.free)
        proposal = self.proposal if self.proposal != "auto" else "unif" if dimensions <= 3 else "rslice"

        def log_likelihood(points: Array) -> Array:
            if journal.calls > self.max_calls:
                raise ConvergenceError(
                    f"Nested sampling did not converge in {self.max_calls:,} likelihood evaluations. "
                    "Raise the sampler's `max_calls`, or try another `proposal`."
                )
            return cube.log_likelihood(points)

        # Starting only where the data are possible spares dynesty a plateau.
        live, values, tries = possible_points(
            log_likelihood, lambda size: rng.random((size, dimensions)), self.live_points
        )
        with warnings.catch_warnings(action="ignore"):  # advice on efficiency, in dynesty's own terms
            nested = dynesty.NestedSampler(
                Lockstep.ask,
                same,
                dimensions,
                nlive=self.live_points,
                bound=self.bound,
                sample=proposal,
                rstate=rng,
                live_points=[live, live.copy(), values],
                pool=Lockstep(log_likelihood),
                queue_size=self.live_points // 5,
                use_pool={"update_bound": False},
                update_interval=4.0 if proposal == "unif" else None,  # bounds are slow to fit
            )
            nested.ncall = self.live_points  # it divides by this, and counts none for given live points
            for count, step in enumerate(nested.sample(dlogz=self.dlogz, save_bounds=False)):
                if count % 200 == 0:
                    context.progress(f"dlogz {step.delta_logz:.3g}, of the {self.dlogz:g} wanted")
            nested.add_final_live(print_progress=False)
        results, possible = nested.results, self.live_points / tries
        z, log_ratio = cube.to_normal(results.samples_u)
        # Skilling's error, sqrt(information / live points), and the binomial one of the possible share.
        weights = results.importance_weights()
        information = max(weights @ results.logl - results.logz[-1], 0)
        return Fit(
            journal,
            z,
            results.logwt,
            results.logl - log_ratio,
            log_evidence=float(results.logz[-1]) + math.log(possible),
            log_evidence_error=math.sqrt((information + 1 - possible) / self.live_points),
            diagnostics={"effective_samples": effective_size(results.logwt), "iterations": results.niter},
        )


def _confirm(fit: Fit, around: Fit) -> None:
    fault = disagreement(fit.problem, fit.z, fit.log_weights, fit.diagnostics["effective_samples"], around)
    gap = fit.log_evidence - around.log_evidence
    if abs(gap) > 0.01 + 4.5 * math.hypot(fit.log_evidence_error, around.log_evidence_error):
        fault = f"its ln Z is off by {gap:+.2f}, with a stated error of {fit.log_evidence_error:.2f}"
    if fault:
        raise ConvergenceError(
            f"Nested sampling disagrees with an importance sample, as when it misjudges a mode: {fault}. "
            "Raise the sampler's `live_points`, or use `sampler: importance`."
        )
