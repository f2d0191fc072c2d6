"""Refusing a study that would select events which a sample's simulation has dropped."""

from collections.abc import Sequence

import numpy as np

from bsmkit.configs import EventsConfig
from bsmkit.configs.cut_bounds import find_min_ht, find_min_leptons
from bsmkit.configs.generator_cuts import Preselection
from bsmkit.configs.samples import Sample
from bsmkit.configs.spelling import Speller
from bsmkit.processors.scope import Scope
from bsmkit.support.errors import InputError

# Delphes's CMS and ATLAS cards reconstruct no lepton outside this acceptance, so a looser
# preselection needs no cut. `check_lepton_acceptance` covers other cards.
DETECTOR_MIN_PT_GEV = 10.0
DETECTOR_MAX_ETA = 2.7


def check_generator_cuts(config: EventsConfig) -> None:
    """Refuse cuts that do not imply each sample's `preselection` and `filter`."""
    if not any(sample.preselection or sample.filter for sample in config.samples.values()):
        return
    cuts = list(filter(None, map(Speller(config).text, config.cuts.values())))
    if config.channels:
        channels = [Speller(config).text(channel.cut) for channel in config.channels.values()]
        cuts += [" or ".join(f"({cut})" for cut in channels)] if all(channels) else []
    for name, sample in config.samples.items():
        if sample.filter and find_min_leptons(cuts) < sample.filter.leptons:
            raise _build_error(name, "filter", _write_lepton_cut(sample.filter.leptons))
        if not (preselection := sample.preselection):
            continue
        if find_min_ht(cuts) < preselection.ht:
            raise _build_error(name, "preselection", f"ScalarHT.HT > {preselection.ht:g}")
        conditions = _write_lepton_conditions(preselection, DETECTOR_MIN_PT_GEV, DETECTOR_MAX_ETA)
        if find_min_leptons(cuts, conditions) < preselection.leptons:
            cut = _write_lepton_cut(preselection.leptons, conditions)
            raise _build_error(name, "preselection", cut)


def check_lepton_acceptance(
    scope: Scope, entries: np.ndarray, config: EventsConfig, sample: Sample
) -> None:
    """Refuse a selection whose events at `entries` count leptons outside the preselection."""
    if not (preselection := sample.preselection) or not preselection.leptons:
        return
    collections = [name for name in ("Electron", "Muon") if name in scope.source.collections()]
    conditions = _write_lepton_conditions(preselection)
    cut = _write_lepton_cut(preselection.leptons, conditions, collections)
    if collections and not scope.passes(cut, "preselection")[entries].all():
        name = next(name for name, other in config.samples.items() if other == sample)
        raise _build_error(name, "preselection", cut)


def _write_lepton_conditions(
    preselection: Preselection, implied_pt: float = 0.0, implied_eta: float = np.inf
) -> list[str]:
    """Return the conditions on `lepton` that are tighter than the implied ones."""
    pt, eta = preselection.lepton_pt, preselection.lepton_eta
    return [f"lepton.pt >= {pt:g}"] * (pt > implied_pt) + [f"abs(lepton.eta) <= {eta:g}"] * (
        eta < implied_eta
    )


def _write_lepton_cut(
    count: int, conditions: Sequence[str] = (), collections: Sequence[str] = ("Electron", "Muon")
) -> str:
    selection = f"[{' and '.join(conditions)}]" if conditions else ""
    counts = (f"count(lepton{selection})".replace("lepton", name) for name in collections)
    return f"{' + '.join(counts)} >= {count}"


def _build_error(sample: str, key: str, cut: str) -> InputError:
    return InputError(
        f'samples.{sample}.{key}: its simulation kept only events like "{cut}", and the '
        "config's cuts are looser, or do not show that they are not. Add that cut, or simulate "
        f"again with a looser {key}."
    )
