import pytest

from bsmkit.analysis.search import study

HARDNESS = {"light": 1.8, "middle": 2.4, "heavy": 3.0}


@pytest.fixture(scope="session")
def files(tmp_path_factory, write_delphes):
    """Two backgrounds, one of them in two files, a family of three signals, and data."""
    folder = tmp_path_factory.mktemp("files")
    for seed, name in enumerate(["top_a", "top_b", "z", "data"]):
        write_delphes(folder / f"{name}.root", 3000, seed=seed)
    for seed, (name, hardness) in enumerate(HARDNESS.items(), start=10):
        write_delphes(folder / f"{name}.root", 1500, seed=seed, hardness=hardness)
    return folder


@pytest.fixture(scope="session")
def config(files):
    """A small study, with some sections changed. At 10 /fb, the data are its background."""

    def sample(name, kind, size, **more):
        return {
            "files": [str(files / f"{name}*.root")],
            "kind": kind,
            "cross_section": size,
            **more,
        }

    def signal(name, size, mass):
        return sample(name, "signal", size, family="t", parameters={"mass": mass})

    def changed(samples=None, classifier=None, **sections):
        usual = {
            "top": sample("top", "background", "200 fb"),
            "z": sample("z", "background", "100 fb"),
            "light": signal("light", "8 fb", 1000),
            "middle": signal("middle", "4 fb", 1200),
            "heavy": signal("heavy", "2 fb", 1400),
        }
        for name, changes in (samples or {}).items():
            usual[name] = changes and usual.get(name, {}) | changes
        return {
            "extends": "dilepton",
            "luminosity": "10 /fb",
            "classifier": {
                "layers": [16],
                "folds": 2,
                "features": ["jet[12]_*", "lepton1_pt", "met", "ht", "n_jets"],
            }
            | (classifier or {}),
            "statistics": {"method": "asymptotic"},
            "samples": {name: settings for name, settings in usual.items() if settings},
        } | sections

    return changed


@pytest.fixture
def no_report(monkeypatch):
    """Figures take most of a small run's time."""
    monkeypatch.setattr(study, "report", lambda *arguments: None)
