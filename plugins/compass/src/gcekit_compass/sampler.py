"""`sampler: compass`. Torch is imported only when the work starts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import xarray as xr
from pydantic import Field, PositiveFloat, model_validator

from gcekit import Citation, Context, Fit, InputError, Problem, Sampler, Screening, StarProblem, TrackModel
from gcekit.sampling.importance import importance_fit
from gcekit_compass import storage, tracks
from gcekit_compass.options import ERRORS, Training
from gcekit_compass.variables import Bank

if TYPE_CHECKING:
    from gcekit_compass.stars import Stars

GUNES_2025 = Citation("Gunes2025", "Günes, B. and Buder, S. and Buck, T.", 2025, arxiv="2507.05060")
_LEMOS_2023 = Citation(
    "Lemos2023",
    "Lemos, P. and Coogan, A. and Hezaveh, Y. and Perreault-Levasseur, L.",
    2023,
    arxiv="2302.03026",
)
_MOCK_STARS = 1000


def _models(problems: Sequence[Problem]) -> list[TrackModel]:
    """Each model once, in an order that does not depend on the experiment's."""
    found = {p.model.fingerprint: p.model for p in problems if isinstance(p, StarProblem)}
    return [found[fingerprint] for fingerprint in sorted(found)]


def _on_one_track(problem: Problem) -> bool:
    """One run then gives the likelihood of all stars, where the network's draws would need thousands."""
    return isinstance(problem, StarProblem) and not problem.star_parameters.free


class Compass(Sampler, Training):
    """A score-based diffusion model, trained on simulations, for catalogues of stars.

    One network serves all the variants. It is cached, and used again on other stars. Its draws are
    corrected by importance weights, which makes the results exact up to their Monte Carlo error.
    """

    uses_likelihood: ClassVar[bool] = False

    correction: bool = True
    """Weigh the network's draws with the model itself. Without that, results are approximate."""
    draws: int = Field(256, ge=32, le=65536)
    """Draws for each star."""
    errors: tuple[PositiveFloat, PositiveFloat] = ERRORS
    """The lowest and highest abundance error in training, in dex."""
    runs: int | None = Field(None, ge=256, le=2**22)
    """Model runs to train on, for each variant. By default 32,768 in all, and at least 4,096 for each."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.errors[0] > self.errors[1]:
            raise InputError("Give the lowest error first, then the highest.", ("errors",))
        return self

    def citations(self) -> Sequence[Citation]:
        return [GUNES_2025, _LEMOS_2023]

    def check(self, problem: Problem) -> None:
        if not isinstance(problem, StarProblem) or len(problem.stars) < 2:
            raise InputError(
                "The sampler compass needs a catalogue of several stars. Use `sampler: importance`."
            )
        if self.correction:
            return
        stars = problem.stars
        needs = [
            f"the parameter {p.name}"
            for p in problem.parameters.free
            if p.name not in problem.model.parameters
        ]
        needs += ["upper limits"] * bool(stars.upper_limit.any()) + ["stars without ages"] * bool(
            np.isnan(stars.time).any()
        )
        if needs:
            raise InputError(
                f"Only the importance weights can take account of {needs[0]}. Leave `correction` on.",
                ("correction",),
            )

    def seconds(self, call: float) -> float:
        return 10 + (self.training_seconds or 2e-5 * self.steps * self.batch)

    def simulations(self, problems: Sequence[Problem], seed: int, runs: int | None = None) -> Bank:
        models = _models(problems)
        return tracks.bank_of(models, runs or self.runs or max(32768 // len(models), 4096), self.errors, seed)

    def prepare(self, problems: Sequence[Problem], context: Context) -> Sequence[Any]:
        from gcekit_compass.calibration import calibrate
        from gcekit_compass.flow import Flow
        from gcekit_compass.training import train

        models, settings = [model.fingerprint for model in _models(problems)], self.training()
        key = storage.digest(
            models, settings.model_dump(exclude={"device"}), self.errors, self.runs, context.seed
        )
        path = storage.cached("network", key)
        record = storage.read_if_whole(path, "network")
        if record is None:
            context.progress("simulating stars to train on")
            bank = self.simulations(problems, context.seed)
            flow = train(bank, settings, context.seed, path.parent, context.progress)
            unseen = self.simulations(problems, context.seed + 1, max(2048 // len(models), 128))
            found = calibrate(flow, unseen, _MOCK_STARS, 100, context.rng("calibration"))
            record = flow.record()
            record.about["calibration"] = found.drop_vars("seconds_per_draw").to_dict()
            storage.write(record, path, "network")
        Flow.restore(record, self.device, path)
        return [(record, models.index(p.model.fingerprint)) for p in problems if isinstance(p, StarProblem)]

    def _stars(self, problem: Problem, context: Context) -> tuple["Stars", storage.Record]:
        from gcekit_compass.flow import Flow
        from gcekit_compass.stars import Stars

        assert isinstance(problem, StarProblem)
        record, label = context.prepared or self.prepare([problem], context)[0]
        return Stars(Flow.restore(record, self.device), problem, label), record

    def screens(self, problem: Problem) -> bool:
        return self.correction

    def screen(self, problem: Problem, context: Context) -> Screening:
        from gcekit_compass import joint

        if _on_one_track(problem):
            return problem.screen(context)
        return joint.screen(self._stars(problem, context)[0], context.rng("screen"), context.progress)

    def sample(self, problem: Problem, context: Context) -> Fit:
        from gcekit_compass import joint

        (stars, record), rng, draws = self._stars(problem, context), context.rng("compass"), self.draws
        if not self.correction:
            found = joint.from_network(stars, draws, rng)
        elif _on_one_track(problem):
            problem.prepare(context)
            found = joint.around(stars, importance_fit(problem, rng, progress=context.progress), draws, rng)
        elif context.ruled_out and context.screening:
            found, draws = joint.rough(stars, context.screening, rng), min(draws, 128)
        else:
            found = joint.corrected(stars, draws, rng, context.progress, context.screening)
        fit = replace(found.fit, problem=problem)
        centre = joint.median(fit)
        context.progress("fitting each star by itself")
        fit.groups["stars"] = stars.describe(found, centre, draws, rng, self.correction)
        fit.groups["calibration"] = calibration = xr.Dataset.from_dict(record.about["calibration"])
        fit.diagnostics["tarp_gap"] = float(calibration["tarp_gap"].sel(tested="all"))
        fit.notes += stars.beyond_training(stars.query(centre), self.correction)
        return fit
