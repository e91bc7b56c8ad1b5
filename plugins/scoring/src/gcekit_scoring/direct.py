"""ln L from fresh tracks at every point: slow, but right for a posterior of any shape."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from gcekit import Array, Context, ConvergenceError, Values
from gcekit.arrays import normalised
from gcekit.sampling.mixture import Mixture, moments
from gcekit_scoring.bank import Bank, Resolution
from gcekit_scoring.base import StarsBase
from gcekit_scoring.search import TOLERANCE, Peak

_TESTS = 32
_MOST_PAIRS = 2**18
"""Of a star and a track. With more, a fit would take hours."""
_TOO_HARD = (
    "The posterior is too irregular to interpolate, and the stars are too many or too precise to do without. "
    "Fix some of the shared parameters, or fit fewer elements."
)


def _covering(peaks: Sequence[Peak]) -> Resolution:
    """One resolution for the stars as they are at every peak."""
    each = [peak.resolution for peak in peaks]
    centres = moments(np.array([own.mean for own in each]), np.full(len(each), 1 / len(each)))
    within = np.mean([np.array(own.root) @ np.transpose(own.root) for own in each], axis=0)
    return Resolution(
        max(own.tracks for own in each),
        max(own.density for own in each),
        min(own.earliest for own in each),
        centres.mean.tolist(),
        np.linalg.cholesky(within + centres.covariance).tolist(),
    )


def direct(
    problem: StarsBase, peaks: Sequence[Peak], context: Context
) -> tuple[Callable[[Values], Array], Bank, float]:
    """ln L on the smallest bank that follows a large one across the posterior; that bank; and the error."""
    full, rng = _covering(peaks), context.rng("direct")
    shares = 0.5 / len(peaks) + 0.5 * normalised(np.array([peak.log_evidence for peak in peaks]))
    around = Mixture.blend(*zip(shares, (Mixture.single(peak.gaussian) for peak in peaks), strict=True))
    tests = problem.parameters.from_normal(around.draw(_TESTS, rng))

    def on(resolution: Resolution) -> tuple[Bank, Array]:
        bank = Bank(problem, problem.star_parameters, resolution, context.seed)
        return bank, problem.combine(tests, bank.each_draw(tests))

    most = min(2 * full.tracks, _MOST_PAIRS // len(problem.stars))
    if most < full.tracks:
        raise ConvergenceError(_TOO_HARD)
    context.warn("The posterior is too irregular to interpolate, so this fit may take minutes.")
    _, truth = on(replace(full, tracks=4 * full.tracks))
    rows = truth > np.median(truth) - 4
    for doublings, density in product(range(5, most.bit_length()), (full.density / 2, full.density)):
        bank, found = on(replace(full, tracks=2**doublings, density=density))
        gaps = np.clip(truth[rows] - found[rows], -100, 100)
        if gaps.std() < TOLERANCE * math.sqrt(max(len(problem.parameters.free), 2)):
            break
    else:
        raise ConvergenceError(_TOO_HARD)
    return lambda values: problem.combine(values, bank.each_draw(values)) + gaps.mean(), bank, gaps.std()
