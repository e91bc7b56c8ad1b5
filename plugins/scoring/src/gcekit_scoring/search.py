"""Locates the posterior of the shared parameters, and refines the bank until its error is small."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from gcekit import Array, Context, ConvergenceError, Gaussian, Values
from gcekit.arrays import log_sum_exp, sobol_normal
from gcekit.sampling.newton import newton
from gcekit_scoring.bank import Bank, Resolution
from gcekit_scoring.base import StarsBase, name_some
from gcekit_scoring.climbing import climb
from gcekit_scoring.kernel import PARTS

DENSITY = 32
TOLERANCE = 0.07
"""Of a stand-in for ln L across the posterior; it grows as the root of the number of parameters."""
_SCOUTS = 400
"""Stars that find the neighbourhood of the peak."""
_WANTED_SHIFT, _WORST_SHIFT = 0.15, 0.5
"""How far the bank's error may move the posterior, in its standard deviations: the aim, and the limit."""
_DENSEST, _LEVELLING_RUNS = 512, 4096
_ROUGH_MARGIN, _MARGIN = 15.0, 6.0
"""How far below the highest, in ln(evidence), a peak is followed up, and kept."""


@dataclass(frozen=True)
class Peak:
    resolution: Resolution
    gaussian: Gaussian
    log_posterior: float
    """ln L − z² / 2 at the peak."""
    error: float
    """Of ln L, from the bank."""
    shift: float = math.nan
    """Of the posterior, from the bank, in standard deviations."""

    def as_json(self) -> list[Any]:
        shape = [self.gaussian.mean.tolist(), self.gaussian.covariance.tolist()]
        return [asdict(self.resolution), *shape, self.log_posterior, self.error]

    @staticmethod
    def from_json(stored: list[Any]) -> "Peak":
        resolution, mean, covariance, *rest = stored
        shape = Gaussian(np.array(mean), np.reshape(covariance, (len(mean), len(mean))))
        return Peak(Resolution(**resolution), shape, *rest)

    @property
    def log_evidence(self) -> float:
        return self.log_posterior + 0.5 * float(np.linalg.slogdet(self.gaussian.covariance)[1])


def wide_resolution(
    problem: StarsBase, dimensions: int, tracks: int, density: float, width: float
) -> Resolution:
    root = (width * np.eye(dimensions)).tolist()
    return Resolution(tracks, density, problem.model.end_time / 200, [0.0] * dimensions, root)


class Posterior:
    """The exact posterior on one bank. It remembers every evaluation."""

    def __init__(self, bank: Bank) -> None:
        self.bank, self.problem = bank, bank.problem
        self.costly = [p.name for p in self.problem.parameters.free if p.name != "log10_beta"]
        self.evaluated: dict[bytes, tuple[Values, float]] = {}
        """Each point, with its ln L less the part that does not depend on the stars."""
        self._recent: dict[bytes, Array] = {}

    def _parts(self, point: Values) -> Array:
        key = b"".join(point[name].tobytes() for name in self.costly)
        if key not in self._recent:
            self._recent = dict([*self._recent.items(), (key, self.bank.parts(point))][-3:])
            self.evaluated[key] = point, float(self._stars(point, log_sum_exp(self._recent[key])).sum())
        return self._recent[key]

    def _stars(self, point: Values, integrals: Array) -> Array:
        return self.problem.with_outliers(point, integrals[None], self.bank.rows)[0]

    def star_terms(self, point: Values) -> Array:
        return self._stars(point, log_sum_exp(self._parts(point)))

    def terms(self, z: Array) -> Array:
        point = self.problem.parameters.from_normal(z[None])
        rest = self.problem.likelihood.log_hyperprior(point, self.problem.parameters) - 0.5 * z @ z
        return np.append(self.star_terms(point), rest)

    def heights(self, z: Array) -> Array:
        """ln L − z² / 2 at points (point, parameter)."""
        return np.array([self.terms(point).sum() for point in z])

    def deviations(self, z: Array) -> Array:
        """(star, part): how each term changes without one part of the bank, scaled so that their root sum
        of squares is the jackknife's error."""
        point = self.problem.parameters.from_normal(z[None])
        parts = self._parts(point)
        without = [
            log_sum_exp(np.delete(parts, part, axis=1)) + math.log(PARTS / (PARTS - 1))
            for part in range(PARTS)
        ]
        terms = np.column_stack([self._stars(point, integrals) for integrals in without])
        return np.clip(terms - self.star_terms(point)[:, None], -8, 8) * math.sqrt((PARTS - 1) / PARTS)


def on_bank(problem: StarsBase, resolution: Resolution, seed: int, rows: slice = slice(None)) -> Posterior:
    return Posterior(Bank(problem, problem.star_parameters, resolution, seed, rows))


