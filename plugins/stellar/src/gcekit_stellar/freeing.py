"""What it takes to fit a component's numeric setting."""

from collections.abc import Callable, Collection
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel

from gcekit import Array, InputError, Values

Settings = TypeVar("Settings", bound=BaseModel)

_TOLERANCE = 3e-4
_DEEPEST = 13


def with_setting(component: Settings, setting: str, value: Any) -> Settings:
    """A copy with the setting at a dotted path replaced, unvalidated and with nothing cached."""
    name, _, rest = setting.partition(".")
    if rest:
        inner = getattr(component, name)
        value = {**inner, rest: value} if isinstance(inner, dict) else with_setting(inner, rest, value)
    fields = {field: getattr(component, field) for field in type(component).model_fields}
    return component.model_construct(**{**fields, name: value})


def with_values(component: Settings, settings: Collection[str], path: str, values: Values) -> Settings:
    """A copy in which each freed setting is an array with a row per draw."""
    for setting in settings:
        component = with_setting(component, setting, values[f"{path}.{setting}"][:, None])
    return component


def interpolation_nodes(function: Callable[[float], Array], low: float, high: float) -> Array:
    """Nodes between which a function (..., quantity) is linear; they close in on any jump."""
    starts = np.linspace(low, high, 4)
    found = {x: function(x) for x in starts}
    size = np.max([np.abs(y).reshape(-1, y.shape[-1]).max(axis=0) for y in found.values()], axis=0) + 1e-30

    def refine(left: float, right: float, depth: int) -> None:
        middle = (left + right) / 2
        value = function(middle)
        if (np.abs(value - (found[left] + found[right]) / 2) > _TOLERANCE * size).any() and depth < _DEEPEST:
            found[middle] = value
            refine(left, middle, depth + 1)
            refine(middle, right, depth + 1)

    for left, right in pairwise(starts):
        refine(left, right, 0)
    if len(found) > 1000:
        raise InputError("The model changes too erratically with this setting. Narrow its prior.")
    return np.array(sorted(found))


def hat(x: Array, nodes: Array, index: int) -> Array:
    """The weight of one node in linear interpolation; NaN outside the nodes."""
    return np.interp(x, nodes, np.arange(len(nodes)) == index, left=np.nan, right=np.nan)


def near_node(x: Array, nodes: Array, index: int) -> bool:
    """Whether `hat` is anything but 0. It seldom is for a bank of tracks, which share their settings."""
    above = x > nodes[index - 1] if index else True
    below = x < nodes[index + 1] if index + 1 < len(nodes) else True
    return bool(np.logical_and(above, below).any())
