"""A channel within a model, with its scale factors and its freed settings."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from gcekit import Array, InputError, ParameterSet, Values
from gcekit.arrays import batch_size, take
from gcekit_stellar.channel import Channel, Response
from gcekit_stellar.freeing import hat, interpolation_nodes, near_node, with_setting
from gcekit_stellar.grid import METALS, QUANTITIES, Ages, Grid
from gcekit_stellar.imf import Imf
from gcekit_stellar.lifetimes import Lifetimes

MAX_BASES = 600
_PRIOR_REACH = 8.0
"""Standard deviations of an unbounded prior that interpolation covers."""


class Source:
    """Freed scale factors, and the settings that the channel `varies`, are exact. For any other freed
    setting, bases are built at nodes across its prior and each draw weights its two neighbours."""

    def __init__(self, name: str, channel: Channel, imf: Imf, lifetimes: Lifetimes, parameters: ParameterSet):
        self.name, self.channel, self.imf, self.lifetimes = name, channel, imf, lifetimes
        self.path = f"model.channels.{name}"
        for element in channel.scale:
            if element == "H" or element not in channel.elements:
                reason = (
                    "it makes up the mass"
                    if element == "H"
                    else f"{channel.table.attrs.get('name')} lacks it"
                )
                raise InputError(
                    f"{element} cannot be scaled: {reason}.", ("channels", name, "scale", element)
                )
        own = [key.removeprefix(f"{self.path}.") for key in parameters if key.startswith(f"{self.path}.")]
        self._free_scales = [
            setting.removeprefix("scale.") for setting in own if setting.startswith("scale.")
        ]
        self._varied = [setting for setting in own if channel.varies(setting)]
        others = [f"{self.path}.{s}" for s in own if not s.startswith("scale.") and not channel.varies(s)]
        others += [key for key in parameters if key.startswith(("model.imf.", "model.lifetimes."))]
        self._nodes = {key: self._find_nodes(key, parameters) for key in others}
        if math.prod(map(len, self._nodes.values())) > MAX_BASES:
            raise InputError(f"Too many bases are needed to free {' and '.join(others)} at once. Fix one.")

    def _find_nodes(self, key: str, parameters: ParameterSet) -> Array:
        ages = Ages(np.array([0.1, 1.0, 10.0]))
        grid = Grid(
            self.imf,
            self.lifetimes,
            np.array([1e-3, 0.014]),
            ages,
            ("H", *sorted(self.channel.elements - {"H"})),
        )
        centre = parameters.complete()

        def returned(value: float) -> Array:
            return self._response(grid, {key: value}).total(centre, len(ages))

        prior = parameters[key].prior
        reach = prior.from_normal(np.array([-_PRIOR_REACH, _PRIOR_REACH]))
        close = np.isclose(reach, prior.bounds, rtol=1e-9, atol=1e-9)
        return interpolation_nodes(returned, *np.where(close, prior.bounds, reach))

    def _response(self, grid: Grid, settings: Mapping[str, float]) -> Response:
        channel = self.channel
        for key, value in settings.items():
            if key.startswith(f"{self.path}."):
                channel = with_setting(channel, key.removeprefix(f"{self.path}."), float(value))
            else:
                _, part, setting = key.split(".", 2)
                grid = replace(grid, **{part: with_setting(getattr(grid, part), setting, float(value))})
        return channel.response(grid, self._varied, self.path)

    def responses(self, metallicities: Array, ages: Ages, elements: tuple[str, ...]) -> Iterator[Response]:
        """Responses whose sum is all that the channel returns. `elements` starts with H."""
        wider = (*elements, *(element for element in self.channel.scale if element not in elements))
        grid = Grid(self.imf, self.lifetimes, metallicities, ages, wider)
        for corner in itertools.product(*(range(len(nodes)) for nodes in self._nodes.values())):
            indices = dict(zip(self._nodes, corner, strict=True))
            response = self._response(grid, {key: self._nodes[key][i] for key, i in indices.items()})
            response = self._scaled(response, wider, len(QUANTITIES) + len(elements))
            if indices:
                response = replace(
                    response, weights=partial(self._near, response.weights, response.basis.shape[1], indices)
                )
            yield response

    def _near(
        self, plain: Callable[[Values], Array], terms: int, indices: Mapping[str, int], values: Values
    ) -> Array:
        if not all(near_node(values[key], self._nodes[key], i) for key, i in indices.items()):
            return np.zeros((1, terms), np.float32)
        share = np.prod([hat(values[key], self._nodes[key], i) for key, i in indices.items()], axis=0)
        weights = np.zeros((batch_size(values), terms), np.float32)
        if len(rows := np.flatnonzero(share)):
            weights[rows] = share[rows, None] * plain(take(values, rows))
        return weights

    def _scaled(self, response: Response, elements: tuple[str, ...], width: int) -> Response:
        """Fixed factors go into the basis. A freed one adds a copy of the terms, with that element alone."""
        basis, extras = response.basis, []
        for element in (*self._free_scales, *(e for e in self.channel.scale if e not in self._free_scales)):
            column = len(QUANTITIES) + elements.index(element)
            direction = np.zeros(basis.shape[-1])
            direction[[column, len(QUANTITIES), METALS]] = 1, -1, element != "He"
            change = response.basis[..., column, None] * direction
            if element in self._free_scales:
                extras.append(change)
            else:
                basis = basis + (self.channel.scale[element] - 1) * change
        if not extras:
            return replace(response, basis=basis[..., :width])

        unscaled = response.weights

        def weights(values: Values) -> Array:
            plain = unscaled(values)
            factors = [values[f"{self.path}.scale.{element}"][:, None] - 1 for element in self._free_scales]
            return np.hstack([plain, *(plain * factor for factor in factors)])

        only_at = None if response.only_at is None else np.tile(response.only_at, 1 + len(extras))
        return Response(np.concatenate([basis, *extras], axis=1)[..., :width], weights, only_at)