def locate(problem: StarsBase, seed: int) -> list[tuple[Peak, Posterior]]:
    """The peaks that matter, the highest first. A coarse, wide bank and a few stars find them from several
    starts; each is then climbed with all stars, on a bank that is placed where they are."""
    coarse = wide_resolution(problem, len(problem.star_parameters.free), 128, DENSITY / 2, 1.8)
    scouts = on_bank(problem, coarse, seed, slice(None, None, -(-len(problem.stars) // _SCOUTS)))
    sampled = len(scouts.bank.stars) < len(problem.stars)
    everyone = Bank(problem, problem.star_parameters, coarse, seed) if sampled else scouts.bank
    guesses = [climb(scouts.terms, start) for start in _starts(scouts, seed)]
    rough = [Peak(coarse, guess, float(scouts.terms(guess.mean).sum()), 0.0) for guess in guesses]
    found = []
    for guess in (rough[index].gaussian for index in _distinct(rough, _ROUGH_MARGIN)):
        posterior = on_bank(
            problem, _placed(everyone, problem.parameters.from_normal(guess.mean[None])), seed
        )
        _require_possible(posterior, guess.mean)
        peak = _summit(posterior, guess.mean, None if sampled else guess.covariance)
        error = float(np.linalg.norm(posterior.deviations(peak.gaussian.mean).sum(axis=0)))
        found.append((replace(peak, error=error), posterior))
    return [found[index] for index in _distinct([peak for peak, _ in found], _MARGIN)]


def _distinct(peaks: list[Peak], margin: float) -> list[int]:
    """The peaks within a margin of the highest in ln(evidence), each counted once."""
    kept: list[int] = []
    for index in np.argsort([-peak.log_evidence for peak in peaks]):
        peak = peaks[index]
        if kept and peak.log_evidence < peaks[kept[0]].log_evidence - margin - 2 * peak.error:
            continue
        rivals = [peaks[other].gaussian for other in kept]
        gaps = [
            (peak.gaussian.mean - rival.mean, peak.gaussian.covariance + rival.covariance) for rival in rivals
        ]
        if all(gap @ np.linalg.solve(spread, gap) > len(gap) + 6 for gap, spread in gaps):
            kept.append(int(index))
    return kept


def _starts(scouts: Posterior, seed: int) -> list[Array]:
    """The best two of a few points across the model's priors. With an error for each ratio, there can be a
    peak for each set of ratios that the model is made to match, so each ratio is trusted in turn as well."""
    problem = scouts.problem
    errors = [n for n in problem.likelihood.error_parameters(problem.stars.ratios) if n in scouts.costly]
    of_model = np.array([p.name in problem.model.parameters for p in problem.parameters.free], bool)
    spread = sobol_normal(4 * int(of_model.sum()) or 1, len(of_model), np.random.default_rng(seed)) * of_model

    def ranked(sizes: dict[str, float]) -> list[Array]:
        z = np.clip(problem.parameters.to_normal(problem.parameters.complete(sizes))[0], -3, 3)
        return sorted([z, *(z + spread)], key=lambda point: -np.maximum(scouts.terms(point), -1e6).sum())

    starts = ranked(dict.fromkeys(errors, 0.05))[:2]
    _require_possible(scouts, starts[0])
    if errors:
        starts[1] = ranked(dict.fromkeys(errors, 0.5))[0]
    for trusted in errors if len(errors) > 1 else ():
        starts.append(ranked(dict.fromkeys(errors, 0.15) | {trusted: 0.02})[0])
    return [start for start in starts if np.isfinite(scouts.terms(start)).all()]


def _require_possible(posterior: Posterior, z: Array) -> None:
    if (impossible := ~np.isfinite(posterior.terms(z)[:-1])).any():
        raise ConvergenceError(
            f"No run of the model forms {name_some(posterior.bank.stars.names[impossible])} at that time "
            "with a positive mass of each element. Exclude such stars, or set the likelihood's `outliers`."
        )


def _placed(bank: Bank, point: Values) -> Resolution:
    """A resolution that covers the stars' posteriors, and starts no earlier than they need."""
    found = bank.posteriors(point)
    latest_start = int(np.argmax(found.by_time > 1e-4))
    weights = found.by_run / max(found.by_run.sum(), 1e-30)
    mean = weights @ bank.z
    scatter = (bank.z - mean).T @ ((bank.z - mean) * weights[:, None])
    root = np.linalg.cholesky(1.8 * scatter + 0.4 * np.eye(len(mean)))
    earliest = bank.times[latest_start - 2] if latest_start >= 2 else bank.times[0] / 3
    return Resolution(512, DENSITY, float(earliest), mean.tolist(), root.tolist())


def _summit(posterior: Posterior, z: Array, covariance: Array | None) -> Peak:
    shape, top, _ = newton(posterior.heights, climb(posterior.terms, z, covariance), rounds=1)
    return Peak(posterior.bank.resolution, shape, top, 0.0)


def _check(posterior: Posterior, sparse: Posterior, z: Array) -> tuple[Array, Array, float]:
    """The changes of ln L whose norms are its errors from the tracks and from the times; ln(posterior)."""
    terms = posterior.terms(z)
    by_times = np.clip(sparse.terms(z) - terms, -8, 8).sum() / 3  # it falls as the square of the spacing
    return posterior.deviations(z).sum(axis=0), np.array([by_times]), float(terms.sum())


def refine(peak: Peak, posterior: Posterior, context: Context) -> tuple[Peak, Posterior]:
    """Add tracks and times until leaving some out moves neither the posterior nor the evidence much."""
    problem = posterior.problem
    z, steps = peak.gaussian.mean, np.linalg.cholesky(peak.gaussian.covariance).T
    probes = [z, *(z + steps[::-1])]
    first_heights = None
    # An error of 0.001 dex in the tracks would cost more. In a few stars, a large one hides a rough surface.
    wanted_error = min(0.1 * math.sqrt(len(problem.stars)), 1) + 0.004 * len(problem.stars)
    while True:
        resolution = posterior.bank.resolution
        context.progress(
            f"checking a bank of {posterior.bank.size} tracks and {len(posterior.bank.times)} times"
        )
        sparse = Posterior(posterior.bank.sparse())
        by_tracks, by_times, heights = zip(
            *(_check(posterior, sparse, probe) for probe in probes), strict=True
        )
        first_heights = first_heights or heights
        errors = [float(np.linalg.norm(changes[0])) for changes in (by_tracks, by_times)]
        # Per parameter: the change of ln L across a standard deviation is the shift in standard deviations.
        shifts = [
            float(np.linalg.norm(np.subtract(c[1:], [c[0]]).reshape(-1))) / math.sqrt(max(len(z), 1))
            if len(z)
            else 0.0
            for c in (by_tracks, by_times)
        ]
        excess = [max(s / _WANTED_SHIFT, e / wanted_error) for s, e in zip(shifts, errors, strict=True)]
        tracks = min(
            resolution.tracks * (4 if excess[0] > 2 else 2 if excess[0] > 1 else 1),
            problem.likelihood.max_tracks,
        )
        finer = replace(
            resolution, tracks=tracks, density=min(resolution.density * (2 if excess[1] > 1 else 1), _DENSEST)
        )
        if finer == resolution:
            break
        posterior = on_bank(problem, finer, context.seed)
    shift = math.hypot(*shifts)
    if shift > _WORST_SHIFT:
        worst = np.argsort(-np.linalg.norm(posterior.deviations(z), axis=1))[:3]
        raise ConvergenceError(
            f"With {posterior.bank.size:,} tracks, the integral over each star still moves the posterior by "
            f"{shift:.1f} standard deviations, most for {name_some(problem.stars.names[worst])}. "
            "These stars are far from the model for their errors. Use `likelihood: element_error`, or set "
            "the likelihood's `outliers`, or raise its `max_tracks`."
        )
    gains = np.subtract(heights, first_heights)
    tilt = gains[1:] - gains[0]
    if tilt @ tilt < 1:  # the finer bank moved the peak by under a standard deviation
        moved = Gaussian(z + tilt @ steps[::-1], peak.gaussian.covariance)
        peak = Peak(resolution, moved, peak.log_posterior + gains[0], 0.0)
    else:
        peak = _summit(posterior, z, peak.gaussian.covariance)
    return replace(peak, error=math.hypot(*errors), shift=shift), posterior


def level(peak: Peak, posterior: Posterior, seed: int) -> tuple[float, float]:
    """What one evaluation on more tracks adds to ln L at the peak, and the error that is left.

    The bank's error is nearly the same across the posterior, so this corrects the evidence.
    """
    bank, z = posterior.bank, peak.gaussian.mean
    tracks = min(
        _LEVELLING_RUNS // len(bank.groups) // bank.size * bank.size, bank.problem.likelihood.max_tracks
    )
    if not 1 < bank.size < tracks:
        return 0.0, peak.error
    finer = on_bank(bank.problem, replace(bank.resolution, tracks=tracks), seed)
    by_tracks, by_times, height = _check(finer, Posterior(finer.bank.sparse()), z)
    return height - float(posterior.terms(z).sum()), float(np.linalg.norm([*by_tracks, *by_times]))
