"""The commands for scalar models."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option, Typer

from bsmkit.analysis import constraints
from bsmkit.analysis.cli.options import Json, Scheduler, Style, Workers, either
from bsmkit.support.errors import InputError

if TYPE_CHECKING:
    from bsmkit.analysis.constraints import Labelled, Referral
    from bsmkit.constraints.model import Ranges

app = Typer(help="Check and scan scalar models.", no_args_is_help=True)
driver = Typer(help="Run your own build of ScannerS.", no_args_is_help=True)
app.add_typer(driver, name="scanners")

Model = Annotated[str, Argument(help="ScannerS's name of a model, such as N2HDMDarkD.")]
Points = Annotated[Path, Argument(help="A table with the columns of ScannerS's check or scan.")]
Table = Annotated[Path, Argument(help="A table of labelled points.")]
Build = Annotated[Path, Argument(help="The folder with ScannerS's programs.")]
Out = Annotated[Path, Option(metavar="FILE", help="A .csv, .tsv or .parquet file.")]
Count = Annotated[int | None, Option(help="How many points; by default the INI's npoints.")]
Ini = Annotated[Path | None, Option(metavar="INI", help="By default the model's own ranges.")]
Change = Annotated[
    list[str] | None, Option("--range", metavar="NAME=LOW:HIGH", help="Replaces one range.")
]
Seed = Annotated[int | None, Option(help="By default the INI's, or else 1.")]
Surrogate = Annotated[Path | None, Option(metavar="MODEL", help="Your own, for valid_Higgs.")]
Scanners = Annotated[Path | None, Option(metavar="BUILD", help="Let it judge doubtful points.")]
Doubt = Annotated[
    float | None, Option(help="A probability so far from 0 and 1 is doubtful; by default 0.05.")
]
Training = Annotated[Path | None, Option(metavar="FILE", help="For the points that it judged.")]
Timeout = Annotated[float, Option(help="Seconds for each process of ScannerS.")]
ReferralTimeout = Annotated[
    float | None, Option(help="Seconds for each process of ScannerS; by default 3600.")
]
Labels = Annotated[list[str] | None, Option(help="A label's column; by default every valid_*.")]
Apply = Annotated[list[str] | None, Option(metavar="ID", help="Drop the points that fail it.")]
Ignore = Annotated[list[str] | None, Option(metavar="ID", help="Only label them: the default.")]
Skip = Annotated[list[str] | None, Option(metavar="ID", help="Do not evaluate it.")]


@app.command()
def check(
    model: Model,
    points: Points,
    out: Out,
    surrogate: Surrogate = None,
    scanners: Scanners = None,
    doubt: Doubt = None,
    training: Training = None,
    timeout: ReferralTimeout = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Label each row of a table, in order."""
    referral = _referral(scanners, doubt, training, timeout)
    result = constraints.check(
        model,
        points,
        out,
        surrogate=surrogate,
        referral=referral,
        workers=either(workers, scheduler),
    )
    _print_labelled(result, as_json)


