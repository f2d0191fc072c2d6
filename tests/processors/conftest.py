import pytest

from bsmkit.processors import EventProcessor
from bsmkit.processors.delphes import TreeSource, open_tree


@pytest.fixture(scope="session")
def select():
    """`select(path, **settings)` processes a whole file, under a config with no preset."""

    def run(path, *, sample=None, **settings):
        if "extends" not in settings:
            features = {"ht": "0"} | settings.get("features", {})
            settings |= {"luminosity": "1 /fb", "features": features}
        processor = EventProcessor(settings)
        with open_tree(str(path)) as tree:
            return processor.select(TreeSource(tree), processor.config.samples.get(sample))

    return run


@pytest.fixture(scope="session")
def table_of(select):
    return lambda path, **settings: select(path, **settings).tables["nominal"].to_pandas()


@pytest.fixture(scope="session")
def random_file(tmp_path_factory, write_delphes):
    """The file of `random_events(300)`."""
    return write_delphes(tmp_path_factory.mktemp("events") / "random.root", 300, basket=64)


@pytest.fixture(scope="session")
def variety(shared):
    return shared / "delphes-variety"
