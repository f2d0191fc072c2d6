"""A pyhf model's samples and modifiers, laid out as arrays.

Channels are cut into blocks of equal width, padded with empty bins. Inside a block a sample
has one overall factor, so the cost of a fit grows only in proportion to the bins.

A parameter is either a *gamma* (constrained, scaling samples in a single bin), which is
profiled bin by bin, or *shared*, and left to Newton's method.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyhf

from bsmkit.stats.arrays import Floats, Indices
from bsmkit.stats.parameters import Parameters
from bsmkit.support.errors import InputError

NONE = -1  # in an array of indices: padding, or no parameter
PER_BIN = ("staterror", "shapesys", "shapefactor")
_MODIFIERS = (*PER_BIN, "normfactor", "lumi", "normsys", "histosys")


@dataclass(frozen=True)
class Template:
    """One sample in one channel. Modifiers name their parameters by pyhf's indices."""

    channel: str
    name: str
    row: int
    bins: range
    nominal: Floats
    scales: list[int]  # normfactor and lumi
    bin_scales: list[Indices]  # staterror, shapesys and shapefactor
    normsys: list[tuple[int, float, float]]
    histosys: list[tuple[int, Floats, Floats]]


def read_templates(model: pyhf.Model) -> list[Template]:
    config = model.config
    if (model.main_model.clip_sample_data, model.main_model.clip_bin_data) != (None, None):
        raise InputError("Clipped models cannot be fitted. Build the model without clipping.")
    channels = {channel["name"]: channel["samples"] for channel in model.spec["channels"]}
    offsets: dict[str, int] = {}  # a staterror in several channels has parameters for each
    templates = []
    for channel in config.channels:
        where = config.channel_slices[channel]
        bins = range(where.start, where.stop)
        for row, sample in enumerate(channels[channel]):
            nominal = np.array(sample["data"], dtype=float)
            template = Template(channel, sample["name"], row, bins, nominal, [], [], [], [])
            for modifier in {(m["type"], m["name"]): m for m in sample["modifiers"]}.values():
                indices = config.par_slice(modifier["name"])
                first = indices.start
                if modifier["type"] == "shapefactor" and indices.stop - first != len(bins):
                    raise InputError(
                        f'channel "{channel}", sample "{sample["name"]}": shapefactor '
                        f'"{modifier["name"]}" has {len(bins)} bins here and '
                        f"{indices.stop - first} in another channel. Use a separate name for "
                        "each binning."
                    )
                _add_modifier(template, modifier, first + offsets.get(modifier["name"], 0))
            templates.append(template)
        modifiers = [m for sample in channels[channel] for m in sample["modifiers"]]
        for name in {m["name"] for m in modifiers if m["type"] == "staterror"}:
            offsets[name] = offsets.get(name, 0) + len(bins)
    return templates


def _add_modifier(template: Template, modifier: dict[str, Any], index: int) -> None:
    kind, data = modifier["type"], modifier["data"]
    if kind not in _MODIFIERS:
        raise InputError(f'Modifier type "{kind}" is not one of {", ".join(_MODIFIERS)}.')
    if kind in PER_BIN:
        template.bin_scales.append(index + np.arange(len(template.bins)))
    elif kind == "normsys":
        template.normsys.append((index, data["lo"], data["hi"]))
    elif kind == "histosys":
        template.histosys.append((index, np.array(data["lo_data"]), np.array(data["hi_data"])))
    else:
        template.scales.append(index)


