"""The tables of a monojet study."""

import pandas as pd

from bsmkit.analysis.report.tables import TextTable, measured
from bsmkit.analysis.results import Results

LEADING_COMPONENTS = 3


def answer_tables(results: Results) -> list[TextTable]:
    """A row for each pair: the AUCs, and then the events that tell it apart."""
    auc = results.auc
    cells = auc["auc"].map("{:.3f}".format) + " ± " + auc["auc_error"].map("{:.3f}".format)
    tables = []
    for r, own in (
        auc.assign(cell=cells)
        .sort_values("events_per_sample", kind="stable")
        .groupby("events_per_sample")
    ):
        rows = [
            [*map(str, pair), *some["cell"]] for pair, some in own.groupby(["a", "b"], sort=False)
        ]
        title = f"AUC for sets of {r} events" if r != 1 else "AUC for single events"
        tables.append(TextTable(f"auc_{r}", title, ["a", "b", *own["method"].unique()], rows))
    if not results.events_needed.empty:
        rows = [
            [a, b, "not told apart" if pd.isna(events) else f"{events:,.0f}"]
            for a, b, events in results.events_needed.itertuples(index=False)
        ]
        title = "Events with which pooled is right 95% of the time"
        tables.append(TextTable("events_needed", title, ["a", "b", "events"], rows))
    return tables


def component_tables(results: Results) -> list[TextTable]:
    """The suggested axes, and each process's loadings in the first set of features."""
    if results.components.empty:
        return []
    table = results.components.assign(size=results.components["loading"].abs())
    suggested = []
    for features, own in table.groupby("features", sort=False):
        sizes = own.pivot_table("size", "feature", "component")
        axes: list[str] = []
        for component in sizes.columns[:LEADING_COMPONENTS]:
            axes.append(str(sizes[component].drop(axes).idxmax()))
        suggested.append([str(features), ", ".join(axes)])
    title = "Suggested axes: the feature that weighs most in each leading component"
    tables = [TextTable("axes", title, ["features", "axes"], suggested)]
    first = table[table["features"] == table["features"].iloc[0]]
    for number, (process, own) in enumerate(first.groupby("process", sort=False), start=1):
        rows = [
            [
                f"PC-{k}",
                *(f"{v:.2f}" for v in (some["explained_variance"].iloc[0], *some["loading"])),
            ]
            for k, some in own.groupby("component")
        ]
        header = ["", "variance", *own["feature"].unique()]
        tables.append(
            TextTable(f"components_{number}", f"Unit eigenvectors of {process}", header, rows)
        )
    return tables


def bound_tables(results: Results, luminosity: float) -> list[TextTable]:
    if results.bounds.empty:
        return []
    own = results.bounds[results.bounds["luminosity"] == luminosity]
    own = own.assign(background=own["background"].map({True: "with", False: "without"}))
    columns = ["wimp", "impostor", "background", "expected", "method"]
    bands = own[["expected", "minus1", "plus1"]].to_numpy(float)
    cells = own.assign(expected=[measured(*band) for band in bands])[columns].fillna("–")
    title = f"Expected 95% CL bound on the impostor's cross-section in fb, at {luminosity:g} /fb"
    return [TextTable("bounds", title, columns, cells.to_numpy().tolist())]
