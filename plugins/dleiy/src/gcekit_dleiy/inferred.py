"""Star formation and gas histories that are fitted with the yields, and integrated out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gcekit import Array
from gcekit.arrays import log_sum_exp, normalised
from gcekit.sampling.mixture import Mixture
from gcekit_dleiy import laplace
from gcekit_dleiy.chemistry import Chemistry, Draws
from gcekit_dleiy.galaxies import Galaxy
from gcekit_dleiy.histories import Histories
from gcekit_dleiy.mean_history import mean_history
from gcekit_dleiy.method import Method, Tracks
from gcekit_dleiy.model import Residence

_GAS_WAVES, _TREND_WIDTH = 3, 0.05
_SCOUTS, _MOST_PEAKS, _LEAST_SHARE = 10, 3, 0.03
_RATE_RANGE = 5.0
"""The e-foldings of the star formation rate, to either side, that the residence time follows."""
_TAIL = 2e-4
"""The share of the mass at each end of a history that is not resolved."""


def cell_edges(mean: Histories, cells: int) -> Array:
    """Times that divide the mean history evenly in a blend of mass, its tails' logarithms and time."""
    times = mean.fine_times()
    formed = mean.curves(times)[0]
    span = np.log1p(1 / _TAIL)
    early, late = np.log1p(formed / _TAIL) / span, 1 - np.log1p((1 - formed) / _TAIL) / span
    progress = 0.35 * formed + 0.3 * early + 0.15 * late + 0.2 * np.sqrt(times / times[-1])
    return np.interp(np.linspace(0, 1, cells + 1), progress, times)


def history_modes(formed: Array, count: int) -> Array:
    """The changes (mode, cell) of ln of the mass in each cell that mimic the draws.

    The draws `formed` (draw, edge) are expanded in the `count` longest waves in the mass formed, whose
    amplitudes keep the draws' covariance. Finer detail moves few stars, and would make the fit rugged.
    """
    mean = formed.mean(axis=0)
    waves = np.sqrt(2) * np.cos(np.pi * np.arange(1, count + 1)[:, None] * (mean[1:] + mean[:-1]) / 2)
    amplitudes = np.diff(formed - mean) @ waves.T
    variances, axes = np.linalg.eigh(amplitudes.T @ amplitudes / len(formed))
    kept = variances > 1e-12
    relative = (axes[:, kept] * np.sqrt(variances[kept])).T @ waves
    variance = np.diff(mean) @ (relative**2).sum(axis=0) + 1e-12
    return relative * np.sqrt(np.log1p(variance) / variance)


def residence_modes(mass: Array, duration: Array, prior: Residence) -> tuple[Array, Array]:
    """ln of the residence time in each cell at the prior's centre, and its changes (mode, cell).

    The gas follows only the trend of the star formation rate. If it followed every ripple, noise in the
    history would dilute and enrich it, and leave false features in the metallicity distribution.
    """
    log_rate, progress = np.log(mass / duration), (np.arange(len(mass)) + 0.5) / len(mass)
    nearness = np.exp(-0.25 * (np.subtract.outer(progress, progress) / _TREND_WIDTH) ** 2)
    trend = np.array(
        [np.polyfit(progress - at, log_rate, 1, w=w)[1] for at, w in zip(progress, nearness, strict=True)]
    )
    lull = np.clip(mass @ trend - trend, -_RATE_RANGE, _RATE_RANGE)
    orders = np.arange(1, _GAS_WAVES + 1)[:, None]
    waves = np.cos(np.pi * orders * progress) / orders
    modes = np.vstack([np.full(len(mass), prior.sd), prior.power_sd * lull, prior.drift * waves])
    return np.log(prior.median) + prior.power * lull + trend - log_rate, modes


@dataclass(frozen=True)
class Peaks:
    """The posterior of the modes as normal distributions. Arrays begin with (draw, peak)."""

    log_mass: Array
    modes: Array
    curvatures: Array

    @property
    def shares(self) -> Array:
        return normalised(self.log_mass.T).T

    def mixture(self, draw: int) -> Mixture:
        roots = np.linalg.cholesky(np.linalg.inv(self.curvatures[draw]))
        return Mixture(np.maximum(self.shares[draw], 1e-300), self.modes[draw], roots)


