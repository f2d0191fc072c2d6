import numpy as np
import pytest

from bsmkit.stats.reach import excluded_ranges, luminosity_factor, neighbours

MASSES = [1000, 1200, 1400]


def test_the_excluded_mass_is_exact_for_an_exponential_limit():
    limits = np.exp((np.array(MASSES) - 1310) / 150)
    assert excluded_ranges(MASSES, limits) == [(1000, pytest.approx(1310))]


@pytest.mark.parametrize(
    ("limits", "ranges"),
    [
        ([2, 3, 4], []),
        ([0.1, 0.2, 0.3], [(1000, 1400)]),
        ([2, 0.5, 2], [(1100, 1300)]),
        ([0.5, 2, 0.5], [(1000, 1100), (1300, 1400)]),
        ([0.5, 0.5, np.nan], [(1000, 1200)]),
        ([0.5, np.nan, 0.5], [(1000, 1000), (1400, 1400)]),
    ],
)
def test_exclusion_never_goes_beyond_the_known_limits(limits, ranges):
    assert excluded_ranges(MASSES, limits) == ranges


def test_a_mass_is_shared_between_its_two_neighbours():
    assert neighbours(1250, MASSES) == {1: 0.75, 2: 0.25}
    assert neighbours(1400, MASSES) == {2: 1.0}


@pytest.mark.parametrize("power", [1, 0.5, 0.2])
@pytest.mark.parametrize("now", [0.03, 0.9, 4])
def test_the_luminosity_needed_solves_a_power_law(now, power):
    factor = luminosity_factor(lambda f: now * f**-power, 0.01)
    assert factor == pytest.approx(now ** (1 / power), rel=0.03)


def test_no_luminosity_excludes_a_signal_below_the_systematic_floor():
    assert luminosity_factor(lambda f: 1.2 + f**-0.5, 0.01) == np.inf
