"""The report's words and files, and the commands."""

import html
import json
import shutil
import sys
from types import SimpleNamespace
from typing import ClassVar

import matplotlib.figure
import pandas as pd
import pytest

import gcekit
from gcekit.cli.ranking import show
from gcekit.registry import registered
from gcekit.store import Store
from gcekit_report import outputs, tables, verdict


def page(folder):
    return html.unescape((folder / "report.html").read_text(encoding="utf-8"))


def figures(folder):
    return {path.name for path in (folder / "figures").iterdir()}


@pytest.mark.parametrize(
    ("evidences", "settings", "words"),
    [
        (
            [0, 1],
            {},
            "favour “v1”, with a probability of 0.909. Its evidence is 10 times that of the next, “v0”.",
        ),
        ([0, 0.3], {}, "The data only slightly favour “v1”"),
        ([0, 0.01, -3], {}, "No variant wins: “v1” and “v0” are tied"),
        ([0, -76], {"status": ["converged", "ruled out"]}, "ruled out; the nearest, “v1”, by about 76 dex."),
        ([0, -5, 0], {"status": ["converged", "converged", "failed"]}, "Of the variants that were fitted"),
        ([0, 0], {"status": ["failed", "converged"]}, "Only “v1” was fitted."),
        ([0], {"status": ["failed"]}, "there is no result"),
        ([0, 9], {"data": "ab"}, "2 different data sets, between which evidences cannot be compared."),
    ],
)
def test_the_answer(synthetic, evidences, settings, words):
    (sentence,) = verdict.answer(synthetic(evidences, **settings))
    assert words in sentence


def test_a_bad_fit_is_named_beside_the_answer(synthetic):
    result = synthetic([0, 1])
    result["v1"].attrs["notes"] = json.dumps(["A table is extrapolated.", "Warning: It fits badly."])
    assert verdict.warnings(result) == ["“v1”: Warning: It fits badly."]


def test_no_number_of_other_notes_hides_a_warning_in_the_terminal(synthetic, capsys):
    result = synthetic([0, 1])
    result.tree.attrs["notes"] = json.dumps([f"Read galaxy {number}." for number in range(30)])
    result["v0"].attrs["notes"] = json.dumps([f"Warning: Rival {number}." for number in range(30)])
    result["v1"].attrs["notes"] = json.dumps([*(f"Note {number}." for number in range(30)), "Warning: Bad."])
    show(result)
    printed = capsys.readouterr().out
    assert "The fits\n- [v1] Warning: Bad.\n" in printed and "Read galaxy 0." in printed


def test_tables_mark_ties_and_keep_data_sets_apart(synthetic):
    first, second, alone = tables.rankings(synthetic([0, 0.01, -3, 7, 8, 1], data="aaabbc"))
    assert [row[0] for row in first.rows] == ["=1", "=1", "3"]
    assert [row[3].text for row in second.rows] == ["0.909", "0.091"]
    assert not {"rank", "probability"} & set(alone.header)


def test_the_worst_stars_are_named(synthetic):
    result = synthetic([0], 20)
    result["v0"]["predictions"]["predicted"].values += 0.1
    assert tables.worst_stars(result) is None
    result["v0"]["predictions"]["predicted"].values[7, 1] += 0.2
    (row,) = tables.worst_stars(result).rows
    assert (row[0], row[1], row[-1].text) == ("test 7", "[Mg/Fe]", "-10.0")


def test_a_run_writes_everything(solar):
    names = ("ranking", "leave_one_out", "corner", "tracks", "shares", "goodness_of_fit")
    assert figures(solar.folder) == {f"{name}.svg" for name in names}
    best, tex = solar.ranking.iloc[0], (solar.folder / "summary.tex").read_text()
    assert f"1 & {best['variant']} & ${best['probability']:.3f}$ & ${best['log10_evidence']:.3f} \\pm" in tex
    for words in ("is used outside its grid", "Read 1 star from protosun", "gcekit-core", "Chabrier 2003"):
        assert words in page(solar.folder)


@pytest.mark.parametrize("status", [["failed"], ["failed", "converged"]])
def test_failed_variants_are_reported(synthetic, write, tmp_path, status):
    assert write(synthetic([0] * len(status), 5, status=status), tmp_path) == {}
    assert "“v0” failed." in page(tmp_path)
    assert "Failed: test" in page(tmp_path)


def test_users_text_stays_text_in_a_real_run(command, tmp_path, hostile):
    names = [f"=1+{hostile}{number}" for number in range(3)]
    stars = {"name": names, "[Fe/H]": [0, -0.2, 0.1], "[Mg/Fe]": [0, 0.9, 0], "age": 5}
    pd.DataFrame(stars).to_csv(tmp_path / "$<b>&_.csv", index=False)
    experiment = {
        "name": f"../{hostile}",
        "model": "chempy",
        "data": {"file": "$<b>&_.csv", "errors": 0.05},
        "parameters": {"log10_sfe": -0.3, "x_out": 0.5, "log10_sfr_peak": 0.55},
        "likelihood": "gaussian",
        "compare": {"=<i>_$": {f"={hostile}": {}, "@b/../c": {"parameters.alpha_imf": -2.3}}},
    }
    (tmp_path / "x.yaml").write_text(json.dumps(experiment))
    done = command("run", "x.yaml")
    assert done.returncode == 0, done.stderr
    (folder,) = (tmp_path / "results").iterdir()
    source = (folder / "report.html").read_text(encoding="utf-8")
    assert not any(words in source for words in ("<img src=x", "<b>", "<i>", "could not be drawn"))
    assert all(words in page(folder) for words in (names[1], "$<b>&_.csv", "The model fits badly"))
    assert r"\input" not in (folder / "summary.tex").read_text()
    assert list(pd.read_csv(folder / "summary.csv")["variant"]) == [f"'={hostile}", "'@b/../c"]
    assert {"tracks.svg", "star_probabilities.svg"} <= figures(folder)


