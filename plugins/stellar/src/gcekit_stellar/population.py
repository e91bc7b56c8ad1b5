"""The stellar physics that a model is built on, and its enrichment tables."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from pydantic import Field, field_validator

from gcekit import InputError, Model, ParameterSet, Plugged
from gcekit.arrays import batch_size
from gcekit.elements import ATOMIC_NUMBER, SOLAR_SCALES, in_order
from gcekit.errors import at
from gcekit_stellar.channel import Channel
from gcekit_stellar.grid import EVENTS, MASS, METALS, QUANTITIES, REMNANTS, UNPROCESSED, Ages
from gcekit_stellar.imf import Imf
from gcekit_stellar.lifetimes import Lifetimes
from gcekit_stellar.source import Source

SSP_FORMAT_VERSION = 1
MAX_SSP_POINTS = 100_000
_STANDARD = ("agb", "ccsn", "snia")


class Population(Model):
    """The base of models whose stars form with an IMF and return matter through channels."""

    imf: Annotated[Imf, Plugged("imf")] = Field("chabrier")  # type: ignore[assignment]
    """The initial mass function."""
    lifetimes: Annotated[Lifetimes, Plugged("lifetimes")] = Field("argast00")  # type: ignore[assignment]
    """Stellar lifetimes."""
    channels: dict[str, Annotated[Channel, Plugged("channel")] | None] = Field({}, max_length=20)
    """Merged over `agb`, `ccsn` and `snia`. `use` defaults to the key, and `null` removes a channel."""

    @field_validator("channels", mode="before")
    @classmethod
    def _over_standard(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        merged: dict[str, Any] = {name: {} for name in _STANDARD}
        merged |= {str(name).lower(): entry for name, entry in given.items()}
        for name, entry in merged.items():
            if isinstance(entry, Mapping) and "use" not in map(str.lower, entry):
                merged[name] = {"use": name, **entry}
        if not any(merged.values()):
            raise InputError("At least one channel is needed.")
        return merged

    @property
    def active(self) -> dict[str, Channel]:
        return {name: channel for name, channel in self.channels.items() if channel}

    def _listed(self) -> dict[str, frozenset[str]]:
        listed = {}
        for name, channel in self.active.items():
            with at("channels", name, "yields"):
                listed[name] = channel.elements
        return listed

    def elements(self) -> Sequence[str]:
        listed = frozenset().union(*self._listed().values()) - {"H", "Li", "Be", "B"}
        return [element for element in in_order(listed) if not self.why_not(element)]

    def why_not(self, element: str) -> str | None:
        listed = self._listed()
        if element not in SOLAR_SCALES["asplund09"]:
            return "it has no solar abundance"
        for name, channel in self.active.items():
            if channel.table.attrs["kind"] == "gross" and element not in listed[name]:
                return f"not returned by the gross {name} table {channel.table.attrs.get('name')}"
        if "ccsn" in listed and ATOMIC_NUMBER[element] <= ATOMIC_NUMBER["Ge"]:
            table = self.active["ccsn"].table.attrs.get("name")
            return None if element in listed["ccsn"] else f"not in the ccsn table {table}"
        if any(element in elements for elements in listed.values()):
            return None
        tables = ", ".join(
            str(channel.table.attrs.get("name", name)) for name, channel in self.active.items()
        )
        return f"in none of the tables {tables}"

    def can_free(self, setting: str) -> bool:
        return setting.startswith(("channels.", "imf.", "lifetimes."))

    def sources(self, parameters: ParameterSet) -> list[Source]:
        return [Source(name, c, self.imf, self.lifetimes, parameters) for name, c in self.active.items()]

    def ssp_table(
        self,
        parameters: ParameterSet,
        values: Mapping[str, float] | None = None,
        ages: ArrayLike | None = None,
        metallicities: ArrayLike | None = None,
        elements: Sequence[str] | None = None,
    ) -> xr.Dataset:
        """What one Msun of stars has returned by each age (Gyr), for each birth metallicity and channel.

        A population born with mass fractions X has returned `net_yield + unprocessed * X` of an element.
        Parameters that are not in `values` stand at their centres.
        """
        age = np.unique(np.geomspace(0.001, 15, 100) if ages is None else np.asarray(ages, float))
        z = np.unique(
            np.geomspace(1e-5, 0.05, 16) if metallicities is None else np.asarray(metallicities, float)
        )
        if not (age.size and z.size and age[0] >= 0 and age[-1] <= 100 and z[0] >= 0 and z[-1] <= 0.2):
            raise InputError("Ages must be between 0 and 100 Gyr, and metallicities between 0 and 0.2.")
        if age.size * z.size > MAX_SSP_POINTS:
            raise InputError(f"A table may have at most {MAX_SSP_POINTS:,} pairs of age and metallicity.")
        names = in_order(["H", "He", *(elements or self.elements())])
        point = parameters.complete(values)
        if batch_size(point) > 1:
            raise InputError("A table is for one value of each parameter.")

        def total(source: Source, some_ages: Any) -> Any:
            parts = source.responses(z, Ages(some_ages), names)
            return sum(part.total(point, len(some_ages)) for part in parts)

        blocks = np.array_split(age, -(-age.size // 100))
        table = np.stack([np.hstack([total(s, block) for block in blocks]) for s in self.sources(parameters)])
        if not np.isfinite(table).all():
            given = ", ".join(f"{name} = {point[name][0]:g}" for name in values or ())
            raise InputError(
                f"There is no table at {given or 'the centres of the priors'}. A freed setting must lie "
                "within its prior, and `min_delay` below `horizon`."
            )
        axes, unit = ("channel", "Z", "age"), {"units": "Msun / Msun formed"}
        return xr.Dataset(
            {
                "net_yield": ((*axes, "element"), table[..., len(QUANTITIES) :], unit),
                "net_metals": (axes, table[..., METALS], unit),
                "unprocessed": (axes, table[..., UNPROCESSED], unit),
                "returned_mass": (axes, table[..., MASS] + table[..., UNPROCESSED], unit),
                "remnant_mass": (axes, table[..., REMNANTS], unit),
                "events": (axes, table[..., EVENTS], {"units": "1 / Msun formed"}),
            },
            {
                "channel": list(self.active),
                "Z": z,
                "age": ("age", age, {"units": "Gyr"}),
                "element": list(names),
            },
            {"format_version": SSP_FORMAT_VERSION, "model": self.model_dump_json()}
            | {name: float(value[0]) for name, value in point.items()},
        )
