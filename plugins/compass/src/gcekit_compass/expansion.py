"""The corrected likelihood of a catalogue near one point of its shared parameters."""

import numpy as np

from gcekit import Array, ConvergenceError, Gaussian
from gcekit.sampling.newton import monomials, stencil, to_coefficients
from gcekit.threads import chunks, thread_map
from gcekit_compass import smooth
from gcekit_compass.catalogue import Catalogue, listing
from gcekit_compass.correction import log_mean, weigh

PIECE = 65536
"""Draws that are handled at a time."""
_REACH = 1.5
"""How many posterior widths the nodes of the expansion lie from its centre."""
_BENT = 6.0
"""Beyond this many nodes' distances the second order levels off, or it would magnify the model's rounding."""


class Expansion:
    """Each star's weighted draws at one point of the shared parameters, and its likelihood near that point.

    The draws stay fixed. Their predictions are quadratic in the shared parameters, through simulations on
    a stencil, so that the likelihood is smooth and needs no more of them.
    """

    def __init__(
        self, catalogue: Catalogue, about: Gaussian, size: int, steps: int, rng: np.random.Generator
    ):
        self.catalogue, own = catalogue, catalogue.modelled
        self.centre = about.mean[own]
        self.root = _REACH * np.linalg.cholesky(about.covariance[np.ix_(own, own)])
        self.query = query = catalogue.query(about.mean).knowing(catalogue.columns, self.centre)
        nodes = self.centre + stencil(len(own)) @ self.root.T
        self.pieces = chunks(len(query), max(PIECE // size, 1))
        self.points = np.empty((len(query), size, catalogue.flow.layout.parameter_columns.stop), np.float32)
        self.log_proposal, self.log_ratio = np.empty((2, len(query), size))
        self.mending = np.zeros(len(nodes))
        self.coefficients = []
        for stars in self.pieces:
            log_joint = catalogue.log_joint(about.mean, query, stars)
            drawn = weigh(catalogue.flow, query.take(stars), log_joint, size, rng, steps)
            self.points[stars], self.log_proposal[stars] = drawn.points, drawn.log_proposal
            rows = np.arange(stars.start, stars.stop)
            self.log_ratio[stars] = catalogue.log_prior(query, rows, drawn.points) - drawn.log_proposal
            self.coefficients.append(self._expand(stars, nodes))

    def _simulated(self, stars: slice, shared: Array) -> Array:
        points = np.repeat(self.points[None, stars].astype(float), len(shared), axis=0)
        points[..., self.catalogue.columns] = shared[:, None, None]
        return self.catalogue.simulate(points)

    def _expand(self, stars: slice, nodes: Array) -> Array:
        """A draw that is impossible at only some nodes changes there as the star's other draws do."""
        predicted = self._simulated(stars, nodes)
        self.log_ratio[stars][~np.isfinite(predicted[0]).all(axis=-1)] = -np.inf
        changes = predicted - predicted[0]
        if not (known := np.isfinite(changes)).all():
            usual = np.where(known, changes, 0).sum(axis=2) / np.maximum(known.sum(axis=2), 1)
            changes = np.where(known, changes, usual[:, :, None])
        coefficients = np.tensordot(to_coefficients(nodes.shape[1]), changes, 1)
        coefficients[0] = np.where(known[0], predicted[0], 0)
        return coefficients.astype(np.float32)

    def _terms(self, z: Array) -> Array:
        offset = np.linalg.solve(self.root, (z[:, self.catalogue.modelled] - self.centre).T).T
        terms = monomials(offset)
        terms[:, 1 + len(self.centre) :] /= np.hypot(1, np.square(offset).sum(axis=1) / _BENT**2)[:, None]
        return terms

    def log_weights(self, z: Array) -> Array:
        """(star, draw) at one point."""
        terms = self._terms(z[None])[0].astype(np.float32)
        parts = [
            self.catalogue.log_likelihood(z, np.tensordot(terms, part, 1), np.arange(stars.start, stars.stop))
            for stars, part in zip(self.pieces, self.coefficients, strict=True)
        ]
        return np.concatenate(parts) + self.log_ratio

    def log_likelihood(self, z: Array) -> Array:
        star_terms = thread_map(lambda point: log_mean(self.log_weights(point)), z)
        return self.catalogue.combine(z, np.array(star_terms)) + self._terms(z) @ self.mending

    def _simulated_terms(self, z: Array) -> Array:
        """The stars' terms at one point, from the simulator in place of the expansion.

        A prior that depends on the point is itself a noisy estimate, so it follows only large moves.
        """
        catalogue, shared = self.catalogue, z[self.catalogue.modelled]
        query = self.query.knowing(catalogue.columns, self.centre + (shared - self.centre).round(1))
        parts = []
        for stars in self.pieces:
            rows, predicted = np.arange(stars.start, stars.stop), self._simulated(stars, shared[None])[0]
            log_ratio = catalogue.log_prior(query, rows, self.points[stars]) - self.log_proposal[stars]
            parts.append(log_mean(catalogue.log_likelihood_or_impossible(z, predicted, rows) + log_ratio))
        return np.concatenate(parts)

    def gaps(self, z: Array) -> Array:
        """ln L from the simulator, less that from the expansion."""
        simulated = self.catalogue.combine(z, np.array([self._simulated_terms(point) for point in z]))
        return np.maximum(simulated - self.log_likelihood(z), -1e3)

    def mend(self, z: Array, gaps: Array) -> None:
        """Add a quadratic through the gaps at these points to ln L."""
        self.mending += np.linalg.lstsq(self._terms(z), gaps)[0]

    def peak(self, start: Gaussian) -> Gaussian:
        if not np.isfinite(self.log_likelihood(start.mean[None])[0]):
            lost = self.catalogue.names[~np.isfinite(log_mean(self.log_weights(start.mean)))]
            raise ConvergenceError(f"No simulation that was tried can form these stars: {listing(lost)}.")
        return smooth.laplace(self.log_likelihood, start)
