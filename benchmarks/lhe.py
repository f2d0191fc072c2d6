"""CPU time to read an LHE file, against iterating over it with pylhe.

python benchmarks/lhe.py FILE...
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import pylhe

from bsmkit.processors.lhe import lhe_source

REPEAT_COUNT = 3


def count_with_pylhe(path: str) -> int:
    return sum(1 for _ in pylhe.LHEFile.fromfile(Path(path), with_attributes=False).events)


def count_with_bsmkit(path: str) -> int:
    return lhe_source(path).size


def measure_cpu_seconds(count_events: Callable[[str], int], path: str) -> float:
    started = time.process_time()
    count_events(path)
    return time.process_time() - started


def main() -> None:
    for path in sys.argv[1:]:
        pylhe_seconds, bsmkit_seconds = (
            min(measure_cpu_seconds(function, path) for _ in range(REPEAT_COUNT))
            for function in (count_with_pylhe, count_with_bsmkit)
        )
        print(
            f"{path}: {count_with_bsmkit(path):,} events; pylhe {pylhe_seconds:.2f} s, "
            f"bsmkit {bsmkit_seconds:.2f} s, ratio {pylhe_seconds / bsmkit_seconds:.1f}"
        )


if __name__ == "__main__":
    main()
