"""The settings of one sample."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PositiveFloat,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from bsmkit.configs.generator_cuts import Filter, Preselection
from bsmkit.configs.section import OneOrMore, Section
from bsmkit.configs.units import CrossSection
from bsmkit.support.file_kinds import is_lhe

Kind = Literal["signal", "background", "data"]
Level = Literal["detector", "parton"]


def _validate_sum_of_weights(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """Report one error, where the union would report one for each member."""
    try:
        return validate(value)
    except ValidationError:
        raise ValueError(
            f'"{value}" is invalid. Give the positive sum of Event.Weight before the skim, '
            'or "files" if the files hold every generated event.'
        ) from None


SumOfWeights = Annotated[PositiveFloat | Literal["files"], WrapValidator(_validate_sum_of_weights)]


class Sample(Section):
    files: OneOrMore[Annotated[str, BeforeValidator(str)]] = Field(min_length=1)
    """Paths, globs or URLs. Paths are relative to the config."""
    kind: Kind
    """What the sample is in the analysis."""
    group: str
    """The process that it is a part of; by default its own name."""
    cross_section: CrossSection | None = None
    """Of what was generated, after forced decays and filters, such as `3.39 pb`."""
    sum_of_weights: SumOfWeights | None = None
    """For files skimmed elsewhere, the sum before the skim; `files` if they are complete."""
    preselection: Preselection | None = None
    """The preselection that `simulate` applied. The study's cuts must be at least as tight."""
    filter: Filter | None = None
    """The filter that `simulate` applied. The study's cuts must be at least as tight."""
    k_factor: PositiveFloat = 1.0
    """Multiplies the cross-section."""
    family: str | None = None
    """Signals of one family give limits against their mass."""
    parameters: dict[str, float] = {}
    """The signal's point, such as `{mass: 1200}`."""
    train: bool = True
    """Whether a network is trained on this signal."""
    role: Literal["wimp", "impostor"] | None = None
    """In a monojet study, whether the signal is a WIMP or could be mistaken for one."""
    level: Level | None = None
    """By default, parton for LHE files and otherwise detector."""

    @model_validator(mode="after")
    def _data_are_not_scaled(self) -> Self:
        if self.kind == "data" and (
            self.cross_section or self.typed_sum_of_weights or self.k_factor != 1
        ):
            raise ValueError(
                "data are counted as they are. Remove cross_section, sum_of_weights and k_factor."
            )
        return self

    @model_validator(mode="after")
    def _files_are_of_one_level(self) -> Self:
        if len(set(map(is_lhe, self.files))) > 1:
            raise ValueError(
                "LHE files stand beside others, and would be added to them. Make them a sample "
                "of their own, in the same group."
            )
        return self

    @model_validator(mode="after")
    def _only_a_signal_has_a_role(self) -> Self:
        if self.role and self.kind != "signal":
            raise ValueError("only a signal has a role. Remove it, or write kind: signal.")
        return self

    @model_validator(mode="after")
    def _check_k_factor(self) -> Self:
        if self.k_factor != 1 and self.cross_section is None:
            raise ValueError("k_factor has no cross_section to multiply. Add one, or remove it.")
        return self

    @property
    def typed_sum_of_weights(self) -> float | None:
        return None if isinstance(self.sum_of_weights, str) else self.sum_of_weights

    @property
    def simulated_to(self) -> Level:
        return self.level or ("parton" if is_lhe(self.files[0]) else "detector")

    @property
    def femtobarns(self) -> float:
        """The cross-section with its K-factor."""
        return (self.cross_section or 0.0) * self.k_factor