class Layout:
    """The arrays of a model. Axes: s sample, c block, w bin of a block, b = (c, w), k gamma.

    With `all_shared` there are no gammas, so that the Hessian covers every parameter.
    """

    def __init__(
        self, templates: list[Template], parameters: Parameters, *, all_shared: bool = False
    ) -> None:
        self.templates = templates
        gammas = [_gammas_of(template, parameters, all_shared) for template in templates]
        bin_factors = [
            (template, offset, index)
            for template, own in zip(templates, gammas, strict=True)
            for indices in template.bin_scales
            for offset, index in enumerate(indices.tolist())
            if index != own[offset] and not _is_idle(parameters, index)
        ]
        channels = list({template.channel: template.bins for template in templates}.values())
        self.width = 1 if bin_factors else _best_width([len(bins) for bins in channels])
        self.source = np.concatenate(
            [[*bins, *[NONE] * (-len(bins) % self.width)] for bins in channels]
        )  # [b] pyhf's index of each bin
        self.place = np.flatnonzero(self.source != NONE)  # where each of pyhf's bins went
        self.blocks = len(self.source) // self.width
        self.samples = 1 + max(template.row for template in templates)

        self.nominal = np.zeros((self.samples, len(self.source)))  # [s, b]
        gamma_of = np.full(self.nominal.shape, NONE)
        for template, own in zip(templates, gammas, strict=True):
            self.nominal[self.cells(template)] = template.nominal
            gamma_of[self.cells(template)] = own
        self.gammas = _distinct_by_column(gamma_of)  # [k, b] parameter
        self.scaled_by = (  # [k, s, b] 1 where that gamma scales that sample
            (self.gammas[:, None] == gamma_of) & (gamma_of != NONE)
        ).astype(float)

        # Factors, as (piece, parameter, ...), where a piece is one sample in one block.
        self.scales = [(piece, i) for t in templates for piece in self._pieces(t) for i in t.scales]
        self.scales += [(self._pieces(t)[offset], i) for t, offset, i in bin_factors]
        self.normsys = [
            (piece, *entry) for t in templates for piece in self._pieces(t) for entry in t.normsys
        ]
        used = {entry[1] for entry in (*self.scales, *self.normsys)}
        used |= {index for template in templates for index, _, _ in template.histosys}
        self.shared = np.array(sorted(used), dtype=np.intp)

    def cells(self, template: Template) -> tuple[int, slice]:
        """Where a template lies in an [s, b] array."""
        first = self.place[template.bins.start]
        return template.row, slice(first, first + len(template.bins))

    def _pieces(self, template: Template) -> range:
        row, bins = self.cells(template)
        first = row * self.blocks + bins.start // self.width
        return range(first, first - (-len(template.bins) // self.width))

    def shifts(self) -> Iterator[tuple[int, tuple[int, slice], Floats, Floats]]:
        """Each `histosys`: its parameter, its cells, and the odd and even parts of its shift."""
        for template in self.templates:
            for index, down, up in template.histosys:
                odd, even = (up - down) / 2, (up + down) / 2 - template.nominal
                yield index, self.cells(template), odd, even


def _is_idle(parameters: Parameters, index: Any) -> Any:
    return parameters.fixed[index] & (parameters.initial[index] == 1)


def _gammas_of(template: Template, parameters: Parameters, all_shared: bool) -> Indices:
    """The gamma of each bin of a sample.

    A bin's rate must stay linear in its gammas, so a sample has at most one. Where it has a
    `shapesys` beside a `staterror`, which other samples may carry, the former is shared.
    """
    own = np.full(len(template.bins), NONE)
    if not all_shared:
        for indices in sorted(template.bin_scales, key=lambda i: not parameters.poisson[i[0]]):
            usable = (parameters.precision[indices] > 0) & ~_is_idle(parameters, indices)
            own = np.where(usable, indices, own)
    return own


def _best_width(sizes: list[int]) -> int:
    """The block width that wastes least, where a block costs about as much as two bins."""
    return min(set(sizes), key=lambda width: sum(-(-n // width) for n in sizes) * (width + 2))


def _distinct_by_column(indices: Indices) -> Indices:
    """Each column's distinct indices, padded below with NONE."""
    ordered = -np.sort(-indices, axis=0)
    ordered[1:][ordered[1:] == ordered[:-1]] = NONE
    ordered = -np.sort(-ordered, axis=0)
    return ordered[(ordered != NONE).any(axis=1)]
