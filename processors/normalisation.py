"""From generator weights to expected events: σ · L · w / Σw."""

import pyarrow as pa
import pyarrow.compute as pc

from bsmkit.configs import EventsConfig
from bsmkit.configs.samples import Sample
from bsmkit.processors.selected import Totals
from bsmkit.support.errors import InputError

ROUNDING = 1e-3  # how far a typed sum of weights may differ from the files' own by rounding


def check_sample_is_complete(sample: Sample, name: str, gapped_file: str | None) -> None:
    """Refuse to normalise to a cross-section with the weights of only the surviving events."""
    if gapped_file and sample.cross_section and sample.sum_of_weights is None:
        raise InputError(
            f"samples.{name}.sum_of_weights: is missing, and {gapped_file} holds only a part of "
            "the generated events (Event.Number has gaps, or it is the event table of a run). Give "
            'the sum of weights before the skim, or write "sum_of_weights: files" if the '
            "cross_section is that of the events in the files."
        )


def weight_scale(config: EventsConfig, name: str, totals: Totals) -> float:
    """The expected events for a unit of generator weight, given all of a sample's events."""
    sample, in_files = config.samples[name], float(totals.sum_of_weights)
    if sample.kind == "data":
        return 1.0
    check_sample_is_complete(sample, name, totals.gapped_file)
    generated = sample.typed_sum_of_weights or in_files
    if generated < in_files * (1 - ROUNDING) and not totals.negative_weights:
        raise InputError(
            f"samples.{name}.sum_of_weights: {generated:g} is less than the {in_files:g} in its "
            "files. Give the sum of Event.Weight before the skim, or remove it if there was none."
        )
    if totals.cutflow[0, 0] == 0:
        return 0.0
    if generated <= 0:
        raise InputError(
            f"samples.{name}: its weights add up to {generated:g}, which cannot be normalised. "
            "Add more events, or give sum_of_weights if the files are a skim."
        )
    if sample.cross_section is None:  # only its shapes count
        return 1 / generated
    return sample.femtobarns * config.luminosity / generated


def normalised(config: EventsConfig, table: pa.Table, scale: float) -> pa.Table:
    """The table with its weights, varied ones too, in expected events."""
    for number, name in enumerate(table.column_names):
        if name.startswith("weight") and name not in config.features:
            table = table.set_column(number, name, pc.multiply(table[name], scale))
    return table
