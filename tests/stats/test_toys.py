from itertools import product

import numpy as np
import pytest
from scipy.special import xlogy
from scipy.stats import norm, poisson

from bsmkit.stats import cls, load_model, significance, upper_limit
from bsmkit.stats.profile import Profile
from bsmkit.support.errors import FitError

from . import models
from .slow_toys import Search


def limit_of(workspace, **options):
    return upper_limit(*load_model(workspace, validate=False), **options)


@pytest.mark.parametrize(
    ("b", "n", "exact"), [(0.05, 0, 3.00), (1, 0, 3.00), (1, 3, 6.78), (3, 3, 5.40)]
)
def test_one_bin_has_its_textbook_limit_by_default(b, n, exact):
    limit = limit_of(models.counting(1, b, n))
    assert limit.method == "toys"
    assert limit.observed == pytest.approx(exact, rel=0.005)


@pytest.mark.parametrize("b", [*np.geomspace(0.01, 100, 9), 0.17, 400])
def test_the_default_agrees_with_exact_poisson_cls_across_the_band(b):
    n = poisson.ppf(0.3, b)
    limit = limit_of(models.counting(1, b, n))
    exact = [models.exact_limit(b, n), *models.exact_band(b)]
    assert [limit.observed, *limit.expected] == pytest.approx(exact, rel=0.05)
    if limit.method == "toys":
        assert limit.observed == pytest.approx(exact[0], rel=0.01)


@pytest.mark.parametrize(("b", "n"), [(100, 0), (60, 25), (3, 50), (0.01, 6)])
def test_data_far_in_a_tail_get_their_exact_limit(b, n):
    limit = limit_of(models.counting(1, b, n))
    assert limit.observed == pytest.approx(models.exact_limit(b, n), rel=0.02)


@pytest.mark.parametrize("n", [0, 2])
def test_a_bin_with_signal_and_no_background_gives_the_poisson_limit(n):
    errors = models.modifier("staterror", "mc", [0.0])
    limit = limit_of(models.counting(1, 0, n, errors))
    assert limit.observed == pytest.approx(models.exact_limit(0, n), rel=0.01)


@pytest.mark.parametrize("kind", ["staterror", "shapesys"])
def test_an_empty_bin_changes_nothing(kind):
    plain = models.counting([2], [5], [4], models.modifier(kind, "error", [1]))
    padded = models.counting([2, 0], [5, 0], [4, 0], models.modifier(kind, "error", [1, 0]))
    for method, tolerance in (("asymptotic", 1e-6), ("auto", 0.04)):
        with_bin, without = (limit_of(w, method=method).observed for w in (padded, plain))
        assert with_bin == pytest.approx(without, rel=tolerance)


def test_no_events_tie_whatever_the_auxiliary_data():
    errors = [models.modifier("staterror", "mc", [0.3]), models.normsys("size", 0.8, 1.2)]
    assert limit_of(models.counting(1, 1, 0, *errors)).observed == pytest.approx(np.log(20), 1e-3)


def brute_force_cls(nll, outcomes, probabilities, observed, mu, nuisances):
    """CLs as a sum over outcomes, each fitted by trying a grid of parameters."""
    strengths = np.linspace(0, 4 * mu, 161)[:, None]  # holds mu itself, at index 40

    def q(outcome):
        profile = nll(outcome, strengths, nuisances).min(axis=1)
        return 2 * (profile[40] - profile.min()) if profile.argmin() < 40 else 0.0

    tail = np.array([q(outcome) for outcome in outcomes]) >= q(observed) - 1e-9
    fitted = {m: nuisances[nll(observed, m, nuisances).argmin()] for m in (mu, 0)}
    return probabilities(mu, fitted[mu])[tail].sum() / probabilities(0, fitted[0])[tail].sum()


