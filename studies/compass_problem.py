"""The test problem of the COMPASS studies and benchmark: the paper's set-up, on the `chempy` engine.

TNG yields, flat priors over five of the usual widths, birth times of 2 to 12.8 Gyr, 8 ratios, 0.05 dex noise.
"""

import numpy as np
import torch

import gcekit
from gcekit.sampling.importance import importance_fit
from gcekit_compass import simulations
from gcekit_compass.tracks import at_birth

ERROR = 0.05
SHARED = ["alpha_imf", "log10_n_ia"]
LIMITS = {
    "alpha_imf": (-3.8, -1.0),
    "log10_n_ia": (-4.39, -1.39),
    "log10_sfe": (-1.8, 1.2),
    "log10_sfr_peak": (0.294, 1.0),
    "x_out": (0.0, 1.0),
    "birth_time": (2.0, 12.8),
}
PRIORS = {name: gcekit.Uniform(min=low, max=high) for name, (low, high) in LIMITS.items()}
PARAMETERS = gcekit.ParameterSet(gcekit.Parameter(name, prior) for name, prior in PRIORS.items())
USUAL = {"alpha_imf": (-2.3, 0.3), "log10_n_ia": (-2.89, 0.3), "log10_sfe": (-0.3, 0.3)}
USUAL |= {"log10_sfr_peak": (0.55, 0.1), "x_out": (0.5, 0.1)}
EXPERIMENT = {
    "model": {
        "use": "chempy",
        "lifetimes": "portinari98",
        "channels": {
            "agb": {"yields": "chempy/tng"},
            "ccsn": {"yields": "chempy/tng", "max_mass": 100},
            "snia": {"yields": "chempy/tng", "min_delay": 0.04},
        },
    },
    "elements": ["He", "C", "N", "O", "Ne", "Mg", "Si", "Fe"],
    "parameters": {name: PRIORS[name].model_dump() for name in USUAL},
}
MODEL = gcekit.load(EXPERIMENT).variant().bound


def simulate(values, model=MODEL):
    return at_birth(model, {name: values[name] for name in USUAL}, values["birth_time"])


def bank(size=200_000, seed=0):
    values = PARAMETERS.draw(size, np.random.default_rng(seed))
    return simulations(values, simulate(values), PRIORS, shared=SHARED, often_known=["birth_time"])


def stars(count, seed, **truth):
    """Parameters and noisy data of stars from the usual, narrower priors."""
    rng = np.random.default_rng(seed)
    values = {"birth_time": rng.uniform(*LIMITS["birth_time"], 2 * count)}
    for name, (mean, sd) in USUAL.items():
        prior = gcekit.Normal(mean=mean, sd=sd, min=LIMITS[name][0], max=LIMITS[name][1])
        values[name] = prior.from_normal(rng.standard_normal(2 * count))
    values |= {name: np.full(2 * count, value) for name, value in truth.items()}
    clean = simulate(values)
    rows = np.flatnonzero(np.isfinite(clean).all(axis=1))[:count]
    noise = ERROR * rng.standard_normal(clean[rows].shape)
    return {name: column[rows] for name, column in values.items()}, clean[rows] + noise


def log_likelihood(values, data, simulator=simulate):
    terms = -0.5 * ((simulator(values) - data) / ERROR) ** 2 - np.log(ERROR * np.sqrt(2 * np.pi))
    return np.nan_to_num(terms.sum(axis=1), nan=-np.inf)


class Star(gcekit.Problem):
    parameters = PARAMETERS

    def __init__(self, data, simulator=simulate):
        self.data, self.simulator = data, simulator

    def log_likelihood(self, values):
        return log_likelihood(values, self.data, self.simulator)


def as_points(values):
    return np.stack([values[name] for name in PRIORS], axis=-1)


def exact(data):
    """Each star's draws (star, 2,000, parameter) and ln evidence, from the default sampler."""
    rng = np.random.default_rng(0)
    fits = [importance_fit(Star(row), rng, effective_samples=4000) for row in data]
    return np.array([as_points(fit.draws(2000, rng)) for fit in fits]), np.array(
        [f.log_evidence for f in fits]
    )


def offset_and_width(draws, truth):
    """The rms error of the means in exact widths, and the median ratio of the shared parameters' widths."""
    offset = np.sqrt(np.mean(((draws.mean(axis=1) - truth.mean(axis=1)) / truth.std(axis=1)) ** 2))
    return offset, np.median((draws.std(axis=1) / truth.std(axis=1))[:, : len(SHARED)])


def c2st(draws, truth):
    """The held-out accuracy of a small classifier for each star between 1,000 draws of either kind."""
    both = np.concatenate([draws[:, :1000], truth[:, :1000]], axis=1) - truth.mean(axis=1, keepdims=True)
    roots = np.linalg.cholesky([np.cov(points.T) for points in truth])
    x = torch.tensor(both @ np.linalg.inv(roots).swapaxes(1, 2), dtype=torch.float32)
    y = (torch.arange(2000) < 1000).float()[None, :, None].expand(len(x), -1, -1)
    torch.manual_seed(0)
    sizes = [(x.shape[2], 32), (32, 32), (32, 1)]
    layers = [(torch.randn(len(x), a, b) / a**0.5, torch.zeros(len(x), 1, b)) for a, b in sizes]
    optimiser = torch.optim.Adam([part.requires_grad_() for layer in layers for part in layer], 0.01)

    def logits(h):
        for index, (weight, bias) in enumerate(layers):
            h = torch.baddbmm(bias, torch.relu(h) if index else h, weight)
        return h

    learn, test = torch.randperm(2000).split(1500)
    for _ in range(300):
        rows = learn[torch.randint(len(learn), (256,))]
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(logits(x[:, rows]), y[:, rows]).backward()
        optimiser.step()
    return float(((logits(x[:, test]) > 0) == (y[:, test] > 0)).float().mean())
