from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import kstest, qmc

from bsmkit.constraints import MODELS, draw
from bsmkit.constraints.ini import Ini, read_ini
from bsmkit.constraints.sampling import scan_settings, unit_blocks
from bsmkit.constraints.walkers import Walkers
from bsmkit.support.errors import InputError

BOX = MODELS["CxSMDark"].ranges
quick = settings(max_examples=25, derandomize=True, deadline=None, database=None)


def cube(sampler, points, seed=1):
    blocks = islice(unit_blocks(BOX, sampler, seed, points, 64), points // 64 + 1)
    return np.hstack(list(blocks))[:, :points]


@quick
@given(st.integers(1, 700), st.integers(-(2**31), 2**31))
def test_a_latin_hypercube_has_one_point_in_each_stratum_across_blocks(points, seed):
    assert (np.sort(np.floor(cube("lhs", points, seed) * points)) == np.arange(points)).all()


def test_the_samplers_are_uniform_and_the_designs_are_more_even_than_chance():
    cubes = {sampler: cube(sampler, 1024) for sampler in ("uniform", "lhs", "sobol")}
    for points in cubes.values():
        assert min(kstest(row, "uniform").pvalue for row in points) > 1e-3
        assert np.abs(np.corrcoef(points) - np.eye(len(BOX))).max() < 0.12
    uniform, latin, sobol = (qmc.discrepancy(points.T) for points in cubes.values())
    assert sobol < latin < uniform


@pytest.mark.parametrize("sampler", ["uniform", "lhs", "sobol"])
def test_draws_follow_the_seed_and_fill_the_ranges(sampler):
    one, same, other = (draw("R2HDM", 1000, sampler=sampler, seed=seed) for seed in (1, 1, 2))
    np.testing.assert_equal(one, same)
    assert not np.isin(one["mA"], other["mA"]).any()
    for name, (low, high) in MODELS["R2HDM"].ranges.items():
        assert [one[name].min(), one[name].max()] == pytest.approx(
            [low, high], abs=(high - low) / 99
        )
    assert np.bincount(one["type"].astype(int))[1:] == pytest.approx(250, abs=50)


def test_walkers_find_a_class_that_no_draw_hit_and_spread_evenly_over_it():
    def classify(unit):
        return np.where(unit[0] > 0.5, 0, np.where(abs(unit[0] - unit[1]) < 0.002, 2, 1))

    start = np.random.default_rng(0).random((3, 50))
    assert 2 not in classify(start)
    points = np.hstack(list(Walkers(classify, start, seed=1).points(3001)))
    assert sorted(np.bincount(classify(points))) == [1000, 1000, 1001]
    assert np.unique(points, axis=1).shape[1] == 3001
    thin = points[:, classify(points) == 2]
    assert kstest(2 * thin[0], "uniform").statistic < 0.07


@quick
@given(st.lists(st.floats(-1e12, 1e12), min_size=2, max_size=2).map(sorted))
def test_an_ini_file_keeps_every_digit(tmp_path_factory, ends):
    ini = Ini({"alpha": tuple(ends), "type": (1, 4)}, {"BFB": "skip"})
    (path := tmp_path_factory.mktemp("ini") / "a.ini").write_text(ini.text)
    assert read_ini(path, ["alpha", "type"]) == ini
    assert "type = 1 4\n" in ini.text


@pytest.mark.parametrize("model", MODELS)
def test_scanners_ini_files_are_read(model, shared):
    ini = scan_settings(MODELS[model], shared / f"scanners/ini/{model}.ini")
    assert ini.severities["Higgs"] == "skip"
    assert next(iter(ini.ranges.values())) == (125.09, 125.09)


def test_an_ini_file_reads_the_same_however_it_was_typed(tmp_path):
    text = '\ufeff; mine\r\nbfb="0"\r\n\r\n[Scan]\r\n  MHB =\t0  2e2 # GeV\r\nseed = -5\r\n'
    (path := tmp_path / "a.ini").write_bytes(text.encode())
    assert read_ini(path, BOX) == Ini({"mHb": (0, 200)}, {"BFB": "ignore"}, {"seed": -5})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("mHb = 600 60", "line 3: the range of mHb, 600 to 60, is reversed"),
        ("mHb = 60", "line 3: .* no range for mHb"),
        ("mHb = 60,5 70,5", "line 3: .* no range for mHb"),
        ("mHb = nan 70", "line 3: .* no range for mHb"),
        ("mHb = -5 70", "line 3: mHb cannot range"),
        ("vs = 0 0", "line 3: vs cannot range"),
        ("alpah = 0 1", 'line 3: .*Did you mean "alpha"'),
        ("mHa = 1 2", "line 3: mHa is given twice"),
        ("Uni = skip", "line 3: Uni is out of place"),
        ("seed = 1.5", "line 3: .*whole number"),
        ("mHb 60 600", "line 3: .*NAME = VALUE"),
        ("", "no range for mHb, mHX, alpha, vs"),
    ],
)
def test_a_mistake_in_an_ini_file_is_named_with_its_line(line, message, tmp_path):
    (path := tmp_path / "a.ini").write_text(f"[scan]\nmHa = 125 125\n{line}\n")
    with pytest.raises(InputError, match=f"a.ini.*{message}"):
        scan_settings(MODELS["CxSMDark"], path)


def test_an_ini_file_may_have_pasted_spaces_but_may_not_be_empty(tmp_path):
    (path := tmp_path / "é 1.ini").write_text("BFB =\xa0ignore\n", "utf-8")
    assert read_ini(path, BOX).severities == {"BFB": "ignore"}
    path.write_text("; nothing\n")
    with pytest.raises(InputError, match="holds no settings"):
        read_ini(path, BOX)


def test_any_whole_number_of_points_is_drawn_and_no_other():
    for points in (np.int64(1000), 1e3):
        np.testing.assert_equal(draw("R2HDM", points), draw("R2HDM", 1000))
    for points in (-5, 2.5):
        with pytest.raises(InputError, match=f"points: {points} is no number of points"):
            draw("R2HDM", points)
