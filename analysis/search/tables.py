"""The tables of a search: the paper's tables 2 and 3, and how far the search reaches."""

from collections.abc import Callable

import pandas as pd

from bsmkit.analysis.report.tables import Measured, TextTable, format_with_error, measured, rounded
from bsmkit.analysis.results import Results
from bsmkit.analysis.search.plan import COMBINED

CORNER = "train / test"
SOURCES_SHOWN = 3


def as_matrix(limits: pd.DataFrame, column: str) -> pd.DataFrame:
    """One column of the limits, with a row for each classifier and a column for each signal."""
    matrix = limits.pivot(index="classifier", columns="signal", values=column)
    return matrix.loc[limits["classifier"].unique(), limits["signal"].unique()]


def own_limits(limits: pd.DataFrame) -> pd.Series:
    """Each signal's expected limit under its own classifier; NaN if it has none."""
    own = limits[limits["classifier"] == limits["signal"]].set_index("signal")["expected"]
    return own.reindex(limits["signal"].unique())


def answering_limits(limits: pd.DataFrame) -> pd.DataFrame:
    """Each signal's row under its own classifier; failing that, the combined one, or the first.

    The best of the rows would chase their fluctuations.
    """
    rank = 2 * (limits["classifier"] != limits["signal"]) + (limits["classifier"] != COMBINED)
    return limits.loc[rank.groupby(limits["signal"], sort=False).idxmin()]


def limit_tables(results: Results) -> list[TextTable]:
    limits, cl = results.limits, level(results)
    title = f"Expected {cl} upper limits on μ, with their ±1σ bands"
    tables = [_tabulate("limits", title, limits, measured, ["expected", "minus1", "plus1"])]
    title = "The expected limits, with their errors from the simulation and the training"
    columns = ["expected", "simulation_error"]
    tables.append(_tabulate("simulation_errors", title, limits, format_with_error, columns))
    if len(limits) > 1 and own_limits(limits).notna().any():
        title = "The limits over that of each signal's own network, with their simulation errors"
        columns = ["normalised", "normalised_error"]
        tables.append(_tabulate("normalised_limits", title, limits, format_with_error, columns))
    if limits["observed"].notna().any():
        cells = as_matrix(limits, "observed").map(rounded)
        tables.append(_from_frame("observed_limits", f"Observed {cl} upper limits on μ", cells))
    return tables


def reach_tables(results: Results) -> list[TextTable]:
    tables = [] if results.luminosity_needed.empty else [_luminosities(results.luminosity_needed)]
    if not results.mass_limits.empty:
        tables.append(_excluded(results.mass_limits, results.excluded_masses, level(results)))
    return tables


def evidence_tables(results: Results) -> tuple[TextTable, TextTable]:
    """The AUCs, and what stands in the last bin of each limit."""
    auc = as_matrix(results.limits, "auc").astype(float).map(rounded, digits=4)
    bins, channels = results.bins, results.record["config"]["channels"]
    bins = bins[~bins["channel"].isin([name for name, c in channels.items() if c["control"]])]
    last = bins.drop_duplicates(["classifier", "signal"], keep="last")
    cells = [f"{rounded(r.background_yield, 2)} ({r.simulated_events})" for r in last.itertuples()]
    title = "Background in the last bin of each limit (and the simulated events behind it)"
    return (
        _from_frame("auc", "Area under the ROC curve", auc),
        _from_frame("last_bins", title, as_matrix(last.assign(cell=cells), "cell")),
    )


def build_source_summary(results: Results) -> TextTable:
    """Return the largest sources of the simulation error of each signal's limit."""
    rows, sources = [], results.error_sources
    for limit in answering_limits(results.limits).dropna(subset="expected").itertuples():
        own = sources[
            (sources["classifier"] == limit.classifier) & (sources["signal"] == limit.signal)
        ]
        largest = [
            f"{'training' if part.kind == 'training' else part.sample}: "
            f"{part.simulation_error / limit.expected:.1%}"
            for part in own.head(SOURCES_SHOWN).itertuples()
        ]
        total = f"{limit.simulation_error / limit.expected:.1%}"
        rows.append([limit.signal, limit.classifier, total, ", ".join(largest)])
    title = "The simulation error of each signal's limit, and the samples that it comes from"
    header = ["signal", "classifier", "error", "largest parts, which add in quadrature"]
    return TextTable("error_sources", title, header, rows)


def level(results: Results) -> str:
    return f"{100 * results.record['config']['statistics']['cl']:g}% CL"


def _tabulate(
    name: str,
    title: str,
    limits: pd.DataFrame,
    format_cell: Callable[..., Measured],
    columns: list[str],
) -> TextTable:
    cells = limits.assign(cell=[format_cell(*row) for row in limits[columns].to_numpy(float)])
    return _from_frame(name, title, as_matrix(cells, "cell"))


def _from_frame(name: str, title: str, cells: pd.DataFrame) -> TextTable:
    rows = [list(row) for row in cells.fillna("–").itertuples(name=None)]
    return TextTable(name, title, [CORNER, *cells.columns], rows)


def _luminosities(needed: pd.DataFrame) -> TextTable:
    rows = [[row.signal, row.classifier, rounded(row.luminosity, 2)] for row in needed.itertuples()]
    title = "The luminosity at which each signal is expected to be excluded"
    return TextTable(
        "luminosity_needed", title, ["signal", "classifier", "luminosity [1/fb]"], rows
    )


def _excluded(limits: pd.DataFrame, excluded: pd.DataFrame, cl: str) -> TextTable:
    edges = ["expected", "plus1", "minus1", *(["observed"] if limits["observed"].any() else [])]
    text: dict[tuple[str, ...], list[str]] = {}
    for row in excluded.itertuples():
        beyond = " (the last mass)" if row.reaches_last_mass else ""
        found = text.setdefault((row.family, row.curve, row.limit), [])
        found.append(f"{row.from_mass:.4g} to {row.to_mass:.4g}{beyond}")
    rows = [
        [*curve, *(", ".join(text.get((*curve, edge), ["none"])) for edge in edges)]
        for curve in limits[["family", "curve"]].drop_duplicates().itertuples(index=False)
    ]
    header = ["family", "curve", "expected", "+1σ", "-1σ", "observed"][: 2 + len(edges)]
    return TextTable("excluded_masses", f"Masses excluded at {cl}, in GeV", header, rows)
