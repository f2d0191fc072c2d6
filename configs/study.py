"""A search's whole config, and the checks that span its sections."""

from fnmatch import fnmatchcase
from typing import Self

from pydantic import model_validator

from bsmkit.configs.classifier import ClassifierSettings
from bsmkit.configs.events import EventsConfig, require
from bsmkit.configs.statistics import Statistics
from bsmkit.support.errors import suggest


class Config(EventsConfig):
    classifier: ClassifierSettings = ClassifierSettings.model_validate({})
    """The networks and their training."""
    statistics: Statistics = Statistics()
    """How limits are set."""

    @property
    def inputs(self) -> list[str]:
        """The features that the classifiers see."""
        settings = self.classifier
        usual = settings.paper_features if settings.recipe == "paper" else ["*"]
        patterns = settings.features or usual
        wanted = [pattern for pattern in patterns if not pattern.startswith("!")] or usual
        return [
            name
            for name in self.features
            if any(fnmatchcase(name, pattern) for pattern in wanted)
            and not any(fnmatchcase(f"!{name}", p) for p in patterns if p.startswith("!"))
        ]

    @model_validator(mode="after")
    def _features_in_use_exist(self) -> Self:
        if (baseline := self.statistics.baseline) not in self.features:
            raise ValueError(
                f'statistics.baseline: "{baseline}" is no feature. Define it, or name another '
                f"for the networks to be compared with. {suggest(baseline, self.features)}"
            )
        require("kinematics", self.kinematics, self.features, "feature")
        for name, channel in self.channels.items():
            used = [channel.feature] if channel.feature else []
            require(f"channels.{name}.feature", used, self.features, "feature")
        unmatched = [
            pattern
            for pattern in self.classifier.features or ()
            if not any(fnmatchcase(name, pattern.removeprefix("!")) for name in self.features)
        ]
        require("classifier.features", unmatched, self.features, "feature")
        if not self.inputs:
            raise ValueError("classifier.features: no feature is left. List some.")
        return self

    @model_validator(mode="after")
    def _samples_fit_together(self) -> Self:
        if blank := [
            name
            for name, sample in self.samples.items()
            if sample.kind != "data" and sample.cross_section is None
        ]:
            raise ValueError(
                f"samples: no cross_section for {', '.join(blank)}. "
                'Give each one, such as "3.39 pb".'
            )
        levels = {(s.group, s.simulated_to): name for name, s in self.samples.items()}
        for (group, level), name in levels.items():
            if level == "parton" and (group, "detector") in levels:
                raise ValueError(
                    f"samples.{name}: is at parton level, and would be added to "
                    f"{levels[group, 'detector']}. Remove one of them."
                )
        if self.unblind and not self.groups("data"):
            raise ValueError("unblind: no sample has kind: data. Add one, or remove unblind.")
        return self

    @model_validator(mode="after")
    def _check_sample_settings_apply(self) -> Self:
        for name, sample in self.samples.items():
            if sample.role:
                raise ValueError(f"samples.{name}.role: only a monojet study uses it. Remove it.")
            unused = {
                "family": sample.family,
                "parameters": sample.parameters,
                "train": not sample.train,
            }
            for key, is_set in unused.items():
                if is_set and sample.kind != "signal":
                    raise ValueError(
                        f"samples.{name}.{key}: applies only to a signal. "
                        "Remove it, or write kind: signal."
                    )
        with_mass = {s.family for s in self.signals.values() if "mass" in s.parameters}
        for name, sample in self.signals.items():
            if sample.family and sample.family in with_mass and "mass" not in sample.parameters:
                raise ValueError(
                    f"samples.{name}.parameters: lacks the mass that the other signals of the "
                    f"family {sample.family} have. Add it."
                )
        return self

    @model_validator(mode="after")
    def _check_classifier_rows_exist(self) -> Self:
        trained_count = sum(sample.train for sample in self.signals.values())
        for key, min_count in (("leave_one_out", 2), ("baselines", 1)):
            if self.signals and getattr(self.classifier, key) and trained_count < min_count:
                raise ValueError(
                    f"classifier.{key}: needs {min_count} or more signals with train: true, and "
                    f"there are {trained_count}. Remove it."
                )
        if self.classifier.features == []:
            raise ValueError("classifier.features: is empty. List some, or remove it.")
        return self

    @model_validator(mode="after")
    def _masses_can_be_interpolated(self) -> Self:
        families = self.families
        for family, masses in families.items():
            if len(set(masses.values())) < len(masses):
                raise ValueError(
                    f"samples: two signals of the family {family} have the same mass. "
                    "Put them in one group, or in two families."
                )
        require("statistics.masses", self.statistics.masses, families, "family with two masses")
        for family, wanted in self.statistics.masses.items():
            trained = [mass for name, mass in families[family].items() if self.signals[name].train]
            if not self.classifier.parameterised or len(trained) < 2:
                raise ValueError(
                    f"statistics.masses.{family}: needs classifier.parameterised and two signals "
                    "of the family with train: true. Set those, or remove it."
                )
            low, *_, high = trained
            if outside := [mass for mass in wanted if not low <= mass <= high]:
                raise ValueError(
                    f"statistics.masses.{family}: {outside[0]:g} is outside the simulated masses, "
                    f"{low:g} to {high:g}, that are trained on. Add that point, or remove it."
                )
        return self

    @model_validator(mode="after")
    def _likelihood_can_be_built(self) -> Self:
        if self.channels and all(channel.control for channel in self.channels.values()):
            raise ValueError("channels: all are control regions. Add one for the signal.")
        systematics, backgrounds = self.systematics, self.groups("background")
        simulated = [*self.groups("signal"), *backgrounds]
        sizes = systematics.normalisation
        require("systematics.normalisation", sizes, simulated, "simulated group")
        free = [group for group, size in sizes.items() if size == "free"]
        require("systematics.normalisation", free, backgrounds, "background, so cannot be free")
        if both := systematics.weights.keys() & systematics.objects.keys():
            raise ValueError(f"systematics: {both.pop()} is given twice. Rename one.")
        for section in ("weights", "objects"):
            for name, variation in getattr(systematics, section).items():
                place = f"systematics.{section}.{name}.groups"
                require(place, variation.groups or (), simulated, "simulated group")
        return self
