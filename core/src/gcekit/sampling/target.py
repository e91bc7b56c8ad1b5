"""A problem made of a plain function."""

from collections.abc import Callable
from dataclasses import dataclass

from gcekit.arrays import Array, Values
from gcekit.parameters import ParameterSet
from gcekit.problem import Gaussian, Problem

LogLikelihood = Callable[[Array], Array]
"""Points (draw, free parameter) → ln L."""


@dataclass(eq=False)
class Target(Problem):
    parameters: ParameterSet
    function: LogLikelihood
    start: Gaussian | None = None

    def log_likelihood(self, values: Values) -> Array:
        return self.function(self.parameters.to_normal(values))

    def log_likelihood_at(self, z: Array) -> Array:
        return self.function(z)
