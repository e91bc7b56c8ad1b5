"""A finished run, in memory and on disk."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from gcekit.arrays import normalised
from gcekit.component import Citation
from gcekit.errors import InputError, suggest
from gcekit.trees import FORMAT_VERSION, StoredTree

RESULT_FILE = "result.nc"
TIE = 2.0
"""Evidences that differ by fewer standard errors than this are tied."""


class _Variants(Mapping[str, xr.DataTree]):
    def __init__(self, nodes: Mapping[str, xr.DataTree | StoredTree]) -> None:
        self._nodes = nodes

    def __getitem__(self, label: str) -> xr.DataTree:
        return self._nodes[label].load()

    def __iter__(self) -> Iterator[str]:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)


class Result:
    """A DataTree with a node for each variant in ArviZ's layout, and what is derived from it."""

    def __init__(self, tree: xr.DataTree | StoredTree, folder: Path | None = None) -> None:
        self._source, self.folder = tree, folder
        self.name: str = tree.attrs["name"]
        self.seed = int(tree.attrs["seed"])
        nodes = (tree.children[name] for name in sorted(tree.children))
        self._nodes = {node.attrs["variant"]: node for node in nodes}
        self.variants: Mapping[str, xr.DataTree] = _Variants(self._nodes)
        """By label, in the experiment's order."""

    @property
    def tree(self) -> xr.DataTree:
        """The whole tree. A result from disk reads each variant only when that is needed."""
        return self._source.load()

    def __getitem__(self, label: str) -> xr.DataTree:
        return self._node(label).load()

    def _node(self, label: str) -> xr.DataTree | StoredTree:
        if label not in self._nodes:
            raise InputError(f"There is no variant '{label}'. {suggest(label, self._nodes)}")
        return self._nodes[label]

    def __repr__(self) -> str:
        return f"Result '{self.name}'\n{self.ranking.iloc[:, :8]}"

    def record(self, key: str, label: str | None = None) -> Any:
        """A stored record.

        The result has `experiment`, `versions`, `checksums`, `citations` and `notes`; each variant has
        `settings`, `axes`, `summary`, `diagnostics` and `notes`.
        """
        return json.loads((self._source if label is None else self._node(label)).attrs[key])

    @property
    def experiment(self) -> dict[str, Any]:
        """The experiment with its defaults filled in; `gcekit.load` takes it."""
        return self.record("experiment")

    @property
    def citations(self) -> list[Citation]:
        return [Citation(**fields) for fields in self.record("citations")]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each variant, in the experiment's order."""
        rows = [
            {"variant": label, **self.record("axes", label), "log10_evidence": np.nan}
            | {"log10_evidence_err": np.nan, "probability": np.nan, **self.record("summary", label)}
            for label in self.variants
        ]
        table = pd.DataFrame(rows)
        table["status"] = [node.attrs["status"] for node in self._nodes.values()]
        table["data_set"] = pd.factorize(np.array([n.attrs["data"] for n in self._nodes.values()]))[0] + 1
        table["rank"] = pd.array([None] * len(table), dtype="Int64")
        for _, rivals in table.groupby("data_set"):
            fitted = rivals[rivals["status"] != "failed"].sort_values("log10_evidence", ascending=False)
            table.loc[fitted.index, "rank"] = _ranks(fitted["log10_evidence"], fitted["log10_evidence_err"])
            # Odds mean nothing with a rival missing, or for a variant alone with its data.
            if len(fitted) == len(rivals) and (len(rivals) > 1 or len(table) == 1):
                log_evidence = fitted["log10_evidence"].to_numpy() * np.log(10)
                table.loc[fitted.index, "probability"] = normalised(log_evidence)
        return table

    @property
    def ranking(self) -> pd.DataFrame:
        """The summary with the best first. Tied variants share a `rank`."""
        return self.summary.sort_values(["data_set", "log10_evidence"], ascending=[True, False])

    def _star_terms(self, name: str) -> pd.DataFrame:
        """(star, variant), for the variants that share the best one's data."""
        first = self.ranking.iloc[0]
        rivals = self.summary.loc[self.summary["data_set"] == first["data_set"], "variant"]
        terms = {label: self[label]["stars"][name].values for label in rivals if "stars" in self[label]}
        if len(terms) < len(rivals):
            raise InputError("This needs a fit of several stars, for every variant.")
        return pd.DataFrame(
            terms, index=pd.Index(self[first["variant"]]["stars"]["star"].values, name="star")
        )

    def star_probabilities(self) -> pd.DataFrame:
        """Each variant's probability (columns) from each star by itself (rows)."""
        return _odds(self._star_terms("log_evidence_alone"))

    def cumulative_probabilities(self, orders: int = 50) -> pd.DataFrame:
        """Each variant's probability (columns) from the shares of the evidence of n stars (rows), averaged
        over random orders of the stars."""
        terms = self._star_terms("log_evidence_share")
        counts = np.unique(np.geomspace(1, len(terms), 100).round().astype(int))
        rng = np.random.default_rng(self.seed)
        sums = (rng.permutation(terms.to_numpy()).cumsum(axis=0)[counts - 1] for _ in range(orders))
        index = pd.Index(counts, name="stars")
        return sum(_odds(pd.DataFrame(total, index, terms.columns)) for total in sums) / orders

    def notes(self) -> dict[str, list[str]]:
        """Each caveat, with the variants that it concerns; an empty list stands for all.

        Failures come first, then each variant's warnings and other notes by rank, then those on the data.
        """
        found: dict[str, list[str]] = {}
        rows = self.ranking.sort_values("status", key=lambda status: status != "failed", kind="stable")
        for label in rows["variant"]:
            for note in sorted(self.record("notes", label), key=lambda note: not is_warning(note)):
                found.setdefault(note, []).append(label)
        on_fits = {note: [] if len(who) == len(self.variants) else who for note, who in found.items()}
        return on_fits | {note: [] for note in self.record("notes")}


def is_warning(note: str) -> bool:
    """Whether a note casts doubt on the answer, and so must be shown beside it."""
    return note.startswith("Warning: ")


def _odds(terms: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(normalised(terms.to_numpy().T).T, terms.index, terms.columns)


def _ranks(evidences: Sequence[float], errors: Sequence[float]) -> list[int]:
    """For falling evidences: a variant shares the rank of the leader of its tie."""
    pairs = list(zip(evidences, errors, strict=True))
    ranks, leader = [], 0
    for position, (evidence, error) in enumerate(pairs):
        if pairs[leader][0] - evidence > TIE * np.hypot(pairs[leader][1], error):
            leader = position
        ranks.append(leader + 1)
    return ranks


def assemble(attributes: Mapping[str, Any], nodes: Sequence[xr.DataTree]) -> xr.DataTree:
    root = xr.Dataset(attrs={"format_version": FORMAT_VERSION, **attributes})
    return xr.DataTree(root, children={f"variant_{index:04d}": node for index, node in enumerate(nodes)})


def open(folder: str | os.PathLike[str]) -> Result:
    """Open the result in a folder."""
    path = Path(folder)
    path = path if path.is_file() else path / RESULT_FILE
    if not path.is_file():
        raise InputError(f"There is no {path}. If a run was interrupted there, run it again to finish it.")
    return Result(StoredTree.open(path), path.parent)
