"""What a skim must hold for a config, and whether one that exists serves another."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from bsmkit.configs import EventsConfig
from bsmkit.configs.collection_roles import CollectionRoles
from bsmkit.configs.implication import implies
from bsmkit.configs.samples import Sample
from bsmkit.configs.spelling import Speller, collections_in
from bsmkit.processors.selected import Totals
from bsmkit.processors.skim_record import Selection, SkimRecord
from bsmkit.support.errors import InputError

SKIM_AGAIN = "skim the original files again with this config."


def selection_of(config: EventsConfig, sample: Sample) -> Selection:
    """A cut that rests on a Python function is left out: no later run could check it."""
    cuts = {}
    for name, cut in config.cuts.items():
        text = Speller(config).text(cut)
        if text and all(
            None not in shifts.values() for _, shifts in _shifts(config, sample, [text])
        ):
            cuts[name] = text
    speller = Speller(config)
    for name in cuts:
        speller.text(config.cuts[name])
    return Selection(
        cuts=cuts,
        as_written={name: str(config.cuts[name]) for name in cuts},
        names=speller.names,
        variations=[shifts for _, shifts in _shifts(config, sample, cuts.values())],
        weight_factor=_weight_factor(config, sample),
    )


def check_skim(skim: Selection, config: EventsConfig, sample: Sample | None, origin: str) -> None:
    """Refuse a config that could select an event which the skim has dropped."""
    speller = Speller(config)
    cuts = list(filter(None, map(speller.text, config.cuts.values())))
    for name, cut in skim.cuts.items():
        if implies(cuts, cut):
            continue
        problem = "The config's cuts are looser, or do not show that they are not. Keep that cut"
        for used, text in skim.names.items():
            if text in cut and speller.names.get(used, text) != text:
                problem = f'"{used}" is now made otherwise. Restore it and use a new name'
                break
        raise InputError(
            f'{origin}: is a skim, with only the events that pass "{name}: '
            f'{skim.as_written[name]}". {problem}, or {SKIM_AGAIN}'
        )
    for name, shifts in _shifts(config, sample, skim.cuts.values()):
        if shifts not in skim.variations:
            raise InputError(
                f"systematics.objects.{name}: could move events into the selection that the skim "
                f"{origin} has dropped. Use a variation that it was made with, or {SKIM_AGAIN}"
            )


def dropped_totals(skim: SkimRecord, config: EventsConfig, sample: Sample | None) -> Totals:
    """What the events that a skim has dropped add to each row of this config's cutflow."""
    cuts = list(map(Speller(config).text, config.cuts.values()))
    own, dropped = list(skim.selection.cuts.values()), skim.dropped
    rows = np.zeros((1 + len(cuts) + bool(config.channels), 3), object)
    is_data, factor = bool(sample and sample.kind == "data"), _weight_factor(config, sample)
    same_weights = is_data or (factor is not None and factor == skim.selection.weight_factor)
    unknown = set()
    for row in range(1 + len(cuts)):
        if cuts[:row] == own[:row]:
            rows[row] = dropped.cutflow[row, 0] if is_data else dropped.cutflow[row]
            known = row not in dropped.unknown and (same_weights or rows[row, 0] == 0)
        else:  # none of them gets past cuts that are as tight as the skim's
            known = all(implies(filter(None, cuts[:row]), cut) for cut in own)
        if not known:
            unknown.add(row)
    return replace(dropped, cutflow=rows, unknown=frozenset(unknown))


def _weight_factor(config: EventsConfig, sample: Sample | None) -> str | None:
    is_data = sample and sample.kind == "data"
    return Speller(config).text((not is_data and config.weight_factor) or "1")


def _shifts(
    config: EventsConfig, sample: Sample | None, cuts: Iterable[str]
) -> Iterator[tuple[str, dict]]:
    """The part of each object variation that these cuts can feel."""
    speller, read = Speller(config), {name for cut in cuts for name in collections_in(cut)}
    roles = CollectionRoles(config.collections)
    for name, variation in config.variations(sample, "objects").items():
        felt = {
            roles.get_canonical_name(scaled): size
            for scaled, size in variation.scale.items()
            if any(roles.is_moved(collection, scaled) for collection in read)
        }
        if felt:
            yield name, {speller.collection(k): speller.text(size) for k, size in felt.items()}
