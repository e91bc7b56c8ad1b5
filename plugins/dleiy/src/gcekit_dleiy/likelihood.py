"""The joint likelihood of the galaxies."""

import numpy as np
import xarray as xr

from gcekit import (
    Array,
    BoundModel,
    Context,
    Data,
    Fit,
    Gaussian,
    InputError,
    Likelihood,
    ParameterSet,
    Problem,
    Values,
)
from gcekit.arrays import batch_size, take
from gcekit.sampling.importance import importance_fit
from gcekit.sampling.mixture import moments
from gcekit.sampling.target import Target
from gcekit.threads import chunks, thread_map
from gcekit_dleiy.bound import BATCH, BoundDleiy
from gcekit_dleiy.description import describe
from gcekit_dleiy.peak import find_peak
from gcekit_dleiy.scale import derived

_SURVEYED, _POWER = 200, 0.4


class GalaxyProblem(Problem):
    def __init__(self, model: BoundDleiy) -> None:
        self.model, self.parameters = model, model.parameters
        self.outcome = model.model.histories
        self._prepared = False

    def check(self) -> list[str]:
        settings, findings = self.model.model, []
        if settings.histories != "inferred":
            findings.append(
                f"Warning: `histories: {settings.histories}` is biased on mocks, above all towards a low "
                "eta. The default, `inferred`, is better calibrated."
            )
        elif settings.exhausted_gas == "floor":
            findings.append("`exhausted_gas` has no effect, since inferred histories never run out of gas.")
        for name, galaxy in self.model.data.members.items():
            count = len(galaxy.histories.formed)
            if count == 1:
                findings.append(
                    f"{name}: its one history is taken as exact. Give draws to include its errors."
                )
            elif count > settings.draws and settings.histories != "inferred":
                findings.append(f"{name}: only {settings.draws} of {count} histories are used; see `draws`.")
        return findings

    def prepare(self, context: Context) -> None:
        if self._prepared:
            return
        context.progress("finding the posterior's peak; a first run also compiles its code")
        thread_map(lambda method: method.prepare(), self.model.methods.values())
        top = np.empty(0)
        if self.parameters.free:
            top, self.start = find_peak(self.log_likelihood_at, len(self.parameters.free), self._expect)
        else:
            self._expect(top)
        if self.start:
            context.progress("looking for other modes")
            self.start = self._survey(self.start)
        values = self.parameters.from_normal(top[None])
        errors = [method.error(self.model.draws(values, name)) for name, method in self.model.methods.items()]
        self.log_likelihood_error, self._prepared = float(np.linalg.norm(errors)), True

    def _expect(self, z: Array) -> None:
        values, methods = self.parameters.from_normal(z[None]), self.model.methods
        thread_map(lambda name: methods[name].expect(self.model.draws(values, name)), methods)

    def _survey(self, peak: Gaussian) -> Gaussian:
        """Roughly the posterior with all its modes: another history of a galaxy can suit other delay times.

        A flattened likelihood joins such modes, and its draws show which histories have to be followed.
        """
        rng, methods = np.random.default_rng(0), self.model.methods
        precision = _POWER * np.linalg.inv(peak.covariance) + (1 - _POWER) * np.eye(len(peak.mean))
        start = Gaussian(peak.mean, np.linalg.inv(precision))
        flattened = Target(self.parameters, lambda z: _POWER * self.log_likelihood_at(z), start)
        flat = importance_fit(flattened, rng, effective_samples=_SURVEYED)
        values = flat.draws(_SURVEYED, rng)
        thread_map(lambda name: methods[name].survey(self.model.draws(values, name)), methods)
        return moments(flat.z, flat.weights)

    def log_likelihood(self, values: Values) -> Array:
        def term(piece: tuple[str, slice]) -> Array:
            name, rows = piece
            return self.model.methods[name].log_likelihood(self.model.draws(take(values, rows), name))

        if not (size := batch_size(values)):
            return np.empty(0)
        pieces = [(name, rows) for name in self.model.methods for rows in chunks(size, BATCH)]
        return np.concatenate(thread_map(term, pieces)).reshape(-1, size).sum(axis=0)

    def derived(self, values: Values) -> dict[str, Array]:
        return derived(self.model, values)

    def describe(self, fit: Fit, context: Context) -> dict[str, xr.Dataset]:
        return describe(self.model, fit, context)


class DleiyLikelihood(Likelihood):
    """Each star lies on its galaxy's track, within its errors, or is an outlier. For the model `dleiy`."""

    def problem(self, model: BoundModel, data: Data, parameters: ParameterSet) -> Problem:
        if not isinstance(model, BoundDleiy):
            raise InputError("It serves only `model: dleiy`, without an emulator.", ("likelihood",))
        return GalaxyProblem(model)
