"""A user's own table, in each format."""

import os
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import gcekit
from gcekit import InputError

NET = """\
Z,mass,remnant_msun,species,net_msun
0.02,20,2,H,-5
0.02,20,2,He,3
0.02,20,2,O,1.9
0.02,20,2,Fe,0.1
0.02,10,1.5,H,-1.5
0.02,10,1.5,He,1
0.02,10,1.5,O,0.45
0.02,10,1.5,Fe,0.05
"""
# The same stars, born with 70% H, 28% He, 1.5% O and 0.5% Fe.
GROSS = """\
Z,mass,remnant_msun,species,gross_msun,birth
0.02,20,2,H,7.6,0.7
0.02,20,2,He,8.04,0.28
0.02,20,2,O,2.17,0.015
0.02,20,2,Fe,0.19,0.005
0.02,10,1.5,H,4.45,0.7
0.02,10,1.5,He,3.38,0.28
0.02,10,1.5,O,0.5775,0.015
0.02,10,1.5,Fe,0.0925,0.005
"""
NUPYCEE = """\
H Name: two stars
H Table: (M=20.0,Z=0.02)
H Lifetime: 1.0E+07
H Mfinal: 2.0
&Isotopes &Yields &X0 &Z &A
&H-1   &7.6  &0.7   &1 &1
&He-4  &8.04 &0.28  &2 &4
&O-16  &2.17 &0.015 &8 &16
&Fe-56 &0.04 &0.005 &26 &56
&Ni-56 &0.15 &0     &28 &56
H Table: (M=10.0,Z=0.02)
H Mfinal: 1.5
&Isotopes &X0 &Yields
&H-1   &0.7   &4.45
&He-4  &0.28  &3.38
&O-16  &0.015 &5.775D-01
&Fe-56 &0.005 &0.0425
&Ni-56 &0     &0.05
"""
EXPECTED = [[-0.15, 0.1, 0.045, 0.005], [-0.25, 0.15, 0.095, 0.005]]


def without(text, column):
    rows = [line.split(",") for line in text.splitlines()]
    at = rows[0].index(column)
    return "".join(",".join(row[:at] + row[at + 1 :]) + "\n" for row in rows)


def without_rows(text, part):
    return "".join(line for line in text.splitlines(keepends=True) if part not in line)


@pytest.fixture
def read(tmp_path):
    def read(content, channel="ccsn", **given):
        path = content if isinstance(content, Path) else tmp_path / "mine.csv"
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return gcekit.resolve("yields", {"file": path, **given}).table(channel)

    return read


