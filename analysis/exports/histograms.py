"""The fitted histograms as a ROOT file."""

from collections.abc import Iterator
from io import BytesIO

import hist
import numpy as np
import uproot

from bsmkit.analysis.exports.fitted import Fitted
from bsmkit.analysis.exports.names import distinct, identifiers


def root_file(channels: list[Fitted]) -> bytes:
    """A TH1D at `classifier/signal/channel/process` for each, with its name as typed for title."""
    keys = identifiers(name for c in channels for name in (c.classifier, c.signal, c.channel))
    histograms = {
        f"{keys[channel.classifier]}/{keys[channel.signal]}/{keys[channel.channel]}/{key}": found
        for channel in channels
        for key, found in _histograms(channel)
    }
    content = BytesIO()
    file = uproot.recreate(content)  # closing it would discard the content
    file.update(histograms)
    return content.getvalue()


def _histograms(channel: Fitted) -> Iterator[tuple[str, hist.Hist]]:
    axis = hist.axis.Variable(_closed(channel.edges), label=channel.variable, flow=False)
    found = [] if channel.data is None else [("data_obs", channel.data, channel.data)]
    for process in channel.processes:
        found.append((process.name, process.values, process.errors**2))
        # A run keeps no error of a varied yield, so it gets the nominal one's relative error.
        relative = process.errors / np.where(process.values > 0, process.values, np.inf)
        for systematic, sides in process.variations.items():
            for side, values in zip(("Up", "Down"), sides, strict=True):
                found.append(
                    (f"{process.name}_{systematic}{side}", values, (relative * values) ** 2)
                )
    keys = distinct([title for title, *_ in found])
    for key, (title, values, variances) in zip(keys, found, strict=True):
        histogram = hist.Hist(axis, storage=hist.storage.Weight(), name=title)
        histogram[...] = np.column_stack([values, variances])
        yield key, histogram


def _closed(edges: np.ndarray) -> np.ndarray:
    """Open outer bins get their neighbours' width, since fitting tools ignore ROOT's overflow."""
    inner = edges[1:-1]
    if not len(inner):
        return np.array([0.0, 1.0])
    widths = np.diff(inner) if len(inner) > 1 else [1.0]
    return np.array([inner[0] - widths[0], *inner, inner[-1] + widths[-1]])
