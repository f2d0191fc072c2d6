"""The tables of a table study."""

from bsmkit.analysis.report.tables import TextTable, frame_table
from bsmkit.analysis.results import Results

NETWORK = "network"
TITLES = {
    "metrics": "On the test part",
    "working_points": "Thresholds chosen without the test part, and what they give on it",
    "labels": "Each label on the test part",
    "powerset": "Each combination of the labels, in their order",
    "forgetting": "Test rows with every label right, before the update and after it",
}


def metric_tables(results: Results, *names: str) -> list[TextTable]:
    """Those of these tables that the run has; by default, those for a terminal."""
    wanted = names or [name for name in TITLES if name != "powerset"]
    found = {name: getattr(results, name) for name in wanted}
    return [frame_table(name, TITLES[name], table) for name, table in found.items() if len(table)]
