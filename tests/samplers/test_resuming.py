import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gcekit
from gcekit import Context, InputError
from gcekit.sampling.journal import FILE, journalled

from . import known

BATCHES = np.split(np.random.default_rng(0).standard_normal((20, 2)), [3, 4, 10])


def ask(problem, folder, batches=BATCHES):
    with journalled(problem, Context(checkpoint=folder)) as journal:
        return np.concatenate([journal.log_likelihood_at(z) for z in batches])


@pytest.mark.parametrize(
    "settings",
    [{"use": "emcee", "effective_samples": 200}, {"use": "dynesty", "live_points": 60}],
    ids=lambda s: s["use"],
)
def test_an_interrupted_sampler_resumes_to_the_same_numbers_without_repeating_calls(
    settings, tmp_path, capsys
):
    sampler, problem = gcekit.resolve("sampler", settings), known.normal(2)
    whole = sampler.sample(problem, Context())
    stopped = known.normal(2)

    def interrupted(x):
        if stopped.calls > problem.calls / 2:
            raise KeyboardInterrupt
        return problem.function(x)

    stopped.function = interrupted
    with pytest.raises(KeyboardInterrupt):
        sampler.sample(stopped, Context(checkpoint=tmp_path))
    again = known.normal(2)
    resumed = sampler.sample(again, Context(checkpoint=tmp_path))
    assert again.calls == problem.calls - stopped.calls + 2  # the interrupted batch, and the first as a check
    assert np.array_equal(resumed.z, whole.z) and np.array_equal(resumed.log_weights, whole.log_weights)
    assert (resumed.log_evidence, resumed.diagnostics) == (whole.log_evidence, whole.diagnostics)
    assert capsys.readouterr() == ("", "")


@given(st.integers(0, 194), st.booleans())
def test_a_damaged_journal_gives_the_same_values_and_is_mended(position, truncated):
    with tempfile.TemporaryDirectory() as name:
        folder, problem = Path(name), known.normal(2)
        expected, whole = ask(problem, folder), (folder / FILE).read_bytes()
        rest = b"" if truncated else bytes([0]) + whole[position + 1 :]
        (folder / FILE).write_bytes(whole[:position] + rest)
        assert np.array_equal(ask(problem, folder), expected)
        assert (folder / FILE).read_bytes() == whole


def test_a_journal_of_other_points_or_another_likelihood_is_not_used(tmp_path):
    ask(known.normal(2), tmp_path)
    changed = known.normal(2, offset=2)
    assert np.array_equal(ask(changed, tmp_path), ask(changed, None))
    moved = [BATCHES[0], *(z + 1 for z in BATCHES[1:])]
    assert np.array_equal(ask(changed, tmp_path, moved), ask(changed, None, moved))


def test_a_newer_journal_is_refused_and_kept(tmp_path):
    newer = b"gcekit journal\n" + (2).to_bytes(4, "little") + b"more"
    (tmp_path / FILE).write_bytes(newer)
    with pytest.raises(InputError, match="format 2, from a newer gcekit"):
        ask(known.normal(2), tmp_path)
    assert (tmp_path / FILE).read_bytes() == newer