class Broken(gcekit.Figure):
    """Fails only once it is rendered."""

    def draw(self, result):
        figure = matplotlib.figure.Figure()
        figure.text(0, 0, r"$\nonsense$")
        return figure


class Own(gcekit.Figure):
    """A plugin's caption."""

    section: ClassVar = "trust"

    def citations(self):
        return [gcekit.Citation("Own2001", "Own, A.", 2001)]

    def draw(self, result):
        return matplotlib.figure.Figure()


class Costly(Own):
    on_request: ClassVar = True


def test_plugins_add_figures_and_a_broken_one_is_named(synthetic, write, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "extra", SimpleNamespace(Broken=Broken, Own=Own, Costly=Costly))
    listed = {"broken": "extra:Broken", "../own": "extra:Own", "costly": "extra:Costly", "lost": "extra:Lost"}
    with registered({"figure": listed}):
        assert set(write(synthetic([0]), tmp_path)) == {"broken", "lost"}
    assert {"own.svg", "corner.svg"} <= figures(tmp_path)
    assert not {"costly.svg", "broken.svg"} & figures(tmp_path)
    assert "The figure broken could not be drawn" in page(tmp_path)
    assert "A plugin's caption." in page(tmp_path).partition('id="trust"')[2]
    assert "@misc{Own2001," in (tmp_path / "citations.bib").read_text()


def test_only_unedited_files_are_replaced_or_removed(tmp_path):
    names = ["figures/old.svg", "figures/old_edited.svg", "figures/same.svg", "summary.tex"]
    outputs.publish(tmp_path, dict.fromkeys(names, b"first"))
    for name in ("figures/old_edited.svg", "figures/mine.svg", "summary.tex", "summary.edited.tex"):
        (tmp_path / name).write_text(name)
    shutil.copy(tmp_path / "figures/old.svg", tmp_path / "figures/copy.svg")
    outputs.publish(tmp_path, dict.fromkeys(names[2:], b"second"))
    assert {p.relative_to(tmp_path).as_posix(): p.read_text() for p in tmp_path.rglob("[!.]*.*")} == {
        "figures/same.svg": "second",
        "summary.tex": "second",
        "figures/copy.svg": "first",
        "figures/mine.svg": "figures/mine.svg",
        "figures/old_edited.edited.svg": "figures/old_edited.svg",
        "summary.edited.tex": "summary.edited.tex",
        "summary.edited2.tex": "summary.tex",
    }


def test_an_interrupted_report_is_finished_cleanly(tmp_path):
    outputs.publish(tmp_path, {"figures/a.svg": b"1", "report.html": b"1"})
    (tmp_path / "blocked").mkdir()
    with pytest.raises(IsADirectoryError):
        outputs.publish(tmp_path, {"figures/a.svg": b"2", "blocked": b"2", "report.html": b"2"})
    assert (tmp_path / "report.html").read_text() == "1"
    outputs.publish(tmp_path, {"figures/a.svg": b"3", "report.html": b"3"})
    assert not list(tmp_path.rglob("*edited*"))


def test_a_newer_report_is_refused(tmp_path):
    (tmp_path / outputs.LEDGER).write_text('{"format_version": 99}')
    with pytest.raises(gcekit.InputError, match="newer gcekit"):
        outputs.publish(tmp_path, {"report.html": b""})


def test_report_redraws_the_same_bytes(command, solar, tmp_path):
    (tmp_path / "run").mkdir()
    shutil.copy(solar.folder / "result.nc", tmp_path / "run")
    assert command("report", "run", "--format", "PDF").returncode == 0
    for name in ("report.html", "summary.tex", "citations.bib", "figures/corner.svg"):
        assert (tmp_path / "run" / name).read_bytes() == (solar.folder / name).read_bytes()
    assert (tmp_path / "run/figures/corner.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.downloads
def test_extras(synthetic, write, tmp_path):
    assert write(synthetic([0]), tmp_path, extras=True) == {}
    assert {"beta_slice.svg", "alpha_distribution.svg"} <= figures(tmp_path)
    assert "Pinsonneault" in (tmp_path / "citations.bib").read_text()


def test_cite_gives_the_same_for_an_experiment_and_its_run(command, solar):
    written = (solar.folder / "citations.bib").read_text()
    assert command("cite", "solar").stdout == command("cite", solar.folder).stdout == written
    assert all(f"{{{key}," in written for key in ("Rybizki2017", "Philcox2018", "Nomoto2013"))
    assert "Rybizki et al. 2017, A&A 605, A59\n" in command("cite", "solar", "--plain").stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["report", "nowhere"], "There is no nowhere/result.nc"),
        (["report", ".", "--format", "jpg"], "--format"),
        (["cite", "solr"], "Did you mean 'solar'?"),
        (["cite", "."], "There is no result.nc"),
    ],
)
def test_bad_input(command, tmp_path, arguments, words):
    done = command(*arguments)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert words in done.stderr


def test_a_folder_in_use_is_left_alone(command, solar):
    with Store(solar.folder).locked():
        assert "Another run is using" in command("report", solar.folder).stderr
