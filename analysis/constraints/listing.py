"""The models, with their ranges and their constraints."""

from dataclasses import dataclass
from pathlib import Path

from bsmkit.analysis.constraints.points import PathName
from bsmkit.analysis.constraints.surrogates import load_surrogate
from bsmkit.constraints.builds import models_in, program_in
from bsmkit.constraints.catalogue import MODELS, find_model
from bsmkit.constraints.ini import CONSTRAINTS, Ini, read_ini
from bsmkit.constraints.model import Model, Ranges
from bsmkit.constraints.sampling import Changes, scan_settings
from bsmkit.support.files import refuse_foreign, write_text


@dataclass(frozen=True)
class Listing:
    name: str
    exact: tuple[str, ...]
    inputs: tuple[str, ...]
    """The columns of ScannerS's `check`."""
    ranges: Ranges
    """The parameters of its `scan`, with bsmkit's default ranges."""
    surrogate: Ranges | None
    """Where the packaged surrogate gives the Higgs label."""
    in_build: tuple[str, ...] | None
    """The constraints of the build, if one was given."""
    examples: dict[str, Ranges]
    """The ranges in each of the build's example files."""


def models(model: str | None = None, *, scanners: PathName | None = None) -> list[Listing]:
    """One model, or all ten, or those of a build of ScannerS."""
    build = Path(scanners) if scanners else None
    chosen = [find_model(model)] if model else models_in(build) if build else MODELS.values()
    return [_listing(each, build) for each in chosen]


def _listing(model: Model, build: Path | None) -> Listing:
    surrogate, program = load_surrogate(model), program_in(build, model) if build else None
    examples = program.examples if program else []
    return Listing(
        *(model.name, model.constraints, model.inputs, dict(model.ranges)),
        surrogate.ranges if surrogate else None,
        program.constraints if program else None,
        {str(path): read_ini(path, model.ranges, strict=False).ranges for path in examples},
    )


def write_ranges(model: str, out: PathName, *, changes: Changes | None = None) -> None:
    """Write the default ranges, with any changes, as an INI file that ScannerS reads too."""
    refuse_foreign(Path(out))
    ranges = scan_settings(find_model(model), changes=changes).ranges
    write_text(Path(out), Ini(ranges, dict.fromkeys(CONSTRAINTS, "ignore")).text)
