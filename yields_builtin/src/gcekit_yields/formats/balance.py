"""Puts a user's models into the common form, and checks that they conserve mass."""

from collections.abc import Collection

import numpy as np
import xarray as xr

from gcekit import Array, InputError, event_table, stellar_table
from gcekit.elements import ATOMIC_WEIGHT, SOLAR_SCALES
from gcekit_yields.formats.rows import Kind, Models, Unit
from gcekit_yields.grids import net

LEAST_LISTED = 0.4
"""Of a gross table's ejecta. Published tables that leave out the winds list as little as half."""

_MOST_PHOSPHORUS = 0.005
"""Of a star's mass. More than this is protons."""
_GROSS_CAVEAT = (
    "These yields are gross: a star returns the birth metals of the model, whatever it was made of. "
    "A column of birth fractions, or the setting `birth_pattern`, makes them net."
)


def events(models: Models, unit: Unit, tolerance: float) -> xr.Dataset:
    _refuse_negative(models, "An event's yields are the masses that it ejects.", tolerance * 1e-3)
    total, ejecta = sum(models.yields.values(), np.zeros(1)), models.columns.get("ejecta_msun")
    models.refuse(total <= 0, "ejects nothing.")
    if ejecta is not None:
        models.refuse(~((ejecta >= 1e-12) & (ejecta < 1e6)), "cannot eject {:g} Msun.", ejecta)
    elif unit == "msun":
        ejecta = total
    whole = ejecta if unit == "msun" and ejecta is not None else 1.0
    cause = "does not conserve mass: its yields sum to {:.4g} times its ejecta."
    models.refuse(total > whole * (1 + tolerance), cause, total / whole)
    fractions = {element: value / whole for element, value in models.yields.items()}
    return event_table(yields=fractions, metallicity=models.columns["Z"], ejecta_mass=ejecta)


def stars(models: Models, kind: Kind, unit: Unit, tolerance: float, pattern: str | None) -> xr.Dataset:
    z, mass = models.columns["Z"], models.columns["mass"]
    yields = {element: value / (mass if unit == "msun" else 1) for element, value in models.yields.items()}
    if "P" in yields and "H" not in yields:
        cause = "has {:.4g} Msun of phosphorus, and no hydrogen. Write hydrogen as H or H1, not p."
        models.refuse(np.abs(yields["P"]) > _MOST_PHOSPHORUS, cause, yields["P"] * mass)
    remnant = _remnant(models, yields if kind == "gross" else {}, tolerance)
    unprocessed, caveat = models.columns.get("unprocessed"), ""
    if kind == "gross":
        _check_gross(models, yields, 1 - remnant, tolerance)
        birth = scaled_solar(pattern, z, yields) if pattern else models.birth
        if birth:
            _check_birth(models, birth)
            # What a table with hydrogen and helium leaves unlisted, such as winds, was not processed.
            listed = {"H", "He"} <= yields.keys()
            processed = sum(yields.values()) / sum(birth.values()) if listed else 1 - remnant
            kind, yields, unprocessed = "net", net(yields, birth, processed), None
        elif {"H", "He"} <= yields.keys():
            caveat = _GROSS_CAVEAT
        else:
            raise InputError(
                f"{models.place(0)}: gross yields without H and He cannot be told from birth matter. Add "
                "them, or a column `birth` of mass fractions, or set `birth_pattern: asplund09`."
            )
    else:
        _check_net(models, yields, 1 - remnant, tolerance)
    if "H" not in yields and unprocessed is None:
        yields["H"] = -sum(yields.values(), np.zeros(1))
    if unprocessed is not None:
        parts = remnant + unprocessed + sum(yields.values())
        cause = "does not conserve mass: remnant, yields and unprocessed part sum to {:.4g} of the star."
        models.refuse(np.abs(parts - 1) > tolerance, cause, parts)
    return stellar_table(
        metallicity=z,
        mass=mass,
        remnant=remnant,
        yields=yields,
        unprocessed=unprocessed,
        kind=kind,
        caveat=caveat,
    )


