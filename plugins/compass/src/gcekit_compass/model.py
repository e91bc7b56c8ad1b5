"""The Python interface, on arrays."""

import os
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from gcekit import Array, Fit, InputError
from gcekit.files import refuse_existing
from gcekit.fit import silent
from gcekit.settings import validate
from gcekit_compass import calibration, joint, single, storage, training
from gcekit_compass.catalogue import listing
from gcekit_compass.comparison import Comparison
from gcekit_compass.flow import Flow
from gcekit_compass.options import Training
from gcekit_compass.tables import Observed, Simulator, Table, query_of
from gcekit_compass.variables import Bank


class CompassWarning(UserWarning):
    """Stars outside the training range, or with too few effective draws."""


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note.removeprefix("Warning: "), CompassWarning, stacklevel=3)


def _check_draws(draws: int, fewest: int) -> None:
    if draws < fewest:
        raise InputError(f"`draws` must be at least {fewest}.")


class ScoreModel:
    """One masked score-based diffusion model for posteriors, likelihoods and evidences.

    In every method `data` has a row for each star, with NaN for what was not measured. `errors` is a table
    like it, one row or one number. `given` holds parameters that are known, with NaN where one is not.
    `model` chooses among the models of the training set. With a `simulator`, results are corrected by
    importance weights; without one they are the network's approximation.
    """

    def __init__(self, flow: Flow) -> None:
        self.flow = flow

    @classmethod
    def train(
        cls,
        simulations: Bank,
        *,
        seed: int = 0,
        checkpoint: str | os.PathLike[str] | None = None,
        progress: Callable[[str], None] = silent,
        **settings: Any,
    ) -> "ScoreModel":
        """`settings` are those of `Training`. With a `checkpoint` folder, an interrupted call resumes."""
        folder = None if checkpoint is None else Path(checkpoint)
        return cls(training.train(simulations, validate(Training, settings), seed, folder, progress))

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        refuse_existing(Path(path), overwrite)
        storage.write(self.flow.record(), Path(path), "network")

    @classmethod
    def load(cls, path: str | os.PathLike[str], device: str = "auto") -> "ScoreModel":
        return cls(Flow.restore(storage.read(Path(path), "network"), device, Path(path)))

    def posterior(
        self,
        data: Table,
        errors: Table = None,
        *,
        given: Table = None,
        model: str | None = None,
        simulator: Simulator | None = None,
        draws: int = 1000,
        seed: int = 0,
    ) -> single.Posterior:
        """Each star's own posterior and evidence."""
        _check_draws(draws, 32 if simulator else 1)
        query = query_of(self.flow, data, errors, given, model)
        catalogue, correct = Observed(self.flow, query, simulator), simulator is not None
        _warn(catalogue.beyond_training(query, correct))
        rng = np.random.default_rng(seed)
        found = single.posterior(catalogue, np.empty(0), query, slice(0, len(query)), draws, rng, correct)
        if correct and (few := found.effective_samples < 10).any():
            _warn([f"The draws of these stars are worth fewer than 10: {listing(catalogue.names[few])}."])
        return found

    def log_posterior(
        self, parameters: Table, data: Table, errors: Table = None, *, model: str | None = None
    ) -> Array:
        """The network's ln p(parameters | data) for each row. Parameters left out are integrated over."""
        layout, query = self.flow.layout, query_of(self.flow, data, errors, parameters, model)
        columns = layout.parameter_columns
        query = query.asking(query.given & layout.flags(list(layout.priors)))
        points = query.values[:, None, columns]
        jacobian = single.log_jacobian(layout.parameters, points, query.target[:, columns])
        return (self.flow.log_density(query, points, columns) + jacobian)[:, 0]

    def log_likelihood(
        self, parameters: Table, data: Table, errors: Table = None, *, model: str | None = None
    ) -> Array:
        """The network's ln p(data | parameters) for each row. Parameters left out are integrated over."""
        return self.flow.log_data_density(query_of(self.flow, data, errors, parameters, model))

    def predictive(
        self,
        parameters: Table,
        errors: Table = None,
        *,
        model: str | None = None,
        draws: int = 1000,
        seed: int = 0,
    ) -> dict[str, Array]:
        """Draws (row, draw) of each datum, with its noise, from the network's likelihood."""
        _check_draws(draws, 1)
        layout = self.flow.layout
        query = query_of(self.flow, np.zeros(len(layout.errors)), errors, parameters, model)
        query = query.asking(query.given & layout.flags(list(layout.errors)))
        points = self.flow.sample(query, draws, layout.data_columns, np.random.default_rng(seed))
        return {
            name: points[..., i]
            for i, name in enumerate(layout.errors)
            if query.target[0, layout.data_columns][i]
        }

    def joint(
        self,
        data: Table,
        errors: Table = None,
        *,
        given: Table = None,
        model: str | None = None,
        simulator: Simulator | None = None,
        draws: int = 256,
        seed: int = 0,
    ) -> Fit:
        """The posterior of the shared parameters from all the stars, and the evidence of the catalogue."""
        _check_draws(draws, 32)
        query, layout = query_of(self.flow, data, errors, given, model), self.flow.layout
        shared = [name for name in layout.shared if query.target[:, layout.names.index(name)].any()]
        if partly := [name for name in shared if not query.target[:, layout.names.index(name)].all()]:
            raise InputError(f"The shared parameter {partly[0]} is given for some stars only.")
        catalogue, rng = Observed(self.flow, query, simulator, shared), np.random.default_rng(seed)
        if simulator:
            fit = joint.corrected(catalogue, draws, rng).fit
        else:
            fit = joint.from_network(catalogue, 8, rng).fit
        outside = catalogue.beyond_training(query, simulator is not None)
        _warn(outside + (fit.notes if simulator else []))
        fit.notes += outside
        return fit

    def compare(
        self,
        data: Table,
        errors: Table = None,
        *,
        given: Mapping[str, Any] | None = None,
        simulators: Mapping[str, Simulator] | None = None,
        draws: int = 256,
        seed: int = 0,
    ) -> Comparison:
        """The evidence of each model, for the whole catalogue and for each star by itself."""
        models = self.flow.layout.models
        if simulators is not None and set(simulators) != set(models):
            raise InputError(f"`simulators` must have one for each model and no other: {', '.join(models)}.")
        fits, alone = {}, {}
        for model in models:
            simulator = None if simulators is None else simulators[model]
            options: dict[str, Any] = {"given": given, "model": model, "simulator": simulator, "seed": seed}
            fits[model] = self.joint(data, errors, draws=draws, **options)
            alone[model] = self.posterior(
                data, errors, draws=draws if simulator else 1, **options
            ).log_evidence
        return Comparison(fits, alone)

    def calibration(
        self, simulations: Bank, stars: int = 1000, draws: int = 200, seed: int = 0
    ) -> xr.Dataset:
        """TARP coverage, true against predicted, and the solver's accuracy. Give it new simulations."""
        return calibration.calibrate(self.flow, simulations, stars, draws, np.random.default_rng(seed))