class Inferred(Method):
    def __init__(self, galaxy: Galaxy, chemistry: Chemistry) -> None:
        super().__init__(galaxy, chemistry, needs_ratio=False)

    @cached_property
    def _mean(self) -> Histories:
        return mean_history(self.galaxy.histories)

    @cached_property
    def edges(self) -> Array:
        """Cells lie about one error apart where the track moves fastest."""
        errors = self.stars.errors[np.isfinite(self.stars.values)]
        cells = self.model.cells or int(np.clip(6.4 / np.quantile(errors, 0.1), 64, 400))
        return cell_edges(self._mean, cells)

    @cached_property
    def cells(self) -> laplace.Cells:
        edges, delays = self.edges, self.chemistry.delays
        mass = np.maximum(np.diff(self._mean.curves(edges)[0]), 1e-10)
        mass_modes = history_modes(self.galaxy.histories.curves(edges), self.model.history_modes)
        log_residence, gas_modes = residence_modes(mass, np.diff(edges), self.model.residence)
        lags = np.maximum(edges[:, None] - edges, 0)
        lag_bin = np.searchsorted(delays, lags, side="right") - 1
        selection = self.galaxy.selection
        # Whether a star's other ratios were measured does not matter here, as all stars enter.
        nodes = selection.fe_h if selection and selection.applies_to == "stars" else ()
        return laplace.Cells(
            np.diff(edges),
            np.log(mass),
            log_residence,
            np.ascontiguousarray(mass_modes),
            np.vstack([-mass_modes, gas_modes]),  # the gas mass stays as it is when the history changes
            delays,
            lag_bin.astype(np.uint32),
            lags - delays[lag_bin],
            np.log10(self.chemistry.solar),
            np.array(nodes, dtype=float),
            np.log(selection.chance if selection and nodes else ()),
            *map(float, self.gas_anchor),
        )

    @property
    def dimensions(self) -> int:
        return len(self.cells.gas_modes)

    def prepare(self) -> None:
        _ = self.cells, self.sample

    @cached_property
    def _starts(self) -> Array:
        """Until `expect` knows better: a typical, a short and a long residence time."""
        return np.outer([0, -1, 1], np.eye(self.dimensions)[len(self.cells.mass_modes)])

    def expect(self, draws: Draws) -> None:
        """Later searches start from the peaks that matter for this draw."""
        starts = np.random.default_rng(0).normal(0, 0.7, (_SCOUTS, self.dimensions))
        peaks = self.peaks(draws, np.vstack([np.zeros(self.dimensions), self._starts, starts]))
        order = np.argsort(-peaks.log_mass[0])[:_MOST_PEAKS]
        self._starts = peaks.modes[0, order[peaks.shares[0, order] > _LEAST_SHARE]]

    def survey(self, draws: Draws) -> None:
        """Also start from peaks that matter only in a part of the posterior."""
        scouts = self.peaks(draws, np.random.default_rng(1).normal(0, 0.7, (_SCOUTS // 2, self.dimensions)))
        known, highest = self.log_likelihood(draws), scouts.log_mass.argmax(axis=1)
        lead = scouts.log_mass.max(axis=1) - known
        leaders = [index for index in np.argsort(-lead)[: _SCOUTS // 2] if lead[index] > 1]
        for start in scouts.modes[leaders, highest[leaders]]:
            if len(self._starts) < _MOST_PEAKS:
                with_it = np.maximum(known, self.peaks(draws, start[None]).log_mass[:, 0])
                if np.mean(with_it > known + 1) > _LEAST_SHARE:
                    self._starts, known = np.vstack([self._starts, start]), with_it

    def peaks(self, draws: Draws, starts: Array | None = None) -> Peaks:
        physics = self.cells, self.sample, draws.yields, draws.happened, draws.kappa, draws.outliers
        log_mass, modes, curvatures = laplace.find_peaks(*physics, self._starts if starts is None else starts)
        # Searches that end on one peak must count once, so each keeps only what no higher one overlaps.
        apart = modes[:, :, None] - modes[:, None]
        distinct = -np.expm1(-np.einsum("dijm,djmn,dijn->dij", apart, curvatures, apart) / 8)
        rank = np.argsort(np.argsort(-log_mass))
        own = np.prod(distinct, axis=2, where=rank[:, None] < rank[:, :, None])
        return Peaks(log_mass + np.log(np.maximum(own, 1e-300)), modes, curvatures)

    def log_likelihood(self, draws: Draws) -> Array:
        return log_sum_exp(self.peaks(draws).log_mass)

    def log_posterior(self, draws: Draws, index: int, modes: Array) -> Array:
        """ln L − modes² / 2 for one draw, at amplitudes (point, mode)."""
        transfer = laplace.transfer_matrices(self.cells, draws.happened[index])
        physics = draws.yields[index], draws.kappa[index], draws.outliers[index]
        return np.array(
            [laplace.log_posterior(self.cells, self.sample, transfer, *physics, m)[0] for m in modes]
        )

    def laplace_errors(self, draws: Draws, points: int, rng: np.random.Generator) -> Array:
        """For each draw, ln L by importance sampling of the modes, less that by Laplace's method."""
        peaks, errors = self.peaks(draws), np.empty(len(draws))
        for index in range(len(draws)):
            proposal = peaks.mixture(index).widened(1.1)
            modes = proposal.draw(points, rng)
            terms = self.log_posterior(draws, index, modes) - proposal.log_density(modes)
            errors[index] = log_sum_exp(terms) - np.log(points) - self.dimensions / 2 * np.log(2 * np.pi)
        return errors - log_sum_exp(peaks.log_mass)

    def error(self, draws: Draws) -> float:
        return abs(float(self.laplace_errors(draws, 1024, np.random.default_rng(0))[0]))

    def tracks(self, draws: Draws, rng: np.random.Generator | None = None) -> list[Tracks]:
        peaks, found = self.peaks(draws), []
        for index, highest in enumerate(peaks.log_mass.argmax(axis=1)):
            modes = peaks.modes[index, highest] if rng is None else peaks.mixture(index).draw(1, rng)[0]
            found.append(self.track(draws, index, modes))
        return found

    def track(self, draws: Draws, index: int, modes: Array) -> Tracks:
        cells, kappa = self.cells, draws.kappa[index]
        transfer = laplace.transfer_matrices(cells, draws.happened[index])
        mass, residence, weight, track, _ = laplace.evolve(cells, transfer, draws.yields[index], kappa, modes)
        mass = mass / mass.sum()
        time, formed = self.edges[1:] - cells.duration / 2, np.cumsum(mass) - mass / 2
        gas = kappa * residence * mass / cells.duration
        return Tracks(time[None], formed[None], track[None], weight[None], gas[None], np.ones(1))
