"""Files that are read in one piece: LHE files and tables of features."""

from bsmkit.configs import EventsConfig
from bsmkit.processors.files import changed, identify_file
from bsmkit.processors.sources import Source
from bsmkit.support.file_kinds import kind_of
from bsmkit.support.urls import is_url


def read_whole(
    path: str, config: EventsConfig, content: str | None = None
) -> tuple[EventsConfig, Source]:
    """The file's events, and the config as it applies to them.

    `content` is the digest that the file had when it was found.
    """
    if is_url(path):
        from bsmkit.support.remote import local_copy

        with local_copy(path) as copy:
            config, source = read_whole(copy, config, content)
        source.origin = path
        return config, source
    if content and identify_file(path).uuid != content:
        raise changed(path)
    if kind_of(path) == "lhe":
        from bsmkit.processors.lhe import lhe_source

        # The names of one detector card's collections mean nothing here.
        return config.model_copy(update={"collections": {}}), lhe_source(path)
    from bsmkit.processors.feature_tables import table_source

    return table_source(path, config)