def scaled_solar(scale: str, z: Array, elements: Collection[str]) -> dict[str, Array]:
    """Birth fractions with the Sun's pattern of metals, and helium that rises with Z."""
    metals = {e: 10**x * ATOMIC_WEIGHT[e] for e, x in SOLAR_SCALES[scale].items() if e not in ("H", "He")}
    helium, total = 0.2485 + 1.54 * z, sum(metals.values())  # through the proto-Sun: Y 0.2703, Z 0.0142
    light = {"H": 1 - helium - z, "He": helium}
    return {element: light.get(element, metals.get(element, 0) / total * z) for element in elements}


def _remnant(models: Models, gross: dict[str, Array], tolerance: float) -> Array:
    mass = models.columns["mass"]
    if "remnant_fraction" in models.columns:
        remnant = models.columns["remnant_fraction"]
    elif "remnant_msun" in models.columns:
        remnant = models.columns["remnant_msun"] / mass
    elif {"H", "He"} <= gross.keys():
        remnant = np.maximum(1 - sum(gross.values(), np.zeros(1)), 0)
        cause = "has no remnant given, and its yields leave {:.0%} of it. Add a column remnant_msun."
        models.refuse(remnant > np.where(mass < 1.5, 0.8, 0.5), cause, remnant)
    else:
        raise InputError(f"{models.place(0)}: the remnants are missing. Add a column remnant_msun.")
    cause = "cannot leave a remnant of {:g} Msun."
    models.refuse(~((remnant >= 0) & (remnant <= 1 + tolerance)), cause, np.clip(remnant, -1e9, 1e9) * mass)
    return np.minimum(remnant, 1)


def _refuse_negative(models: Models, hint: str, noise: float) -> None:
    for element, value in models.yields.items():
        models.refuse(
            value < -noise, f"ejects {{:g}} of {element}, which is less than nothing. {hint}", value
        )


def _check_gross(models: Models, yields: dict[str, Array], ejected: Array, tolerance: float) -> None:
    _refuse_negative(models, "Are the yields net?", tolerance * 1e-3)
    total, mass = sum(yields.values(), np.zeros(1)), models.columns["mass"]
    short = (total < LEAST_LISTED * ejected - tolerance) & ({"H", "He"} <= yields.keys())
    models.refuse(
        (total > ejected + tolerance) | short,
        "does not conserve mass: its gross yields sum to {:.4g} Msun, but it ejects {:.4g} Msun. "
        "Check the unit and the remnant.",
        total * mass,
        ejected * mass,
    )


def _check_birth(models: Models, birth: dict[str, Array]) -> None:
    total = sum(birth.values(), np.zeros(1))
    least = 0.75 if {"H", "He"} <= birth.keys() else 0
    models.refuse((total > 1.02) | (total < least), "has birth fractions that sum to {:.4g}, not 1.", total)


def _check_net(models: Models, yields: dict[str, Array], ejected: Array, tolerance: float) -> None:
    z, mass = models.columns["Z"], models.columns["mass"]
    total = sum(yields.values(), np.zeros(1))
    if "H" in yields:
        models.refuse(
            np.abs(total) > tolerance,
            "does not conserve mass: its net yields sum to {:.4g} Msun, not to 0. Are they gross? If "
            "some elements are left out on purpose, leave out H too.",
            total * mass,
        )
    made = sum((np.maximum(value, 0) for value in yields.values()), np.zeros(1))
    cause = "makes {:.4g} Msun of new matter, but ejects only {:.4g} Msun. Check the unit and the remnant."
    models.refuse(made > ejected + tolerance, cause, made * mass, ejected * mass)
    for element, value in yields.items():
        if element not in ("H", "He"):
            cause = f"destroys {{:.4g}} Msun of {element}, more than all the metals that it had."
            models.refuse(value < -z - tolerance, cause, -value * mass)