@app.command()
def scan(
    model: Model,
    out: Out,
    points: Count = None,
    ranges: Ini = None,
    change: Change = None,
    physical: Annotated[bool, Option("--physical", help="Only what ScannerS keeps.")] = False,
    valid: Annotated[bool, Option("--valid", help="Only allowed points.")] = False,
    balanced: Annotated[bool, Option("--balanced", help="As many of each joint class.")] = False,
    walk: Annotated[bool, Option("--walk", help="Find rare valid points by walks.")] = False,
    sampler: Annotated[
        Literal["uniform", "lhs", "sobol"], Option(help="lhs is a Latin hypercube.")
    ] = "uniform",
    seed: Seed = None,
    patience: Annotated[
        int | None, Option(help="Give up at so many draws for each point; by default 10,000,000.")
    ] = None,
    surrogate: Surrogate = None,
    scanners: Scanners = None,
    doubt: Doubt = None,
    training: Training = None,
    timeout: ReferralTimeout = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Draw points and label them."""
    if physical + valid + balanced > 1:
        raise InputError("--physical, --valid and --balanced exclude each other. Give one.")
    result = constraints.scan(
        model,
        out,
        points=points,
        ranges=ranges,
        changes=_changes(change),
        keep="valid" if valid else "balanced" if balanced else "physical" if physical else "all",
        walk=walk,
        sampler=sampler,
        seed=seed,
        patience=patience,
        surrogate=surrogate,
        referral=_referral(scanners, doubt, training, timeout),
        workers=either(workers, scheduler),
    )
    _print_labelled(result, as_json)


@app.command()
def plane(
    table: Table,
    x: Annotated[str, Argument(help="A column.")],
    y: Annotated[str, Argument(help="Another.")],
    out: Annotated[Path, Option(metavar="FILE", help="A .png or .pdf file; both are written.")],
    label: Labels = None,
    style: Style = "neutral",
) -> None:
    """Draw two parameters, coloured by the constraint that fails."""
    print(*constraints.plane(table, x, y, out, labels=label or (), style=style), sep=", ")


@app.command()
def balance(
    table: Table,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the figures.")],
    label: Labels = None,
    feature: Annotated[list[str] | None, Option(help="By default the model's inputs.")] = None,
    style: Style = "neutral",
    as_json: Json = False,
) -> None:
    """Draw a table's features, labels and joint classes, and say how to balance it."""
    result = constraints.balance(
        table, out, labels=label or (), features=feature or (), style=style
    )
    if as_json:
        return _print_json(asdict(result))
    for name, count in result.classes.items():
        print(f"{count:>10,}  {name}")
    print(result.advice or "The joint classes are balanced.")
    print(f"Figures: {out}")
    return None


@app.command()
def models(
    model: Annotated[str | None, Argument(help="One model, to see its ranges too.")] = None,
    scanners: Annotated[Path | None, Option(metavar="BUILD", help="List what it has.")] = None,
    as_json: Json = False,
) -> None:
    """List the models with their constraints."""
    listings = constraints.models(model, scanners=scanners)
    if as_json:
        return _print_json(list(map(asdict, listings)))
    for one in listings:
        learned = "; learned: Higgs" if one.surrogate else ""
        built = f"; in the build: {' '.join(one.in_build)}" if one.in_build else ""
        print(f"{one.name:<12} exact: {' '.join(one.exact)}{learned}{built}")
        if model:
            print(f"\nColumns of check: {' '.join(one.inputs)}")
            _print_ranges("Default ranges of scan", one.ranges)
            for title, ends in ({"The surrogate's ranges": one.surrogate} | one.examples).items():
                _print_ranges(title, ends)
    return None


@app.command()
def ranges(
    model: Model,
    out: Annotated[Path, Option(metavar="INI", help="A new file.")],
    change: Change = None,
) -> None:
    """Write a model's ranges as an INI file, for bsmkit or for ScannerS."""
    constraints.write_ranges(model, out, changes=_changes(change))
    print(out)


@driver.command("check")
def scanners_check(
    build: Build,
    model: Model,
    points: Points,
    out: Out,
    config: Annotated[Path | None, Option(metavar="INI", help="For its severities.")] = None,
    apply: Apply = None,
    ignore: Ignore = None,
    skip: Skip = None,
    timeout: Timeout = 3600,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Let ScannerS label a table's points, in parallel."""
    result = constraints.scanners_check(
        *(build, model, points, out),
        config=config,
        apply=apply or (),
        ignore=ignore or (),
        skip=skip or (),
        timeout=timeout,
        workers=either(workers, scheduler),
    )
    _print_labelled(result, as_json)


@driver.command("scan")
def scanners_scan(
    build: Build,
    model: Model,
    out: Out,
    points: Count = None,
    ranges: Ini = None,
    change: Change = None,
    apply: Apply = None,
    ignore: Ignore = None,
    skip: Skip = None,
    seed: Seed = None,
    timeout: Timeout = 3600,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Let ScannerS draw and label points, in parallel."""
    result = constraints.scanners_scan(
        *(build, model, out),
        points=points,
        ranges=ranges,
        changes=_changes(change),
        apply=apply or (),
        ignore=ignore or (),
        skip=skip or (),
        seed=seed,
        timeout=timeout,
        workers=either(workers, scheduler),
    )
    _print_labelled(result, as_json)


def _changes(options: list[str] | None) -> dict[str, list[str]]:
    changes = {}
    for option in options or ():
        name, equals, ends = option.partition("=")
        if not equals:
            raise InputError(f'--range: "{option}" is no range. Write it as in mHb=200:600.')
        changes[name.strip()] = ends.split(":") if ":" in ends else [ends, ends]
    return changes


def _referral(
    scanners: Path | None, doubt: float | None, training: Path | None, timeout: float | None
) -> Referral | None:
    options = {"doubt": doubt, "training": training, "timeout": timeout}
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if given and not scanners:
        raise InputError(
            f"--{next(iter(given))} applies only when ScannerS labels the doubtful points. "
            "Give its build with --scanners, or remove the option."
        )
    return constraints.Referral(scanners, **given) if scanners else None


def _print_labelled(result: Labelled, as_json: bool) -> None:
    if as_json:
        return _print_json(asdict(result))
    print(f"{result.path}: {result.rows:,} rows")
    for name, passed in result.passed.items():
        failed, empty = result.rows - passed - result.empty[name], result.empty[name]
        print(f"  {name:<8} {passed:>10,} pass {failed:>10,} fail {empty:>10,} empty")
    for note in result.notes:
        print(f"Note: {note}")
    return None


def _print_ranges(title: str, ends: Ranges | None) -> None:
    if ends:
        print(f"\n{title}")
        for name, (low, high) in ends.items():
            print(f"  {name:<10} {low:>9g} {high:>9g}")


def _print_json(value: Any) -> None:
    print(json.dumps(value, default=str))
