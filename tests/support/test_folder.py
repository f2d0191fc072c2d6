import pytest

from bsmkit.support.errors import InputError
from bsmkit.support.files import file_name
from bsmkit.support.folder import open_folder


def test_a_foreign_file_is_never_replaced_or_removed(tmp_path):
    foreign = [tmp_path / name for name in ("cutflow.csv", "plots/mine.png", ".cache/events/x")]
    for path in foreign:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    with open_folder(tmp_path) as folder:
        folder.write("plots/own.png", "")
        folder.prune("events", keep=lambda path: False)
    for _ in range(2):
        with (
            pytest.raises(InputError, match=r"cutflow\.csv: bsmkit did not write"),
            open_folder(tmp_path) as folder,
        ):
            folder.write("cutflow.csv", "theirs")
    with open_folder(tmp_path):
        pass
    assert [path.read_text() for path in foreign] == ["mine"] * 3
    assert not (tmp_path / "plots/own.png").exists()


def test_an_output_is_written_again_only_for_a_new_key_or_after_damage(tmp_path):
    written = []

    def produce(key):
        with open_folder(tmp_path) as folder:
            folder.produce("x", key, lambda path: written.append(key) or path.write_text(key))

    for key in "aab":
        produce(key)
    (tmp_path / "x").write_text("damaged")
    produce("b")
    assert written == list("abb")


def test_an_edited_output_is_set_aside_and_never_lost(tmp_path):
    for note in ("first", "second", "third"):
        with open_folder(tmp_path) as folder:
            folder.write("limits.csv", "numbers").write_text(note)
    kept = {path.name: path.read_text() for path in tmp_path.glob("*.csv")}
    assert kept == {
        "limits.edited-1.csv": "first",
        "limits.edited-2.csv": "second",
        "limits.csv": "third",
    }


def test_a_kill_between_the_stamp_and_the_file_leaves_the_old_file_ours(tmp_path):
    with open_folder(tmp_path) as folder:
        folder.write("x", "old")
        folder.write("x", "new").write_text("old")
    with open_folder(tmp_path) as folder:
        assert folder.write("x", "new").read_text() == "new"
    assert sorted(path.name for path in tmp_path.iterdir()) == [".cache", "x"]


def test_a_finished_run_is_known_by_its_key_while_its_outputs_stand(tmp_path):
    with open_folder(tmp_path) as folder:
        folder.write("x", "text")
        folder.finish("key")
    with open_folder(tmp_path) as folder:
        assert not folder.is_finished("other")
        assert folder.is_finished("key")
    (tmp_path / "x").unlink()
    with open_folder(tmp_path) as folder:
        assert not folder.is_finished("key")


def test_a_failed_write_leaves_nothing_and_frees_the_name(tmp_path):
    def fail(path):
        path.write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), open_folder(tmp_path) as folder:
        folder.produce("x", "key", fail)
    assert [path.name for path in tmp_path.iterdir()] == [".cache"]
    (tmp_path / "x").write_text("mine")
    with open_folder(tmp_path):
        pass
    assert (tmp_path / "x").read_text() == "mine"


def test_a_stale_output_goes_unless_the_user_changed_it(tmp_path):
    with open_folder(tmp_path) as folder:
        folder.write("old/plain", "text")
        folder.write("edited", "text").write_text("with my notes")
    with open_folder(tmp_path):
        pass
    assert sorted(path.name for path in tmp_path.iterdir()) == [".cache", "edited"]


def test_pruning_drops_cached_files_and_folders(tmp_path):
    with open_folder(tmp_path) as folder:
        for name in ("kept", "dropped"):
            folder.cached("models", name).mkdir(parents=True)
            (folder.cached("models", name) / "weights").touch()
        folder.prune("models", keep=lambda path: path.name == "kept")
        assert [path.name for path in folder.cached("models", "").iterdir()] == ["kept"]


def test_two_runs_cannot_share_a_folder(tmp_path):
    with (
        open_folder(tmp_path),
        pytest.raises(InputError, match="another run"),
        open_folder(tmp_path),
    ):
        pass


def test_a_file_cannot_be_the_folder(tmp_path):
    (tmp_path / "file").touch()
    with (
        pytest.raises(InputError, match="cannot serve as a folder"),
        open_folder(tmp_path / "file"),
    ):
        pass


def test_file_names_stay_in_their_folder_and_differ():
    names = ["a/b", "a%2Fb", "..", ".hidden", "../up", "a\\b", "C:", "tt̄ 1.2 TeV", "a~", "a"]
    escaped = list(map(file_name, names))
    assert len(set(escaped)) == len(names)
    assert not any(name.startswith(".") or set(name) & set("/\\:") for name in escaped)


def test_a_study_in_a_simulations_folder_leaves_its_samples(tmp_path):
    with open_folder(tmp_path, "simulated") as folder:
        folder.write("samples.yaml", "kept")
    with open_folder(tmp_path) as folder:
        folder.write("limits.csv", "")
    assert (tmp_path / "samples.yaml").read_text() == "kept"