FRACTIONS = "mass,Z,remnant_fraction,element,net_fraction\n" + "".join(
    f"{mass},0.02,{remnant},{element},{value}\n"
    for mass, remnant, row in zip((10, 20), (0.15, 0.1), EXPECTED, strict=True)
    for element, value in zip(("H", "He", "O", "Fe"), row, strict=True)
)
SAME = {
    "net": (NET, {}),
    "fractions": (FRACTIONS, {}),
    "gross with births": (GROSS, {}),
    "remnant by difference": (without(GROSS, "remnant_msun"), {}),
    "net without hydrogen": (without_rows(NET, ",H,"), {}),
    "gross without hydrogen": (without_rows(GROSS, ",H,"), {}),
    "by settings": (NET.replace("net_msun", "yield"), {"kind": "Net", "unit": "Msun"}),
    "other names": ("Metallicity,M (Msun),Mrem,Isotope,Net yield [M_sun]" + NET[NET.index("\n") :], {}),
    "remnant once": (NET.replace(",2,He", ",,He").replace(",1.5,H,", ",,H,"), {}),
    "isotopes": (
        NET.replace("O,1.9", "16O,1.8\n0.02,20,2,o-18,0.1").replace("O,0.45", "O16,0.45\n0.02,10,1.5,O18,0"),
        {},
    ),
    "undecayed": (
        NET.replace("Fe,0.1", "Fe56,0.01\n0.02,20,2,Ni56,0.09").replace("Fe,0.05", "Fe56,0.05"),
        {},
    ),
    "nickel counted in iron": (NET + "0.02,20,2,Ni56,0.1\n", {"unstable": "ignore"}),
    "spreadsheet": (
        "\ufeffMy yields;;;;\r\n;;;;\r\n"
        + NET.upper().replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        {},
    ),
    "spaces": ("# " + NET.replace(",", "  "), {}),
    "nupycee": (NUPYCEE, {}),
    "nupycee from Windows": ("\ufeff" + NUPYCEE.upper().replace("\n", "\r\n\r\n"), {}),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_same_table(read, form):
    text, given = SAME[form]
    table = read(text, **given)
    assert table.attrs["kind"] == "net" and list(table["element"].values) == ["H", "He", "O", "Fe"]
    np.testing.assert_allclose(table["yields"], EXPECTED)
    np.testing.assert_allclose(table["remnant"], [0.15, 0.1])
    np.testing.assert_allclose(table["unprocessed"], [0.85, 0.9])


BARE = without(GROSS, "birth")
REFUSED = [
    (NET.replace("net_msun", "yield_msun"), {}, "does not say whether its yields are net or gross"),
    (NET.replace("net_msun", "net"), {}, "does not say whether its yields are in Msun or fractions"),
    (NET, {"kind": "gross"}, "of the kind net, not gross"),
    (NET.replace("net_", "gross_"), {}, "line 6: the model of 10 Msun and Z = 0.02 ejects -1.5 of H"),
    (BARE.replace("gross_", "net_"), {}, "line 6: .* net yields sum to 8.5 Msun, not to 0"),
    (NET.replace("O,1.9", "O,19"), {}, "line 2: the model of 20 Msun .* does not conserve mass"),
    (BARE.replace("O,2.17", "O,3.17"), {}, "line 2: .* sum to 19 Msun, but it ejects 18 Msun"),
    (BARE.replace("gross_msun", "gross_fraction"), {}, "does not conserve mass"),
    (NET.replace("net_msun", "net_fraction"), {}, "makes 15 Msun of new matter, but ejects only 8.5"),
    (FRACTIONS.replace("remnant_fraction", "remnant"), {}, "rename 'remnant' to remnant_msun or"),
    (without_rows(BARE, ",H,"), {}, "gross yields without H and He"),
    (without(NET, "remnant_msun"), {}, "the remnants are missing"),
    (without(NET, "mass"), {}, "has no column mass"),
    (NET.replace("20,2,", "20,25,"), {}, "line 2: .* cannot leave a remnant of 25 Msun"),
    (NET.replace("20,2,O", "20,3,O"), {}, "line 4: remnant_msun is 3.0, but 2.0 in an earlier row"),
    (NET + "0.02,20,2,fe,0\n", {}, "line 10: fe is given a second time"),
    (NET + "0.02,20,2,Fe54,0\n", {}, "line 10: Fe is given both as an element and by isotope"),
    (NET + "0.02,20,2,Ni56,0.1\n", {}, "line 10: Fe .* may include it already"),
    (without_rows(NET, "Fe,0.05"), {}, "line 6: .* has no row for Fe"),
    (NET.replace("Fe,0.05", "Fe,"), {}, "line 9: the yield is missing"),
    (NET.replace("Fe,0.05", "Fee,0.05"), {}, "line 9: 'Fee' is neither an element"),
    (NET.replace(",H,", ",p,"), {}, "Write hydrogen as H"),
    (GROSS.replace(",H,", ",p,"), {}, "line 6: .* has 4.45 Msun of phosphorus, and no hydrogen"),
    (NET.replace("0.02,", "-1,"), {}, r"line 2: Z is -1, but must be the mass fraction .* not \[Fe/H\]"),
    (NET.replace("\n", "\n-,-,-,-,[g]\n", 1), {}, r"'net_msun' is in \[g\]"),
    (GROSS.replace(",0.7\n", ",0.2\n"), {}, "birth fractions that sum to 0.5"),
    (NET, {"birth_pattern": "asplund09"}, "is for gross yields"),
    ("# gcekit yield table format 99\n" + NET, {}, "has format 99.* Update gcekit"),
    ("Z,mass,H,He,O\n0.02,20,1,1,1\n0.02,25,1,1,1\n", {}, "has no column species.* a row for each model and"),
    ("species,gross_msun\nFe,0.7\n", {}, "holds events .* do not suit the channel ccsn"),
    (NET, {"channel": "agb"}, "holds stars of 10 to 20 Msun, which do not suit the channel agb"),
    (NUPYCEE.replace("&8.04", "&8,04"), {}, "line 7: '8,04' is not a number"),
    (NUPYCEE.replace("&0.28  &2", "&0.28"), {}, "line 7: it has 4 field"),
    (NUPYCEE.replace("&He-4  &8", "He-4  &8"), {}, "line 7: a row must begin with &"),
    (NUPYCEE.replace("H Mfinal: 1.5\n", ""), {}, "do not all have the same columns and header lines"),
    (NUPYCEE.replace("&2.17", "&21.7"), {}, "line 6: the model of 20 Msun .* does not conserve mass"),
    ("&Isotopes &Z=0.02\n&Eu-151 &0.5\n&Ba-138 &0.5\n", {}, "in Msun or fractions"),
    (b"\x89HDF\r\n\x1a\n" + bytes(100), {}, "is damaged"),
]


@pytest.mark.parametrize(("text", "given", "message"), REFUSED, ids=[case[2][:30] for case in REFUSED])
def test_a_doubtful_table_is_refused_with_its_cause(read, text, given, message):
    with pytest.raises(InputError, match=rf"(?=.*mine\.csv).*{message}"):
        read(text, **given)


def test_gross_without_births_stays_gross_and_says_so(read):
    table = read(BARE)
    assert table.attrs["kind"] == "gross" and "birth metals" in table.attrs["caveat"]
    np.testing.assert_allclose(table["unprocessed"], 0, atol=1e-12)


def test_a_birth_pattern_returns_the_published_ejecta_at_the_models_own_metallicity(read):
    table = read(BARE, birth_pattern="asplund09").isel(model=1)
    iron_at_birth = 0.02 * 0.001292 / 0.0134  # the photosphere of Asplund et al. (2009)
    returned = 20 * (table["yields"].sel(element="Fe") + table["unprocessed"] * iron_at_birth)
    assert table.attrs["kind"] == "net" and returned == pytest.approx(0.19, rel=0.01)


def test_unlisted_winds_count_as_unprocessed(read):
    table = read(GROSS.replace(",20,2,", ",30,2,")).isel(model=1)
    np.testing.assert_allclose(table["yields"] * 30, [-5, 3, 1.9, 0.1])


@pytest.mark.parametrize(
    ("text", "ejecta", "iron"),
    [
        ("species,yield_msun\nSi28,0.5\nNi56,0.7\nFe54,0.05\n", [1.25], [0.6]),
        ("species,ejecta_msun,gross_fraction\nSi,1.4,0.3\nFe,1.4,0.6\n", [1.4], [0.6]),
        ("&Isotopes &Z=0.02 &Z=0.002\n&Si-28 &0.5 &0.7\n&Fe-56 &0.75 &0.7\n", [1.4, 1.25], [0.5, 0.6]),
    ],
)
def test_events(read, text, ejecta, iron):
    table = read(text, "snia")
    np.testing.assert_allclose(table["ejecta_mass"], ejecta)
    np.testing.assert_allclose(table["yields"].sel(element="Fe"), iron)


def test_event_fractions_serve_a_channel_that_brings_its_own_mass(read):
    text = "H Mass fractions\n&Isotopes &Z=0.02\n&Eu-151 &0.5\n&Ba-138 &0.5\n"
    assert "ejecta_mass" not in read(text, "nsm") and read(text, "novae").attrs["channel"] == "novae"
    with pytest.raises(InputError, match="of unknown mass"):
        read(text, "snia")


def test_a_changed_file_is_read_again(read):
    assert read(NET).attrs["checksum"] != read(NET.replace("20,2,", "20,3,")).attrs["checksum"]


def test_netcdf_is_checked_like_any_table(read, tmp_path):
    path, table = tmp_path / "mine.nc", read(NET)
    table.to_netcdf(path, format="NETCDF3_CLASSIC")
    assert read(path).attrs["checksum"] == table.attrs["checksum"]
    for changed, message in [
        (table.assign_attrs(format_version=2), "has format 2"),
        (table.drop_attrs(), "is not a gcekit yield table"),
        (table.drop_vars("remnant"), r"has no variable remnant\(model\)"),
        (table.transpose(), r"has no variable yields\(model, element\)"),
        (table.assign(unprocessed=table["unprocessed"] * [1, 0.5]), "model 1: .* does not conserve mass"),
    ]:
        changed.to_netcdf(path)
        with pytest.raises(InputError, match=message):
            read(path)


def test_a_small_file_that_would_unpack_to_gigabytes_is_refused(read, tmp_path):
    with netCDF4.Dataset(tmp_path / "huge.nc", "w") as file:
        file.setncatts({"kind": "net", "format_version": 1})
        file.createDimension("model", 10**9)
        file.createDimension("element", 90)
        file.createVariable("yields", float, ("model", "element"), zlib=True)
    with pytest.raises(InputError, match="more than 2,000,000 yields"):
        read(tmp_path / "huge.nc")


@pytest.mark.downloads
def test_nupycees_isotopes_agree_with_chempys_elements(read):
    folder, name = "NuGrid/NuPyCEE", "yield_tables/agb_and_massive_stars_nugrid_MESAonly_fryer12delay.txt"
    path = gcekit.Download(
        f"{folder}/{name}",
        f"https://raw.githubusercontent.com/{folder}/1ef398beb9a26c1b53459449794ba5bfff65a3c4/{name}",
        "f2edf5ea29ed12d602022ae3605892b7cd0d4642eaf46945d813b2bdc9f002a1",
    ).fetch()
    table, ritter = read(path), gcekit.resolve("yields", "chempy/ritter17").table("ccsn")
    main = {"element": ["H", "He", "C", "O", "Mg", "Si", "Fe"]}
    massive = table["yields"].sel(main)[table["mass"].values >= 12]
    np.testing.assert_allclose(massive, ritter["yields"].sel(main), rtol=5e-3, atol=1e-5)


PIECES = [
    "",
    ",",
    "\n",
    "&",
    "-",
    "0",
    "9e99",
    "1e-320",
    "nan",
    "inf",
    "{}",
    '"',
    "H",
    "Ni56",
    "Z=",
    "\0",
    " ",
]


@settings(
    max_examples=int(os.environ.get("GCEKIT_FUZZ", "150")),
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(
    text=st.sampled_from([NET, GROSS, NUPYCEE, "Z,ejecta,species,gross_msun\n0,1.4,Fe,0.7\n0,1.4,Si,0.5\n"]),
    edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 6), st.sampled_from(PIECES)), max_size=4),
)
def test_a_damaged_file_gives_a_sound_table_or_an_input_error(read, text, edits):
    for where, length, piece in edits:
        at = int(where * len(text))
        text = text[:at] + piece + text[at + length :]
    try:
        table = read(text, "any")
    except InputError as error:
        assert "mine.csv" in str(error)
    else:
        rest = table["remnant"] + table["unprocessed"] if "mass" in table.coords else 0
        assert (table["yields"].sum("element") + rest <= 1.01).all()
