"""The commands that take a pyhf workspace: limit, cls, significance and fit."""

import json
import math
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from bsmkit.analysis.cli.options import Json, Style
from bsmkit.support.errors import BsmkitError, InputError

if TYPE_CHECKING:
    from bsmkit.stats import ActiveBound, CLs, Limit, ToyCount


Workspace = Annotated[Path, Argument(help="A pyhf workspace, in JSON.")]
Patches = Annotated[
    list[str] | None,
    Option("--patch", help="A JSON patch, or FILE#NAME from a patch set. May be repeated."),
]
Measurement = Annotated[str | None, Option(help="Which measurement, if there are several.")]
Normsys = Annotated[Literal["code1", "code4"], Option(help="Interpolation of normsys.")]
Histosys = Annotated[Literal["code0", "code2", "code4p"], Option(help="Interpolation of histosys.")]
Method = Annotated[
    Literal["auto", "asymptotic", "toys"],
    Option(help="auto takes the asymptotic formulas where they hold, and toys elsewhere."),
]
Engine = Annotated[
    Literal["native", "pyhf"], Option(help="pyhf does every fit with pyhf: a slow cross-check.")
]
Precision = Annotated[float, Option(help="Relative error of the observed and median result.")]
Seed = Annotated[int, Option(help="Seed of the toys.")]
Plots = Annotated[Path | None, Option(metavar="DIR", help="Write the figures to this folder.")]

_IMPACTS_SHOWN = 10


def limit(
    workspace: Workspace,
    patches: Patches = None,
    method: Method = "auto",
    cl: Annotated[float, Option(help="Confidence level.")] = 0.95,
    engine: Engine = "native",
    precision: Precision = 0.01,
    seed: Seed = 0,
    measurement: Measurement = None,
    normsys: Normsys = "code4",
    histosys: Histosys = "code4p",
    plots: Plots = None,
    style: Style = "neutral",
    as_json: Json = False,
) -> None:
    """Set a CLs upper limit on the signal strength."""
    from bsmkit import stats

    _check_style_option(style, plots)
    task = partial(stats.upper_limit, cl=cl, method=method, engine=engine, scan=bool(plots))
    result = _on_workspace(
        partial(task, precision=precision, seed=seed),
        *(workspace, patches, measurement, normsys, histosys),
    )
    if plots:
        from bsmkit.plots.inference import save_limit_figures

        save_limit_figures(result, plots, style)
    if as_json:
        _print_json(result, omit="scan")
    else:
        _print_band(f"Upper limit on μ at {100 * cl:g}% CL", result)


def cls(
    workspace: Workspace,
    patches: Patches = None,
    mu: Annotated[float, Option(help="The signal strength to test.")] = 1.0,
    method: Method = "auto",
    engine: Engine = "native",
    precision: Precision = 0.02,
    seed: Seed = 0,
    measurement: Measurement = None,
    normsys: Normsys = "code4",
    histosys: Histosys = "code4p",
    as_json: Json = False,
) -> None:
    """Compute CLs for one signal strength."""
    from bsmkit import stats

    task = partial(stats.cls, mu=mu, method=method, engine=engine, precision=precision, seed=seed)
    result = _on_workspace(task, workspace, patches, measurement, normsys, histosys)
    if as_json:
        _print_json(result)
    else:
        _print_band(f"CLs at μ = {mu:g}", result)


def significance(
    workspace: Workspace,
    patches: Patches = None,
    mu: Annotated[float, Option(help="The signal strength of the expected significance.")] = 1.0,
    method: Method = "auto",
    engine: Engine = "native",
    precision: Precision = 0.01,
    seed: Seed = 0,
    measurement: Measurement = None,
    normsys: Normsys = "code4",
    histosys: Histosys = "code4p",
    as_json: Json = False,
) -> None:
    """Compute the discovery significance."""
    from bsmkit import stats

    task = partial(
        stats.significance, mu=mu, method=method, engine=engine, precision=precision, seed=seed
    )
    result = _on_workspace(task, workspace, patches, measurement, normsys, histosys)
    if as_json:
        _print_json(result)
        return
    print(f"Discovery significance in σ, {_source(result.toys)}")
    print(f"  observed  {_number(result.observed, result.observed_error)}", end="  ")
    print(f"(p = {result.p_value:.3g})")
    print(f"  expected  {_number(result.expected, result.expected_error)}  (μ = {mu:g})")
    _print_active_bounds(result.active_bounds)


