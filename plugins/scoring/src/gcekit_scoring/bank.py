"""Integrates each star over its own parameters and birth time, with a bank of tracks that stars share."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from gcekit import Array, ParameterSet, Values
from gcekit.arrays import batch_size, log_sum_exp, sobol_normal, take
from gcekit.threads import chunks, thread_map
from gcekit_scoring import kernel
from gcekit_scoring.base import StarsBase
from gcekit_scoring.births import birth_weights, time_grid

_NOTHING = -1e30
_FEW = 0.01
_OFFSET = 30.0
"""Taken off ln of the bank's weights, which the kernel needs to be negative."""
_GROUP, _MOST_GROUPS, _MOST_RUNS = 2500, 32, 2**16


@dataclass(frozen=True)
class Resolution:
    """The bank's points follow a normal distribution in the space where their prior is a unit normal."""

    tracks: int
    density: float
    """Of the grid of times; about the number of nodes from 1 Gyr on."""
    earliest: float
    mean: list[float]
    root: list[list[float]]


class Bank:
    """`varied` are the parameters that are integrated over. A `point` is one draw of all the others.

    Stars that share tracks share their error, which would add up faster than the posterior narrows. So a
    large catalogue is split into `groups`, each with `size` tracks of its own.
    """

    def __init__(
        self,
        problem: StarsBase,
        varied: ParameterSet,
        resolution: Resolution,
        seed: int,
        rows: slice = slice(None),
    ):
        self.problem, self.resolution, self.rows = problem, resolution, rows
        self.stars, birth = problem.stars.take(rows), problem.birth[rows]
        self.times = time_grid(resolution.earliest, problem.model.end_time, resolution.density)
        dimensions = len(varied.free)
        self.size = resolution.tracks if dimensions else 1
        root = np.reshape(resolution.root, (dimensions, dimensions))
        count = len(self.stars)
        groups = min(count // _GROUP, _MOST_GROUPS, _MOST_RUNS // self.size) if dimensions else 1
        self.groups = chunks(count, -(-count // max(groups, 1)))
        runs = len(self.groups) * self.size
        white = sobol_normal(runs, dimensions, np.random.default_rng([seed, dimensions]))
        self.z = np.array(resolution.mean) + white @ root.T
        self.values = varied.from_normal(self.z)
        log_weights = 0.5 * (white**2 - self.z**2).sum(axis=1) + np.log(np.diag(root)).sum()
        self._weights = np.exp(log_weights)
        self._ageless = np.isnan(birth).astype(np.intp)
        self._log_births = self._births_on(slice(None))
        self._seen = np.isfinite(self.stars.values)
        self._model_names = [name for name in problem.model.parameters if name not in varied]
        self._recent: dict[bytes, tuple[Array, Array]] = {}
        self._first: tuple[Array, Array] | None = None

    def _births_on(self, nodes: slice) -> Array:
        birth = self.problem.birth[self.rows]
        log_births = np.full((len(birth), len(self.times)), _NOTHING, np.float32)
        for part in chunks(len(birth), 4096):
            weights = birth_weights(self.times[nodes], birth[part], self.stars.time_error[part])
            log_births[part, nodes] = _log(weights)
        return log_births

    def sparse(self) -> "Bank":
        """The same tracks, with every second time."""
        other = copy.copy(self)
        other._log_births = self._births_on(slice(None, None, 2))
        return other

    def _run(self, values: Values) -> tuple[Array, Array]:
        """Predictions (draw, time, ratio), and the rate (draw, time) if any star needs it."""
        predicted = self.problem.model.predict(values, self.times).astype(np.float32)
        predicted[np.isnan(predicted)] = kernel.IMPOSSIBLE
        if not self._ageless.any():
            return predicted, np.ones(predicted.shape[:2])
        return predicted, self.problem.model.formation_rate(values, self.times)

    def _runs(self, points: Values) -> Values:
        """All the bank's runs for each point in turn."""
        shared = {name: np.repeat(points[name], len(self.z)) for name in self._model_names}
        return shared | {name: np.tile(own, batch_size(points)) for name, own in self.values.items()}

    def tracks(self, point: Values) -> tuple[Array, Array]:
        """Each group's `tracks` and `log_priors` for the kernel, kept while only the error model changes."""
        key = b"".join(point[name].tobytes() for name in self._model_names)
        if key not in self._recent:
            predicted, rate = self._run(self._runs(point))
            tracks = np.ascontiguousarray(predicted.transpose(1, 2, 0))
            log_priors = self._log_priors(self._steadied(tracks), rate.T)
            self._recent[key] = self._by_group(tracks), self._by_group(log_priors)
            for old in list(self._recent)[: -max(2, 2**23 // tracks.size)]:
                del self._recent[old]
        return self._recent[key]

    def _by_group(self, of_runs: Array) -> Array:
        return np.stack(np.split(of_runs, len(self.groups), axis=-1))

    def _pieces(self, length: int) -> list[tuple[int, slice]]:
        """Rows of stars, each within one group."""
        return [
            (group, slice(rows.start + part.start, rows.start + part.stop))
            for group, rows in enumerate(self.groups)
            for part in chunks(rows.stop - rows.start, length)
        ]

    def _steadied(self, tracks: Array) -> Array:
        """Which runs are possible (time, point).

        A run that crosses that edge would make ln L jump, by more the more stars there are. So while few
        have crossed since the first call, each keeps the side that it had then, and if need be its track.
        """
        possible = _formed(tracks)
        if self._first is not None:
            first_tracks, at_first = self._first
            if ((possible != at_first) @ self._weights).max() < _FEW * self._weights.sum():
                np.copyto(tracks, first_tracks, where=(at_first & ~possible)[:, None])
                return at_first
        self._first = self._first or (tracks, possible)
        return possible

    def _log_priors(self, possible: Array, rate: Array) -> Array:
        """With an age, and without. A star exists, so its prior is that of the runs that can form it."""
        parts = min(kernel.PARTS, self.size)
        weights = (possible * self._weights).reshape(len(possible), len(self.groups) * parts, -1)
        by_rate = weights * rate.reshape(weights.shape)
        formed = np.trapezoid(by_rate.sum(axis=2), self.times, axis=0)[:, None]
        both = [weights / (weights.sum(axis=2, keepdims=True) + 1e-300), by_rate / (formed + 1e-300)]
        return (_log(np.reshape(both, (2, *possible.shape)) / parts) - _OFFSET).astype(np.float32)

    def _measurements(
        self, point: Values, part: slice, floor: float = 0.0
    ) -> tuple[tuple[Array, Array, Array], Array]:
        """The kernel's `values`, `precision` and `limit`, and ln of each star's normalisation."""
        problem, seen, limit = self.problem, self._seen[part], self.stars.upper_limit[part]
        extra = problem.likelihood.model_errors(point, self.stars.ratios) ** 2 + floor**2
        precision = np.where(seen, (self.stars.errors[part] ** 2 + extra) ** -0.5, 0)
        values = np.where(seen, self.stars.values[part] - problem.offsets(point), 0)
        scale = np.log(np.where(seen & ~limit, precision / np.sqrt(2 * np.pi), 1)).sum(axis=1)
        arrays = (np.ascontiguousarray(a, np.float32) for a in (values, precision))
        return (next(arrays), next(arrays), np.ascontiguousarray(limit)), scale + _OFFSET

    def parts(self, point: Values) -> Array:
        """ln of each star's integral over each part of the bank, (star, part)."""
        if self.size == 1:
            return np.repeat(self.shared_track(point).T - np.log(kernel.PARTS), kernel.PARTS, axis=1)
        tracks, log_priors = self.tracks(point)

        def integrate(piece: tuple[int, slice]) -> Array:
            group, part = piece
            measured, scale = self._measurements(point, part)
            priors = log_priors[group], self._ageless[part], self._log_births[part]
            return kernel.integrate(tracks[group], *priors, *measured) + scale[:, None]

        pieces = self._pieces(min(-(-len(self.stars) // 4), 512))
        return _possible(np.concatenate(thread_map(integrate, pieces)))

    def star_terms(self, point: Values) -> Array:
        return log_sum_exp(self.parts(point))

    def each_draw(self, values: Values) -> Array:
        """`star_terms` for a batch (draw, star), on a bank with one group. Nothing is kept or steadied."""

        def integrate(rows: slice) -> list[Array]:
            points, terms = take(values, rows), []
            each = (np.split(part, batch_size(points)) for part in self._run(self._runs(points)))
            for draw, (predicted, rate) in enumerate(zip(*each, strict=True)):
                tracks = np.ascontiguousarray(predicted.transpose(1, 2, 0))
                log_priors = self._log_priors(_formed(tracks), rate.T)
                measured, scale = self._measurements(take(points, slice(draw, draw + 1)), slice(None))
                parts = kernel.integrate(tracks, log_priors, self._ageless, self._log_births, *measured)
                terms.append(parts + scale[:, None])
            return terms

        pieces = thread_map(integrate, chunks(batch_size(values), max(1024 // self.size, 1)))
        return _possible(log_sum_exp(np.concatenate(pieces)))

    def shared_track(self, values: Values) -> Array:
        """ln of each star's integral (draw, star), where nothing is varied: the times are then the points."""
        predicted, rate = self._run(values)
        log_rate = np.log(np.maximum(rate, 1e-300))
        count = len(self.stars)
        own_row, no_births = np.arange(count), np.zeros((count, 1), np.float32)

        def integrate(draw: int) -> Array:
            log_priors = self._log_births + (self._ageless[:, None] * log_rate[draw] - _OFFSET).astype(
                np.float32
            )
            measured, scale = self._measurements(take(values, slice(draw, draw + 1)), slice(None))
            track = np.ascontiguousarray(predicted[draw].T)[None]
            return (
                log_sum_exp(kernel.integrate(track, log_priors[:, None], own_row, no_births, *measured))
                + scale
            )

        return _possible(np.array(thread_map(integrate, range(batch_size(values)))))

    def posteriors(self, point: Values, floor: float = 0.0) -> "Posteriors":
        """`floor` is added in quadrature to every error."""
        tracks, log_priors = self.tracks(point)
        own = np.reshape(list(self.values.values()), (len(self.values), len(self.groups), self.size))

        def weigh(piece: tuple[int, slice]) -> tuple[Array, ...]:
            group, part = piece
            measured, _ = self._measurements(point, part, floor)
            priors = log_priors[group], self._ageless[part], self._log_births[part]
            arguments = (tracks[group], *priors, *measured)
            by_time, by_run, sums = kernel.posterior(*arguments, log_sum_exp(kernel.integrate(*arguments)))
            total = np.maximum(by_time.sum(axis=1, keepdims=True), 1e-30)
            by_time, by_run = by_time / total, by_run / total
            varied = own[:, group].T
            powers = [np.column_stack([by_time @ self.times**n, by_run @ varied**n]) for n in (1, 2)]
            means = np.dstack([sums / total[:, None], np.stack(powers, axis=1)])
            return means, by_run.sum(axis=0), by_time.max(axis=0)

        pieces = self._pieces(min(-(-len(self.stars) // 4), max(2**19 // self.size, 1)))
        means, pooled, highest = zip(*thread_map(weigh, pieces), strict=True)
        by_run = np.zeros((len(self.groups), self.size))
        np.add.at(by_run, [group for group, _ in pieces], pooled)
        mean, square = np.concatenate(means).swapaxes(0, 1)
        shift = np.append(self.problem.offsets(point)[0], np.zeros(1 + len(own)))
        return Posteriors(
            mean + shift, np.maximum(square - mean**2, 0), by_run.ravel(), np.max(highest, axis=0)
        )


@dataclass(frozen=True)
class Posteriors:
    mean: Array
    """(star, quantity): the ratios, the birth time, then the varied parameters."""
    variance: Array
    by_run: Array
    """The weight of each of the bank's runs, summed over the stars."""
    by_time: Array
    """The greatest weight that any star gives each time."""


def _formed(tracks: Array) -> Any:
    """Which runs form stars (time, point)."""
    return (tracks < kernel.IMPOSSIBLE).any(axis=1)


def _possible(terms: Array) -> Array:
    return np.where(terms > -1e7, terms, -np.inf)


def _log(weights: Array) -> Array:
    return np.where(weights > 1e-200, np.log(np.maximum(weights, 1e-200)), _NOTHING)
