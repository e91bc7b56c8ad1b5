"""The default sampler."""

from pydantic import Field

from gcekit import Context, Fit, Problem, Sampler
from gcekit.sampling.importance import importance_fit


class Importance(Sampler):
    """Adaptive importance sampling.

    A mixture of normal distributions follows the tempered posterior in from the prior. Fresh quasi-random
    draws from it then give the posterior, the evidence and the evidence's error.
    """

    effective_samples: int = Field(4000, ge=100, le=10_000_000)
    """It draws until the sample is worth this many independent draws."""
    max_draws: int = Field(1_000_000, ge=1000, le=100_000_000)
    """It gives up, with a message, after this many likelihood evaluations."""

    def seconds(self, call: float) -> float:
        return 0.3 + 4 * self.effective_samples * call

    def sample(self, problem: Problem, context: Context) -> Fit:
        return importance_fit(
            problem,
            context.rng("importance"),
            effective_samples=self.effective_samples,
            max_draws=self.max_draws,
            progress=context.progress,
        )
