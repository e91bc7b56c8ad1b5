"""Samplers, their fits, and the scorers of fits."""

import math
import zlib
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import xarray as xr

from gcekit.arrays import Array, normalised, resample
from gcekit.component import Component
from gcekit.problem import Problem, Screening


def silent(message: str) -> None:
    """Report no progress."""


@dataclass(frozen=True)
class Context:
    """What the runner gives to the work on one variant."""

    seed: int = 0
    progress: Callable[[str], None] = silent
    """Tells the user what is going on."""
    checkpoint: Path | None = None
    """A folder of this variant's own, perhaps not yet made, that outlives an interruption."""
    prepared: Any = None
    """This variant's entry from `Sampler.prepare`."""
    screening: Screening | None = None
    ruled_out: bool = False
    """Whether screening put it so far below the best variant that rough numbers will do."""
    warn: Callable[[str], None] = silent
    """Tells the user something that should not wait for the result."""

    def rng(self, purpose: str) -> np.random.Generator:
        """A random stream that depends only on the seed and the purpose."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])


@dataclass(eq=False)
class Fit:
    """Weighted posterior draws. Logarithms are natural."""

    problem: Problem
    z: Array
    """The draws (draw, free parameter), in the space where the prior is a unit normal."""
    log_weights: Array
    log_likelihood: Array
    log_evidence: float
    log_evidence_error: float
    importance: "Fit | None" = None
    """For a chain: the importance sample that gave its evidence, which is safer to reweight."""
    diagnostics: dict[str, float] = field(default_factory=dict)
    """Should hold `effective_samples` and `likelihood_calls`."""
    notes: list[str] = field(default_factory=list)
    """Caveats. One that starts with "Warning: " is shown beside the answer."""
    groups: dict[str, xr.Dataset] = field(default_factory=dict)
    """More that the sampler wants stored with the result."""

    @cached_property
    def values(self) -> dict[str, Array]:
        return self.problem.parameters.from_normal(self.z)

    @cached_property
    def weights(self) -> Array:
        return normalised(self.log_weights)

    @property
    def log10_evidence(self) -> tuple[float, float]:
        """With its whole error: the sampler's, and that of the likelihood itself."""
        error = math.hypot(self.log_evidence_error, self.problem.log_likelihood_error)
        return self.log_evidence / math.log(10), error / math.log(10)

    def draws(self, size: int, rng: np.random.Generator) -> dict[str, Array]:
        """Equally weighted draws."""
        return self.problem.parameters.from_normal(self.z[resample(self.weights, size, rng)])


class Sampler(Component):
    """Kind `sampler`: problem → fit. It raises `ConvergenceError` rather than return a doubtful fit."""

    uses_likelihood: ClassVar[bool] = True
    """False for a sampler that works from simulations: its problems are not prepared."""

    def check(self, problem: Problem) -> None:
        """Raise `InputError` for a problem that it cannot serve."""

    def seconds(self, call: float) -> float:
        """A rough running time, given the seconds for one likelihood evaluation in a batch."""
        return 30_000 * call

    def prepare(self, problems: Sequence[Problem], context: Context) -> Sequence[Any]:
        """Work shared by all variants. Each entry goes to its variant, perhaps in another process."""
        return [None] * len(problems)

    def screens(self, problem: Problem) -> bool:
        """Whether `screen` works for this problem."""
        return self.uses_likelihood and problem.screens

    def screen(self, problem: Problem, context: Context) -> Screening:
        """A rough evidence, after `prepare`. By default the problem's own."""
        return problem.screen(context)

    @abstractmethod
    def sample(self, problem: Problem, context: Context) -> Fit: ...


@dataclass(frozen=True)
class Scores:
    values: dict[str, tuple[float, float]]
    """log10 of each named score, and its error."""
    groups: dict[str, xr.Dataset] = field(default_factory=dict)


class Scorer(Component):
    """Kind `scorer`: fit → named numbers with errors."""

    def check(self, problem: Problem, sampler: Sampler) -> None:
        """Raise `InputError` unless these give what it needs."""

    @abstractmethod
    def score(self, fit: Fit, context: Context) -> Scores: ...