@pytest.mark.parametrize("n", [1, 5])
def test_a_poisson_constraint_agrees_with_a_sum_over_all_outcomes(n):
    b, tau = 2.0, 4.0
    limit = limit_of(models.counting(1, b, n, models.modifier("shapesys", "e", [b / tau**0.5])))
    outcomes = np.array(list(product(range(30), range(22))))

    def nll(outcome, mu, gamma):
        rate = mu + gamma * b
        return rate - xlogy(outcome[0], rate) + tau * gamma - xlogy(outcome[1], gamma)

    def probabilities(mu, gamma):
        return poisson.pmf(outcomes, [mu + gamma * b, tau * gamma]).prod(axis=1)

    def exact(mu):
        gammas = np.linspace(1e-6, 6, 300)
        return brute_force_cls(nll, outcomes, probabilities, (n, tau), mu, gammas)

    assert exact(0.97 * limit.observed) > 0.05 > exact(1.03 * limit.observed)


def test_a_gaussian_constraint_agrees_with_a_sum_over_all_outcomes():
    b, n, size = 3.0, 4, 1.4
    workspace = models.counting(1, b, n, models.normsys("size", 1 / size, size))
    model, data = load_model(workspace, normsys="code1")
    ours = cls(model, data, mu=6.0, precision=0.01)
    # The observed auxiliary datum, 0, lies on the edge between two cells of this grid.
    outcomes = np.array(list(product(range(22), 0.16 * (np.arange(-28, 28) + 0.5))))

    def nll(outcome, mu, alpha):
        rate = mu + b * size**alpha
        return rate - xlogy(outcome[0], rate) + 0.5 * (alpha - outcome[1]) ** 2

    def probabilities(mu, alpha):
        return poisson.pmf(outcomes[:, 0], mu + b * size**alpha) * norm.pdf(outcomes[:, 1], alpha)

    exact = brute_force_cls(nll, outcomes, probabilities, (n, 0), 6.0, np.linspace(-5, 5, 301))
    assert ours.method == "toys"
    assert ours.observed == pytest.approx(exact, rel=0.03)


def test_several_bins_with_errors_agree_with_plain_toys_fitted_one_by_one():
    search = Search([1, 2], [6, 1.5], [7, 2], s_error=0.2, b_error=0.3, kappa=1.3)
    slow, error = search.cls(1.5, toys=600)
    ours = cls(*load_model(search.workspace(), normsys="code1"), mu=1.5)
    assert ours.method == "toys"
    assert ours.observed == pytest.approx(slow, abs=3 * error)


def thin_search(**options):
    return models.search(np.random.default_rng(0), 6, last=0.3, **options)


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_scaling_the_signal_scales_every_toy_limit(scale):
    plain, scaled = (limit_of(thin_search(scale=k), precision=0.03) for k in (1, scale))
    assert plain.method == "toys"
    assert scale * np.array([scaled.observed, *scaled.expected]) == pytest.approx(
        [plain.observed, *plain.expected], rel=1e-4
    )


@pytest.mark.parametrize("method", ["asymptotic", "toys"])
def test_the_expected_limit_is_the_same_without_the_observed(method):
    both, blind = (
        limit_of(thin_search(), method=method, precision=0.03, observed=o) for o in (True, False)
    )
    assert blind.observed is None
    assert blind.expected == both.expected


def test_errors_reach_the_precision_and_cover_the_scatter_between_seeds():
    limits = [limit_of(thin_search(), precision=0.03, seed=seed) for seed in range(24)]
    values = np.array([[limit.observed, *limit.expected] for limit in limits])
    errors = np.array([[limit.observed_error, *limit.expected_error] for limit in limits])
    assert (errors[:, [0, 3]] <= 0.03 * values[:, [0, 3]]).all()
    ratio = values.std(axis=0) / errors.mean(axis=0)
    assert ((ratio > 0.3) & (ratio < 1.4)).all()


def test_toys_agree_with_asymptotics_where_events_are_many():
    workspace = models.search(np.random.default_rng(1), 4, last=2000, systematics=True)
    formula, toys = limit_of(workspace), limit_of(workspace, method="toys")
    assert formula.method == "asymptotic"
    assert toys.observed == pytest.approx(formula.observed, rel=0.03)
    assert toys.expected == pytest.approx(formula.expected, rel=0.06)


def test_auto_looks_at_the_bins_that_hold_the_signal():
    assert limit_of(models.counting([50, 0], [1000, 0.1], [1000, 0])).method == "asymptotic"
    assert limit_of(models.counting([50, 2], [1000, 0.1], [1000, 0])).method == "toys"


