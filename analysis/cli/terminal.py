"""A run's results in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table

from bsmkit.analysis.monojet.tables import answer_tables
from bsmkit.analysis.report.answers import answer
from bsmkit.analysis.report.tables import TextTable, cutflow_table
from bsmkit.analysis.results import Results
from bsmkit.analysis.search.tables import limit_tables, reach_tables
from bsmkit.analysis.table.tables import metric_tables


def print_results(results: Results) -> None:
    # A narrow terminal must not cut a number short.
    console = Console(markup=False, highlight=False, emoji=False, width=10_000)
    if not results.metrics.empty:
        tables = metric_tables(results)
    elif not results.auc.empty:
        tables = answer_tables(results)
    elif results.limits.empty:
        tables = [cutflow_table(results.cutflow)]
    else:
        tables = [*limit_tables(results), *reach_tables(results)]
    for table in tables:
        console.print(f"\n{table.title}", style="bold")
        console.print(_rendered(table))
    console.print()
    for sentence in answer(results):
        console.print(sentence)
    for note in results.notes:
        console.print(f"Note: {note}")
    last = results.folder / ("report.html" if "report" in results.record["seconds"] else "")
    console.print(f"Results: {last}")


def _rendered(table: TextTable) -> Table:
    rendered = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for name in table.header:
        rendered.add_column(name)
    for row in table.rows:
        rendered.add_row(*map(str, row))
    return rendered
