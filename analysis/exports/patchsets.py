"""The workspaces of several signals as one background-only workspace and a pyhf patch set."""

from copy import deepcopy

from pyhf.utils import digest

from bsmkit.analysis.exports.names import identifiers
from bsmkit.stats.builder import Json


def background_only(workspace: Json) -> Json:
    """A study's workspace without its signal, which is the first sample of each channel."""
    workspace = deepcopy(workspace)
    for channel in workspace["channels"]:
        del channel["samples"][0]
    # Neither pyhf nor cabinetry builds a model whose parameter of interest is on no sample.
    workspace["measurements"][0]["config"]["poi"] = ""
    return workspace


def patch_set(background: Json, signals: dict[str, Json], description: str, inspire: int) -> Json:
    """Each patch turns `background` into that signal's workspace, exactly."""
    names = identifiers(signals)
    return {
        "version": "1.0.0",
        "metadata": {
            "description": description,
            "digests": {"sha256": digest(background)},
            "labels": ["signal"],
            "references": {"hepdata": f"ins{inspire:07d}"},
        },
        "patches": [
            {
                "metadata": {"name": names[signal], "values": [signal]},
                "patch": _patch(background, own),
            }
            for signal, own in signals.items()
        ],
    }


def _patch(background: Json, workspace: Json) -> list[Json]:
    own, operations = background_only(workspace), []
    for number, channel in enumerate(workspace["channels"]):
        # Edges follow the signal's quantiles, so another signal brings the background in its bins.
        operations += [
            _operation("replace", f"/{part}/{number}", own[part][number])
            for part in ("channels", "observations")
            if own[part][number] != background[part][number]
        ]
        operations.append(_operation("add", f"/channels/{number}/samples/0", channel["samples"][0]))
    return [*operations, _operation("replace", "/measurements", workspace["measurements"])]


def _operation(kind: str, path: str, value: object) -> Json:
    return {"op": kind, "path": path, "value": value}