@pytest.mark.parametrize(("error", "method"), [(0.05, "asymptotic"), (0.3, "toys")])
def test_auto_takes_toys_at_any_count_where_the_signal_is_very_uncertain(error, method):
    b = [1000, 300, 100]
    loaded = load_model(Search([1, 2, 3], b, b, error, 0.3, 1.5).workspace())
    assert {upper_limit(*loaded, cl=cl, precision=0.1).method for cl in (0.68, 0.95)} == {method}
    assert cls(*loaded, mu=20, precision=0.1).method == method


def test_cls_takes_the_method_of_the_limit_and_its_band_ascends():
    for kind in ("staterror", "shapesys"):
        loaded = load_model(models.counting(1, 2, 3, models.modifier(kind, "error", [5])))
        result = cls(*loaded, precision=0.05)
        assert result.method == upper_limit(*loaded, precision=0.1).method == "toys"
        assert list(result.expected) == sorted(result.expected)


def test_limits_cover_the_true_signal():
    # Each count has one limit, so the coverage is an exact sum.
    b, counts = 0.5, np.arange(12)
    limits = np.array([limit_of(models.counting(1, b, n)).observed for n in counts])
    for s in np.linspace(0.5, 12, 50):
        assert poisson.pmf(counts, s + b)[limits < s].sum() < 0.05


def fail_toys(monkeypatch, every):
    real = Profile.q

    def q(self, mu):
        values = real(self, mu)
        values[every::every] = np.nan
        return values

    monkeypatch.setattr(Profile, "q", q)


def test_failed_toys_are_counted_and_can_only_weaken_the_limit(monkeypatch):
    sound = limit_of(thin_search(), precision=0.05)
    fail_toys(monkeypatch, every=200)
    limit = limit_of(thin_search(), precision=0.05)
    assert sound.toys.failed == 0
    assert limit.toys.failed == pytest.approx(limit.toys.thrown / 200, rel=0.25)
    assert sound.observed < limit.observed < 1.2 * sound.observed


def test_many_failed_toys_give_no_number(monkeypatch):
    fail_toys(monkeypatch, every=5)
    with pytest.raises(FitError, match="toys did not converge"):
        limit_of(thin_search(), precision=0.05)


def test_toys_whose_first_fit_fails_are_retried(monkeypatch):
    workspace = thin_search(systematics=True)
    sound = limit_of(workspace, precision=0.05)
    real = Profile.__init__

    def from_bad_starts(self, experiment, data, start, tolerance):
        starts = np.tile(start, (len(data), 1))
        starts[100::100, experiment.model.config.par_slice("shape")] = np.nan
        real(self, experiment, data, starts, tolerance)

    monkeypatch.setattr(Profile, "__init__", from_bad_starts)
    limit = limit_of(workspace, precision=0.05)
    assert (limit.toys.retried, limit.toys.failed) == (9, 0)
    assert limit.observed == pytest.approx(sound.observed, rel=1e-3)


@pytest.mark.parametrize(("b", "n"), [(0.5, 4), (2, 15)])
def test_significance_from_toys_is_the_poisson_tail_even_beyond_five_sigma(b, n):
    result = significance(*load_model(models.counting(5, b, n)))
    assert result.method == "toys"
    assert result.observed == pytest.approx(norm.isf(poisson.sf(n - 1, b)), abs=0.02)
    median = poisson.median(5 + b)
    assert result.expected == pytest.approx(norm.isf(poisson.sf(median - 1, b)), abs=0.02)


def test_a_huge_signal_does_not_spoil_the_observed_significance():
    result = significance(*load_model(models.counting(1e4, 1, 4)))
    assert result.observed == pytest.approx(norm.isf(poisson.sf(3, 1)), abs=0.02)
    assert result.expected == pytest.approx(np.sqrt(2 * (10001 * np.log(10001) - 1e4)))


def test_pyhfs_fits_give_the_same_toy_limit():
    limit = limit_of(models.counting(1, 1, 3), engine="pyhf", precision=0.03)
    assert limit.method == "toys"
    assert limit.observed == pytest.approx(6.78, rel=0.02)
