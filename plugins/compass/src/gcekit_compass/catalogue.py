"""Stars as the inference sees them, whatever simulates them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from gcekit import Array, ParameterSet
from gcekit_compass.correction import LogJoint
from gcekit_compass.flow import Flow, log_normal
from gcekit_compass.variables import Query


def listing(names: Sequence[str] | Array, most: int = 10) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


class Catalogue(ABC):
    """`z` is one point of the shared `parameters`. `points` are (row, draw, the network's parameters).

    The shared parameters that the network knows are `z[modelled]`, which are its `columns`. The others
    belong to the error model.
    """

    def __init__(self, flow: Flow, names: Array, parameters: ParameterSet) -> None:
        self.flow, self.names, self.parameters = flow, names, parameters
        known = list(flow.layout.priors)
        self.modelled = np.flatnonzero([p.name in known for p in parameters.free])
        self.columns = np.array([known.index(p.name) for p in parameters.free if p.name in known], dtype=int)

    @abstractmethod
    def query(self, z: Array) -> Query:
        """The stars under the error model at z, with all their unknown parameters as the targets."""

    @abstractmethod
    def predict(self, points: Array) -> Array:
        """The simulator's data (draw, datum) for points (draw, parameter); NaN for an impossible run."""

    @abstractmethod
    def log_likelihood(self, z: Array, predicted: Array, rows: Array) -> Array:
        """ln p(data | prediction) as (row, draw), for finite predictions (row, draw, datum)."""

    def log_prior_ratio(self, query: Query, rows: Array, points: Array) -> Array:
        """ln(the star's prior / the training prior), as (row, draw)."""
        return np.zeros(points.shape[:2])

    def log_evidence_offset(self, query: Query, rows: Array) -> Array:
        """ln(evidence / the network's density of the data) for the stars `rows`, which `query` holds."""
        return np.log(self.flow.layout.possible)[query.model]

    def combine(self, z: Array, star_terms: Array) -> Array:
        """ln L (draw) from points (draw, parameter) and the stars' terms (draw, star)."""
        return star_terms.sum(axis=1)

    def influence(self, z: Array, star_terms: Array) -> Array:
        """How much of a rise in each star's term would reach ln L."""
        return np.ones(len(star_terms))

    def without_outliers(self) -> "Catalogue":
        """Itself, unless its likelihood lets stars be outliers."""
        return self

    def simulate(self, points: Array) -> Array:
        predicted = self.predict(points.reshape(-1, points.shape[-1]))
        return predicted.reshape(*points.shape[:-1], -1)

    def log_likelihood_or_impossible(self, z: Array, predicted: Array, rows: Array) -> Array:
        possible = np.isfinite(predicted.sum(axis=-1))
        found = self.log_likelihood(z, np.where(possible[..., None], predicted, 0), rows)
        return np.where(possible, found, -np.inf)

    def log_prior(self, query: Query, rows: Array, points: Array) -> Array:
        """Of the targets, where `query` holds the whole catalogue."""
        target = query.target[rows, self.flow.layout.parameter_columns]
        return log_normal(points, target) + self.log_prior_ratio(query, rows, points)

    def log_joint(self, z: Array, query: Query, stars: slice) -> LogJoint:
        """For `weigh` on these stars of the query."""

        def function(rows: Array, points: Array) -> Array:
            rows = rows + stars.start
            fit = self.log_likelihood_or_impossible(z, self.simulate(points), rows)
            return fit + self.log_prior(query, rows, points)

        return function

    def beyond_training(self, query: Query, weighted: bool) -> list[str]:
        """Sentences that name the stars on which the network was not trained."""
        names, notes = np.array(self.flow.layout.names), []
        form = "{} The importance weights allow for that."
        form = form if weighted else "Warning: {} Their results are unreliable."
        kinds = ("values beyond every simulation", "errors outside the training range")
        for kind, outside in zip(kinds, self.flow.layout.outside(query), strict=True):
            if outside.any():
                what, who = listing(names[outside.any(axis=0)]), self.names[outside.any(axis=1)]
                notes.append(form.format(f"Stars with {kind} (in {what}): {listing(who)}."))
        return notes
