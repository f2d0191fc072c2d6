"""Figures of a limit and of a fit."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from bsmkit.configs.look import Style
from bsmkit.plots.comparisons import Grid, grid
from bsmkit.plots.figure import draw_to
from bsmkit.plots.room import legend_above, legend_beside
from bsmkit.plots.stacks import Distributions, distributions
from bsmkit.plots.style import COLOURS, ONE_SIGMA, TWO_SIGMA, plain
from bsmkit.stats import Fit, Limit
from bsmkit.stats.fit_results import ChannelFit
from bsmkit.support.files import file_name

_MU = "Signal strength μ"
_ROW_INCHES = 0.3


def save_limit_figures(limit: Limit, folder: Path, style: Style = "neutral") -> None:
    """Write `cls_scan`, from a limit that has a scan."""
    draw_to(folder / "cls_scan", style, [(cls_scan, limit)])


def save_fit_figures(fit: Fit, folder: Path, style: Style = "neutral") -> None:
    """Write the likelihood scan, pulls, impacts, correlations, and each channel's templates."""
    draw_to(folder / "likelihood_scan", style, [(likelihood_scan, fit)])
    if pulled := sum(estimate.pull is not None for estimate in fit.parameters):
        draw_to(folder / "pulls", style, [(pulls, fit)], (8, 1.5 + _ROW_INCHES * min(pulled, 80)))
    if fit.impacts:
        height = 2.2 + 1.3 * _ROW_INCHES * min(len(fit.impacts), 15)
        draw_to(folder / "impacts", style, [(impacts, fit)], (10, height))
        draw_to(folder / "correlations", style, [(correlations, fit)], (11, 8.5))
    samples = list(dict.fromkeys(name for c in fit.channels for name in c.prefit.samples))
    for number, channel in enumerate(fit.channels, start=1):
        both = [
            (partial(templates, fitted=after, samples=samples), channel) for after in (False, True)
        ]
        draw_to(folder / f"templates_{number}_{file_name(channel.name)}", style, both, (15, 6.5))


def cls_scan(limit: Limit, ax: Axes) -> None:
    """CLs against μ, with the expected band and the level that sets the limit."""
    mu = [point.mu for point in limit.scan]
    band = np.array([point.expected for point in limit.scan]).T
    ax.fill_between(mu, band[0], band[4], color=TWO_SIGMA, label="Expected ±2σ")
    ax.fill_between(mu, band[1], band[3], color=ONE_SIGMA, label="Expected ±1σ")
    ax.plot(mu, band[2], "k--", label=f"Expected: μ < {limit.expected.median:.3g}")
    if limit.observed is not None:
        observed = np.array([point.observed for point in limit.scan])
        ax.plot(mu, observed, "k.-", label=f"Observed: μ < {limit.observed:.3g}")
    alpha = 1 - limit.cl
    ax.axhline(alpha, color=COLOURS[2], label=f"{100 * limit.cl:g}% CL ({limit.method})")
    ax.set(xlabel=_MU, ylabel="CL$_s$", yscale="log", xlim=(mu[0], mu[-1]), ylim=(alpha / 50, 1.1))
    legend_above(ax, reverse=True)


def likelihood_scan(fit: Fit, ax: Axes) -> None:
    """The profiled -2 Δln L against μ."""
    scan, best = fit.scan, fit.mu.value
    low, high = scan.interval
    label = rf"$\mu = {best:.3g}^{{+{high - best:.2g}}}_{{-{best - low:.2g}}}$"
    ax.plot(scan.mu, scan.twice_delta_nll, color=COLOURS[0], linewidth=2, label=label)
    for sigmas in (1, 2):
        ax.axhline(sigmas**2, color=COLOURS[3], linestyle="--", linewidth=1)
        ax.text(1.01, sigmas**2, rf"${sigmas}\sigma$", transform=ax.get_yaxis_transform())
    top = max(4.5, np.nanmax(scan.twice_delta_nll))
    ax.set(xlabel=_MU, ylabel=r"$-2\,\Delta\ln L$", xlim=(scan.mu[0], scan.mu[-1]), ylim=(0, top))
    legend_above(ax, fontsize="medium")


