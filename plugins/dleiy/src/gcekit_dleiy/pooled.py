"""The mean density of all tracks through one grid, which needs no exponential for each star and cell."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from gcekit import Array
from gcekit_dleiy.overlap import FAST, Sample, f32

_REACH = 5.0
_MOST_NODES = 40_000
"""With more, the direct sum is quicker."""


@dataclass(frozen=True)
class _Axis:
    """Nodes half the smallest error apart."""

    start: float
    step: float
    size: int

    @staticmethod
    def covering(low: float, high: float, errors: Array) -> "_Axis":
        step = float(errors.min()) / 2
        return _Axis(float(low) - 2 * step, step, int((high - low) / step) + 6)

    def gaussians(self, values: Array, errors: Array) -> Array:
        """(node, star), narrowed by the variance that the splines add."""
        variance = errors**2 - self.step**2 / 4
        squares = (self.start + self.step * np.arange(self.size)[:, None] - values) ** 2 / variance
        return np.where(squares < 50, np.exp(-squares / 2) / np.sqrt(2 * np.pi * variance), 0).astype(f32)


@njit(inline="always", **FAST)
def _splines(offset: Array) -> tuple[Array, Array, Array]:
    """Quadratic B-spline weights of three nodes, for a point `offset` (0 to 1) into the middle one's cell."""
    return f32(0.5) * (f32(1) - offset) ** 2, f32(0.5) + offset * (f32(1) - offset), f32(0.5) * offset**2


@njit(**FAST)
def _spread(
    x_nodes: Array, x_offsets: Array, weight: Array, y: Array, start: float, step: float, grid: Array
) -> None:
    """Add the cells' weights to `grid` (x node, y node)."""
    flat, width, one, two = grid.reshape(-1), np.uint64(grid.shape[1]), np.uint64(1), np.uint64(2)
    origin, per_step, top = f32(start + step / 2), f32(1 / step), f32(grid.shape[1] - 2)
    corners, y_offsets, kept = np.empty(len(y), np.uint32), np.empty_like(y), np.empty_like(y)
    for i in range(len(y)):  # apart from the sums, so that it is vectorised
        place = (y[i] - origin) * per_step
        inside = (weight[i] > f32(1e-12)) & (place >= 0) & (place < top)
        node = np.int32(place if inside else f32(0))
        corners[i], y_offsets[i] = np.int32(x_nodes[i]) * np.int32(width) + node, place - f32(node)
        kept[i] = weight[i] if inside else f32(0)
    for i in range(len(y)):
        if kept[i]:
            (below, middle, above), index = _splines(y_offsets[i]), np.uint64(corners[i])
            for share in _splines(x_offsets[i]):
                part = share * kept[i]
                flat[index] += part * below
                flat[index + one] += part * middle
                flat[index + two] += part * above
                index += width


@dataclass(frozen=True)
class Pooled:
    y_axis: _Axis
    x_nodes: Array
    x_offsets: Array
    x_gaussians: Array
    y_gaussians: Array

    @staticmethod
    def make(stars: Sample, fe_h: Array) -> "Pooled | None":
        """For cells at `fe_h` (cell, track); None unless there is one ratio, with independent errors."""
        if len(stars.y) > 1 or stars.slope.any() or len(stars.limits):
            return None
        y, x_errors, y_errors = stars.y[0], stars.x_precision**-0.5, stars.y_precision[0] ** -0.5
        x_axis = _Axis.covering(fe_h.min(), fe_h.max(), x_errors)
        y_axis = _Axis.covering((y - _REACH * y_errors).min(), (y + _REACH * y_errors).max(), y_errors)
        if x_axis.size * y_axis.size > _MOST_NODES:
            return None
        nodes, offsets = np.divmod((fe_h.ravel() - x_axis.start) / x_axis.step - 0.5, 1)
        gaussians = x_axis.gaussians(stars.x, x_errors), y_axis.gaussians(y, y_errors)
        return Pooled(y_axis, nodes.astype(np.uint32), offsets.astype(f32), *gaussians)

    def densities(self, weights: Array, ratios: Array) -> Array:
        """Each star's density (draw, star), averaged over the tracks, from arrays (draw, cell, track)."""
        axis, found = self.y_axis, np.empty((len(weights), self.x_gaussians.shape[1]))
        for draw, (weight, y) in enumerate(zip(weights, ratios, strict=True)):
            grid = np.zeros((len(self.x_gaussians), axis.size), f32)
            _spread(self.x_nodes, self.x_offsets, weight.ravel(), y.ravel(), axis.start, axis.step, grid)
            used = np.flatnonzero(grid.any(axis=0))
            band = slice(used[0], used[-1] + 1) if used.size else slice(0)
            found[draw] = np.einsum("ai,ai->i", grid[:, band] @ self.y_gaussians[band], self.x_gaussians)
        return found / weights.shape[2]
