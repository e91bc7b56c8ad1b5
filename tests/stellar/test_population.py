import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.integrate import quad
from scipy.optimize import brentq

import gcekit
from gcekit import InputError


def ssp(values=None, ages=(0.02, 1.0, 13.8), metallicities=(0.02,), **model):
    variant = gcekit.load({"model": {"use": "chempy", **model}}).variant()
    return variant.model.ssp_table(variant.parameters, values, ages, metallicities)


def chabrier(alpha):
    def shape(m):
        low = np.exp(-(np.log10(min(m, 1) / 0.079) ** 2) / (2 * 0.69**2)) / min(m, 1)
        return low * max(m, 1) ** alpha

    total = quad(lambda m: m * shape(m), 0.1, 100, points=[1])[0]
    return lambda m: shape(m) / total


@pytest.mark.parametrize("alpha", [-3.2, -2.3, -1.5])
def test_supernova_yields_are_the_imf_integral_of_the_nearest_star(alpha):
    imf, found = chabrier(alpha), ssp({"alpha_imf": alpha}).sel(channel="ccsn", Z=0.02, age=1.0)
    table = gcekit.resolve("yields", "chieffi04").table("ccsn")
    stars = table.isel(model=np.flatnonzero(table["Z"] == 0.02))
    masses, oxygen = stars["mass"].values, stars["yields"].sel(element="O").values
    jumps = (masses[1:] + masses[:-1]) / 2
    expected = quad(lambda m: imf(m) * m * oxygen[np.abs(masses - m).argmin()], 8, 40, points=jumps)[0]
    assert found["net_yield"].sel(element="O") == pytest.approx(expected, rel=5e-4)
    assert found["events"] == pytest.approx(quad(imf, 8, 40)[0], rel=5e-4)


@pytest.mark.parametrize("age", [0.02, 1.0, 13.8])
def test_all_that_has_died_is_returned_or_a_remnant(age):
    s = 0.02 / 0.015
    log_myr = np.poly1d([0.74 + 0.11 * s, -3.10 - 0.35 * s, 3.79 + 0.24 * s])
    turnoff = 10 ** brentq(lambda x: log_myr(x) - np.log10(1000 * age), -1, 1.9)
    table = ssp().sel(Z=0.02, age=age).sum("channel")
    dead = quad(lambda m: chabrier(-2.3)(m) * m, turnoff, 100)[0]
    assert table["returned_mass"] + table["remnant_mass"] == pytest.approx(dead, rel=1e-3)


def test_type_ia_events_and_their_mass_budget():
    table = ssp({"log10_n_ia": -3.0}).sel(channel="snia", Z=0.02)
    share = quad(lambda t: t**-1.12, 0.158, 1)[0] / quad(lambda t: t**-1.12, 0.158, 13.8)[0]
    np.testing.assert_allclose(table["events"], [0, 1e-3 * share, 1e-3])
    np.testing.assert_allclose(table["remnant_mass"], -0.66 * table["events"])
    light = table["net_yield"].sel(element=["H", "He"]).sum("element")
    np.testing.assert_allclose(light + table["net_metals"], 0.66 * table["events"])


def test_yields_are_linear_in_log_metallicity_and_held_outside_the_grid():
    carbon = ssp(metallicities=[0.001, 0.006**0.5 * 0.001**0.5, 0.006, 0.02, 0.1])["net_yield"]
    low, middle, high, top, beyond = carbon.sel(channel="ccsn", age=1.0, element="C").values
    assert middle == pytest.approx((low + high) / 2)
    assert beyond == pytest.approx(top)


def test_kroupa_has_its_published_slopes():
    mass = np.array([0.2, 0.4, 0.6, 0.9, 2, 50])
    density = gcekit.resolve("imf", "kroupa").density(mass, {"alpha_imf": np.array([-2.7])})[0]
    np.testing.assert_allclose((np.diff(np.log(density)) / np.diff(np.log(mass)))[::2], [-1.3, -2.3, -2.7])


def test_the_command_writes_the_same_table_as_netcdf_and_csv(command, tmp_path):
    for name in ("ssp.nc", "ssp.csv"):
        done = command("ssp", "solar", "--variant", "nomoto13", "--out", name, "--set", "alpha_imf=-2.5")
        assert done.returncode == 0, done.stderr
    stored = xr.load_dataset(tmp_path / "ssp.nc")
    assert (stored.attrs["format_version"], stored.attrs["alpha_imf"]) == (1, -2.5)
    iron = stored["net_yield"].sel(element="Fe").values.ravel()
    np.testing.assert_allclose(pd.read_csv(tmp_path / "ssp.csv")["Fe"], iron, rtol=1e-6)
    assert command("ssp", "solar", "--variant", "nomoto13", "--out", "ssp.nc").returncode == 2


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("model.channels.ccsn.max_mass=60", "no table at model.channels.ccsn.max_mass = 60"),
        ("model.channels.snia.min_delay=14", "no table at model.channels.snia.min_delay = 14"),
        ("alpha_imf=[-2.3, -2.5]", "one value of each parameter"),
    ],
)
def test_values_that_give_no_table_are_refused(command, tmp_path, given, cause):
    (tmp_path / "freed.yaml").write_text(
        "model: chempy\nelements: [Fe]\nparameters:\n"
        "  model.channels.ccsn.max_mass: {min: 30, max: 40}\n"
        "  model.channels.snia.min_delay: {min: 0.1, max: 1}\n"
    )
    done = command("ssp", "freed.yaml", "--out", "ssp.csv", "--set", given)
    assert done.returncode == 2 and cause in done.stderr
    assert not (tmp_path / "ssp.csv").exists()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("0,1\n2,-1\n", "line 3: the rate is negative"),
        ("2,1\n1,1\n", "does not rise"),
        ("0,1\n9e9,1\n", "Gyr"),
    ],
)
def test_a_bad_history_is_refused(tmp_path, rows, cause):
    (tmp_path / "sfh.csv").write_text("time,rate\n" + rows)
    with pytest.raises(InputError, match=cause):
        gcekit.load({"model": {"use": "chempy", "sfh": {"file": tmp_path / "sfh.csv"}}}).simulate()


def test_a_history_is_read_by_its_column_names_and_an_age_is_not_taken_for_a_time(tmp_path):
    def history(text):
        (tmp_path / "sfh.csv").write_text(text)
        return gcekit.resolve("sfh", {"file": tmp_path / "sfh.csv"}).history(np.array([1.0]), {})

    assert history("SFR;note;Time (Gyr)\n1,5;a;0\n2,5;b;2\n") == (2.0, 1.75)
    for header in ("age,rate", "lookback,sfr", "time_myr,rate"):
        with pytest.raises(InputError, match="in Gyr"):
            history(f"{header}\n0,1\n2,3\n")