def pulls(fit: Fit, ax: Axes, most: int = 80) -> None:
    """How far the fit moves and narrows each constrained parameter: the `most` most pulled."""
    pulled = [estimate for estimate in fit.parameters if estimate.pull is not None]
    kept = {e.name for e in sorted(pulled, key=lambda e: -abs(e.pull or 0))[:most]}
    shown = [estimate for estimate in pulled if estimate.name in kept]
    values, errors = np.array([(e.pull, e.pull_error) for e in shown], dtype=float).T
    ax.axvspan(-2, 2, color=TWO_SIGMA)
    ax.axvspan(-1, 1, color=ONE_SIGMA)
    ax.axvline(0, color="k", linestyle=":", linewidth=1)
    ax.errorbar(values, range(len(shown)), xerr=errors, fmt="ko", markersize=4)
    reach = max(3.0, 1.05 * np.max(np.abs(values) + np.nan_to_num(errors)))
    ax.set(xlabel=r"$(\hat\theta - \theta_0)\,/\,\Delta\theta$", xlim=(-reach, reach))
    _name_rows(ax, [estimate.name for estimate in shown], len(pulled))


def impacts(fit: Fit, ax: Axes, most: int = 15) -> None:
    """The parameters that move μ the most."""
    shown = fit.impacts[:most]
    rows = np.arange(len(shown))
    shifts = np.array([(i.up, i.down, i.prefit_up, i.prefit_down) for i in shown], dtype=float).T
    # The two signs lie side by side, for both may move μ the same way.
    for side, (sign, offset) in enumerate((("+", -0.19), ("-", 0.19))):
        colour, label = COLOURS[side], rf"$\hat\theta {sign} \sigma$"
        ax.barh(rows + offset, shifts[side], 0.38, color=colour, label=f"{label}, post-fit")
        prefit = shifts[side + 2]
        ax.barh(rows + offset, prefit, 0.38, fill=False, ec=colour, label=f"{label}, pre-fit")
    ax.axvline(0, color="k", linewidth=1)
    reach = 1.1 * np.abs(np.nan_to_num(shifts)).max() or 1.0
    ax.set(xlabel=r"Change in $\hat\mu$", xlim=(-reach, reach))
    legend_beside(ax)
    if fit.mu_at_bound:
        note = r"$\hat\mu$ lies at its bound:" "\nfit Asimov data\nwith a signal"
        ax.text(0.04, 0.04, note, transform=ax.transAxes)
    _name_rows(ax, [impact.name for impact in shown], len(fit.impacts))


def correlations(fit: Fit, ax: Axes, most: int = 15) -> None:
    """The correlations of μ and of the parameters that are most correlated with any other."""
    names = [estimate.name for estimate in fit.parameters]
    strength = np.abs(np.nan_to_num(fit.correlations) * (1 - np.eye(len(names)))).max(axis=1)
    strength[names.index(fit.mu.name)] = np.inf
    kept = np.sort(np.argsort(-strength, kind="stable")[:most])
    shown = [names[index] for index in kept]
    part = f", {len(kept)} of {len(names)} parameters" if len(kept) < len(names) else ""
    grid(
        Grid(fit.correlations[np.ix_(kept, kept)], shown, shown, {"title": f"Correlations{part}"}),
        ax,
    )


def templates(
    channel: ChannelFit, ax: Axes, *, fitted: bool = True, samples: Sequence[str] = ()
) -> None:
    """The data over the stacked samples, after the fit or before it, with their ratio below.

    Colours follow the order of `samples`, so that they can agree between channels.
    """
    prediction, count = channel.postfit if fitted else channel.prefit, len(channel.data)
    shown = Distributions(
        "Bin",
        np.arange(count + 1) - 0.5,
        dict.fromkeys(samples, np.zeros(count)) | prediction.samples,
        prediction.error,
        data=channel.data,
        title=f"{channel.name}, {'post' if fitted else 'pre'}-fit",
        error_label="Uncertainty",
    )
    distributions(shown, ax)
    ax.xaxis.set(
        major_locator=MaxNLocator(integer=True, min_n_ticks=1), minor_locator=NullLocator()
    )


def _name_rows(ax: Axes, names: list[str], of: int) -> None:
    ax.set_yticks(range(len(names)), [plain(name) for name in names], fontsize=11)
    ax.tick_params(axis="y", which="both", length=0)
    ax.set_ylim(len(names) - 0.5, -0.5)
    if len(names) < of:
        ax.set_ylabel(f"{len(names)} of {of} parameters", loc="center")
