"""What goes with a paper, made from a finished run's stored results alone."""

import json
from dataclasses import dataclass
from operator import methodcaller
from os import PathLike
from pathlib import Path

from xxhash import xxh3_128_hexdigest

from bsmkit.analysis.exports.fitted import Fitted, fitted_channels
from bsmkit.analysis.exports.hepdata import submission
from bsmkit.analysis.exports.histograms import root_file
from bsmkit.analysis.exports.names import identifiers
from bsmkit.analysis.exports.patchsets import background_only, patch_set
from bsmkit.analysis.exports.stored import Workspaces, stored_workspaces
from bsmkit.analysis.exports.tables import hepdata_tables
from bsmkit.analysis.notebook import listing
from bsmkit.analysis.results import Results, load
from bsmkit.configs.look import Look
from bsmkit.stats.builder import Json
from bsmkit.support.errors import InputError
from bsmkit.support.folder import open_folder

HEPDATA, LIKELIHOODS, HISTOGRAMS = "hepdata", "likelihoods", "histograms.root"
INSPIRE_IDS = range(10**7)  # pyhf wants seven digits


@dataclass(frozen=True)
class Likelihood:
    """The files of one classifier: a background-only workspace, and a patch for each signal."""

    background: Path
    patch_set: Path
    patches: dict[str, str]
    """The name of each signal's patch."""


@dataclass(frozen=True)
class Publication:
    hepdata: Path
    """The folder of the submission."""
    likelihoods: dict[str, Likelihood]
    """By classifier; in a monojet study, by WIMP."""
    histograms: Path | None

    @property
    def paths(self) -> dict[str, Path]:
        """Where each kind of export stands."""
        paths = {"HEPData submission": self.hepdata}
        if self.likelihoods:
            paths["Likelihoods"] = self.hepdata.with_name(LIKELIHOODS)
        if self.histograms:
            paths["ROOT histograms"] = self.histograms
        return paths

    def _repr_html_(self) -> str:
        return listing(self.paths)


def publish(
    run: Results | str | PathLike[str], out: str | PathLike[str] | None = None, *, inspire: int = 0
) -> Publication:
    """Export a finished run to HEPData, pyhf and ROOT; by default into its `publication` folder.

    `inspire` is the paper's number at INSPIRE, to which a patch set refers.
    """
    if inspire not in INSPIRE_IDS:
        raise InputError(f"inspire: {inspire} is no INSPIRE number, which has up to seven digits.")
    results = load(run.folder if isinstance(run, Results) else run)
    root = results.folder / "publication" if out is None else Path(out)
    workspaces = stored_workspaces(results)
    channels = fitted_channels(results, workspaces)
    likelihoods = _likelihoods(workspaces, root / LIKELIHOODS)

    files, resources = {}, []
    for name, likelihood in likelihoods.items():
        signals = workspaces[name]
        background = background_only(signals.get(name) or next(iter(signals.values())))
        patches = patch_set(background, signals, f"Signals for {name}", inspire)
        for path, content, what in (
            (likelihood.background, background, "Background-only pyhf workspace"),
            (likelihood.patch_set, patches, "pyhf patch set with the signals"),
        ):
            files[path] = json.dumps(content, indent=1).encode()
            description = f"{what} for {name}"
            resources.append(
                {"location": path.name, "description": description, "type": "HistFactory"}
            )
    if channels:
        files[root / HISTOGRAMS] = root_file(channels)
        resources.append({"location": HISTOGRAMS, "description": "The histograms of every limit"})

    entry = {path.name: content for path, content in files.items()}
    entry |= _submission(results, channels, resources)
    _write(root, files | {root / HEPDATA / name: content for name, content in entry.items()})
    return Publication(root / HEPDATA, likelihoods, root / HISTOGRAMS if channels else None)


def _likelihoods(workspaces: Workspaces, folder: Path) -> dict[str, Likelihood]:
    stems = identifiers(workspaces)
    return {
        name: Likelihood(
            folder / f"BkgOnly_{stems[name]}.json",
            folder / f"patchset_{stems[name]}.json",
            identifiers(signals),
        )
        for name, signals in workspaces.items()
    }


def _submission(
    results: Results, channels: list[Fitted], resources: list[Json]
) -> dict[str, bytes]:
    config = results.record["config"]
    return submission(
        f"Made with bsmkit {results.record['versions']['bsmkit']}.",
        hepdata_tables(results, channels),
        resources,
        config.get("luminosity"),
        Look.model_validate(config.get("plots", {})).energy,
    )


def _write(root: Path, files: dict[Path, bytes]) -> None:
    """Write all of the files, or none if one would replace the user's work."""
    named = {path.relative_to(root).as_posix(): content for path, content in files.items()}
    with open_folder(root, "published") as folder:
        if edited := next(filter(folder.is_edited, named), None):
            raise InputError(
                f"{root / edited}: has been edited, and bsmkit will not replace it. "
                "Move it away, or choose another output folder."
            )
        keys = {name: xxh3_128_hexdigest(content) for name, content in named.items()}
        for name in [name for name in named if not folder.is_current(name, keys[name])]:
            folder.produce(name, keys[name], methodcaller("write_bytes", named[name]))
