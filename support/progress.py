"""Progress and notices, on standard error."""

from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def track[Item](items: Iterable[Item], what: str, total: int) -> Iterator[Item]:
    """Yield the items under a bar; in a log file, under a line for every fifth of them."""
    if total == 0:
        return
    if console.is_terminal or console.is_jupyter:
        label = TextColumn("{task.description:<22}", markup=False)
        columns = (label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        with Progress(*columns, console=console) as bar:
            yield from bar.track(items, total=total, description=what)
        return
    console.print(f"{what}: 0/{total}")
    for done, item in enumerate(items, start=1):
        if 5 * done // total > 5 * (done - 1) // total:
            console.print(f"{what}: {done}/{total}")
        yield item