def fit(
    workspace: Workspace,
    patches: Patches = None,
    asimov: Annotated[
        float | None, Option(metavar="MU", help="Fit the mean data of this signal strength.")
    ] = None,
    seed: Seed = 0,
    measurement: Measurement = None,
    normsys: Normsys = "code4",
    histosys: Histosys = "code4p",
    plots: Plots = None,
    style: Style = "neutral",
    as_json: Json = False,
) -> None:
    """Fit the signal strength, with pulls, correlations, impacts and the goodness of fit."""
    from bsmkit import stats

    _check_style_option(style, plots)
    task = partial(stats.fit, asimov=asimov, seed=seed)
    result = _on_workspace(task, workspace, patches, measurement, normsys, histosys)
    if plots:
        from bsmkit.plots.inference import save_fit_figures

        save_fit_figures(result, plots, style)
    if as_json:
        _print_json(result)
        return
    low, high = result.scan.interval
    goodness = result.goodness
    print(f"{result.mu.name} = {result.mu.value:.4g}, 68% interval [{low:.4g}, {high:.4g}]")
    print(f"Goodness of fit: p = {goodness.p_value:.3f}, {_source(goodness.toys)}")
    _print_active_bounds(result.active_bounds)
    if result.mu_at_bound:
        print(f"{result.mu.name} lies at its bound. For the impacts on a signal, add --asimov 1.")
    estimates = {estimate.name: estimate for estimate in result.parameters}
    if shown := result.impacts[:_IMPACTS_SHOWN]:
        width = max(len("parameter"), *(len(impact.name) for impact in shown))
        print(f"\n{'parameter':{width}}     value    error    pull    Δμ(+1σ)    Δμ(-1σ)")
    for impact in shown:
        estimate = estimates[impact.name]
        pull = "" if estimate.pull is None else f"{estimate.pull:+.2f}"
        print(
            f"{impact.name:{width}} {estimate.value:9.3f} {estimate.error:8.3f} {pull:>7} "
            f"{impact.up:+10.3g} {impact.down:+10.3g}"
        )
    if hidden := len(result.impacts) - len(shown):
        print(f"and {hidden} with smaller impacts, which --json lists")


def _check_style_option(style: str, plots: Path | None) -> None:
    if style != "neutral" and plots is None:
        raise InputError(f"--style {style} has no effect without figures. Add --plots DIR.")


def _on_workspace[Result](
    task: Callable[..., Result],
    workspace: Path,
    patches: list[str] | None,
    measurement: str | None,
    normsys: Normsys,
    histosys: Histosys,
) -> Result:
    """Call `task` with the model and the data. Its refusals get the names of the files."""
    from bsmkit.stats.workspace import describe, load_model
    from bsmkit.support.progress import console

    model, data = load_model(
        workspace,
        patches=patches or (),
        measurement=measurement,
        normsys=normsys,
        histosys=histosys,
    )
    try:
        with console.status("Fitting"):  # toys of a large model can take a minute
            return task(model, data)
    except BsmkitError as error:
        raise type(error)(f"{describe(workspace, patches or ())}: {error}") from None


def _print_band(title: str, result: Limit | CLs) -> None:
    print(f"{title}, {_source(result.toys)}")
    print(f"  observed      {_number(result.observed, result.observed_error)}")
    labels = ("expected -2σ", "expected -1σ", "expected    ", "expected +1σ", "expected +2σ")
    errors = result.expected_error or (None,) * len(labels)
    for label, value, error in zip(labels, result.expected, errors, strict=True):
        print(f"  {label}  {_number(value, error)}")
    _print_active_bounds(result.active_bounds)


def _print_active_bounds(active_bounds: tuple[ActiveBound, ...]) -> None:
    for bound in active_bounds:
        print(f"Warning: {bound} in a fit behind this result.")


def _source(toys: ToyCount | None) -> str:
    if toys is None:
        return "from asymptotic formulas"
    trouble = f" ({toys.retried} retried, {toys.failed} failed)" if toys.retried else ""
    return f"from {toys.thrown} toys{trouble}"


def _number(value: float | None, error: float | None) -> str:
    if value is None or math.isinf(value):
        return "none"
    if error is None or error <= 1e-9 * value:
        return f"{value:.5g}"
    return f"{value:.4g} ± {error:.2g}"


def _print_json(result: Any, omit: str = "") -> None:
    fields = {key: value for key, value in asdict(result).items() if key != omit}
    text = json.dumps(fields, default=lambda array: array.tolist())
    # JSON has neither infinity nor NaN, so they become null.
    print(json.dumps(json.loads(text, parse_constant=lambda _: None)))
