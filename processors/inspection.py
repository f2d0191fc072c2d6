"""What is in a Delphes or LHE file, and what looks wrong with it."""

from dataclasses import dataclass
from os import PathLike

import numpy as np

from bsmkit.processors.delphes import TreeSource, open_tree
from bsmkit.processors.sources import Source
from bsmkit.support.file_kinds import kind_of
from bsmkit.support.urls import is_url

USUAL_COLLECTIONS = ("Electron", "Muon", "Jet", "FatJet", "MissingET", "ScalarHT")


@dataclass(frozen=True)
class FileSummary:
    events: int | None
    """None for a skim of blind data."""
    sum_of_weights: float | None
    collections: list[str]
    warnings: list[str]


def inspect(file: str | PathLike[str]) -> FileSummary:
    """Summarise a Delphes or LHE file. One that cannot be read raises an InputError.

    The sum of weights of one of bsmkit's skims is that before the skim.
    """
    if kind_of(path := str(file)) == "lhe":
        from bsmkit.processors.files import identify_file
        from bsmkit.processors.lhe import lhe_source

        if is_url(path):
            from bsmkit.support.remote import local_copy

            with local_copy(path) as copy:
                return inspect(copy)
        identify_file(path)  # names one that is not there
        return _summary(lhe_source(path), [], showered=False)
    with open_tree(path) as tree:
        whole = TreeSource(tree)
        names = [branch.name for branch in tree.branches if not branch.name.endswith("_size")]
        warnings = [f"{name} is stored twice; the first is read." for name in _repeated(names)]
        if whole.skim:
            cuts = "; ".join(whole.skim.selection.as_written.values()) or "no cuts"
            if whole.skim.blind is not False and not whole.has("Event", "Weight"):
                warnings.append(f"This is a skim of blind data ({cuts}), so its count is hidden.")
                return FileSummary(None, None, whole.collections(), warnings)
            before = whole.size + int(whole.skim.dropped.cutflow[0, 0])
            warnings.append(
                f"This is a skim ({cuts}). The sum is over the {before:,} events before it."
            )
        elif absent := [name for name in USUAL_COLLECTIONS if name not in whole.collections()]:
            warnings.append(
                f"There is no {', '.join(absent)}. If the card has other names, map them under "
                '"collections" in the config.'
            )
        if whole.lacks_events() and whole.has("Event", "Weight"):
            warnings.append("Event.Number has gaps, so a study needs the sample's sum_of_weights.")
        return _summary(whole, warnings, showered=True)


def _summary(whole: Source, warnings: list[str], *, showered: bool) -> FileSummary:
    events = whole.size
    weights = whole.read("Event", "Weight") if whole.has("Event", "Weight") else None
    if events == 0:
        warnings.append("There are no events.")
    if weights is None:
        warnings.append("There is no Event.Weight, so the file can only serve as data.")
        return FileSummary(events, None, whole.collections(), warnings)
    total = float(weights.sum(dtype=np.float64))
    total += float(whole.skim.dropped.sum_of_weights) if whole.skim else 0
    warnings += _weight_warnings(weights.astype(np.float64), showered) if events else []
    return FileSummary(events, total if np.isfinite(total) else None, whole.collections(), warnings)


def _repeated(names: list[str]) -> list[str]:
    return [name for name in dict.fromkeys(names) if names.count(name) > 1]


def _weight_warnings(weights: np.ndarray, showered: bool) -> list[str]:
    if not np.isfinite(weights).all():
        return ["Some weights are not finite."]
    if weights.sum() <= 0:
        return ["The weights do not add up to a positive number."]
    warnings = []
    if negative := np.count_nonzero(weights < 0):
        warnings.append(f"{negative:,} weights are negative; they are counted with their sign.")
    if (effective := weights.sum() ** 2 / np.square(weights).sum()) < len(weights) / 2:
        warnings.append(f"The weights vary widely: the file is worth {effective:,.0f} events.")
    if showered and np.ptp(weights) == 0 and weights[0] != 1:
        warnings.append(
            f"Every weight is {weights[0]:.4g}. Do not take that for the cross-section: "
            "it leaves out forced decays and merging vetoes."
        )
    return warnings
