"""Cuts that a simulation applies before the detector, and that its samples carry to a study."""

from typing import Self

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from bsmkit.configs.section import Section


class Preselection(Section):
    """What an event must have after the shower to be worth the detector's simulation."""

    ht: NonNegativeFloat = 0.0
    """The least scalar sum of pT, in GeV."""
    leptons: NonNegativeInt = 0
    """The least number of electrons and muons."""
    lepton_pt: NonNegativeFloat = 0.0
    """The least pT of a lepton that counts, in GeV."""
    lepton_eta: PositiveFloat = 10.0
    """The largest size of η of a lepton that counts."""

    @model_validator(mode="after")
    def _check_lepton_cuts_apply(self) -> Self:
        if "leptons" not in self.model_fields_set and self.model_fields_set - {"ht"}:
            raise ValueError("lepton_pt and lepton_eta have no effect without leptons. Add it.")
        return self


class Filter(Section):
    leptons: PositiveInt
    """The least number of e, μ and τ in the hard process and its resonances' decays."""
