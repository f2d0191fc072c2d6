import json
import re
import struct
import zlib
from fractions import Fraction

import awkward as ak
import numpy as np
import pytest
import uproot
from hypothesis import given, settings
from hypothesis import strategies as st

from bsmkit.processors import inspect
from bsmkit.processors.delphes import TreeSource, open_tree
from bsmkit.processors.files import identify_file
from bsmkit.processors.selected import exact_sums
from bsmkit.support.errors import InputError

NO_CUTS = dict.fromkeys(("two_leptons", "b_tag", "ht"))


def stored(path, branch):
    with uproot.open(path) as file:
        return file["Delphes"][branch].array()


def assert_leading_pt(column, path, collection):
    expected = ak.fill_none(ak.max(stored(path, f"{collection}.PT"), axis=1), np.nan)
    assert np.isfinite(column).any()
    np.testing.assert_array_equal(column, expected)


def test_the_hl_lhc_card_is_read_once_its_names_are_mapped(variety, table_of):
    path = variety / "ttbar_hllhc_slim.root"
    names = {"Jet": "ParticleFlowJet04", "FatJet": "ParticleFlowJet08"}
    table = table_of(path, extends="dilepton", collections=names, cuts=NO_CUTS)
    assert_leading_pt(table.jet1_pt, path, "ParticleFlowJet04")
    assert_leading_pt(table.fatjet1_pt, path, "ParticleFlowJet08")


def test_the_idea_card_is_read_once_its_names_are_mapped(variety, table_of):
    path = variety / "eezh_idea_slim.root"
    table = table_of(
        path,
        extends="dilepton",
        collections={"Jet": "JetDurhamN2", "FatJet": None},
        features={"ht": "sum(jets.pt)"},
        cuts=NO_CUTS,
    )
    assert_leading_pt(table.jet1_pt, path, "JetDurhamN2")
    assert list(table.n_bjets) == ak.sum(stored(path, "JetDurhamN2.BTag") & 1, axis=1).tolist()
    assert table.fatjet1_pt.isna().all()
    assert (table.n_fatjets == 0).all()


def test_delphes_3_4_2_is_read(variety, table_of):
    path = variety / "public_delphes_3_4_2.root"
    assert_leading_pt(table_of(path, extends="dilepton", cuts=NO_CUTS).jet1_pt, path, "Jet")


def test_a_branch_stored_twice_is_read_and_reported(variety, table_of):
    path = variety / "public_no_met.root"
    assert_leading_pt(table_of(path, features={"x": "max(Particle.pt)"}).x, path, "Particle")
    assert "Particle is stored twice; the first is read." in inspect(path).warnings


@pytest.mark.parametrize("name", ["ttbar_cms_full", "public_delphes_3_4_2", "public_no_met"])
def test_every_branch_on_offer_equals_uproots_and_fbits_is_not_among_them(variety, name):
    with open_tree(str(variety / f"{name}.root")) as tree:
        source = TreeSource(tree, 2, 7)
        assert "Jet.fBits" in tree["Jet"]
        assert not source.has("Jet", "fBits")
        for collection in source.collections():
            for branch in source.branches(collection):
                expected = tree[collection][f"{collection}.{branch}"].array(None, 2, 7)
                np.testing.assert_array_equal(source.read(collection, branch), ak.flatten(expected))


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(start=st.integers(0, 310), size=st.integers(0, 200))
def test_any_range_of_events_equals_uproots(random_file, start, size):
    with open_tree(str(random_file)) as tree:
        source = TreeSource(tree, start, start + size)
        expected = tree["FatJet.Tau[5]"].array()[start : start + size]
        assert source.counts("FatJet").tolist() == ak.num(expected).tolist()
        assert source.read("FatJet", "Tau[5]").tolist() == ak.flatten(expected).tolist()


def test_the_quick_count_of_events_is_the_trees_length(variety, random_file):
    for path in {*variety.glob("*.root"), random_file} - {variety / "killed_writer.root"}:
        with uproot.open(path) as file:
            assert identify_file(str(path)).events == file["Delphes"].num_entries


def test_baskets_are_unpacked_by_libdeflate(variety, monkeypatch):
    monkeypatch.delattr(zlib, "decompress")
    assert inspect(variety / "ttbar_cms_hepmc3_slim.root").events == 300


@pytest.mark.parametrize(
    ("name", "feature", "absent"),
    [
        ("zvvjets_atlas_mlm_slim", "FatJet[0].pt", "FatJet"),
        ("public_no_met", "MissingET.pt", "MissingET"),
    ],
)
def test_a_needed_collection_is_named_with_those_present(variety, table_of, name, feature, absent):
    present = ", ".join(inspect(variety / f"{name}.root").collections)
    with pytest.raises(
        InputError, match=f"{name}.root: has no collection {absent}, only {present}"
    ):
        table_of(variety / f"{name}.root", features={"x": feature}, cuts={"none": "false"})


@pytest.mark.parametrize(("name", "meant"), [("MET", "MissingET.pt"), ("HT", "ScalarHT.HT")])
def test_a_branch_that_is_taken_for_a_collection_gets_its_expression(
    variety, table_of, name, meant
):
    with pytest.raises(InputError, match=rf'did you mean "{meant}"\?$'):
        table_of(variety / "ttbar_cms_full.root", cuts={"hard": f"{name} > 200"})


def test_a_killed_writers_file_is_refused_by_name(variety):
    with pytest.raises(InputError, match=r"killed_writer\.root: was never closed"):
        inspect(variety / "killed_writer.root")


@pytest.mark.parametrize("fraction", [0, 0.0001, 0.001, 0.3, 0.9999])
def test_a_truncated_file_is_refused_by_name(tmp_path, random_file, fraction):
    content, path = random_file.read_bytes(), tmp_path / "cut.root"
    path.write_bytes(content[: int(fraction * len(content))])
    with pytest.raises(InputError, match=re.escape(str(path))):
        inspect(path)


def test_a_damaged_basket_is_refused_by_name(tmp_path, variety, table_of):
    source, path = variety / "ttbar_cms_hepmc3_slim.root", tmp_path / "damaged.root"
    with uproot.open(source) as file:
        start = int(file["Delphes"]["Jet.Eta"].member("fBasketSeek")[0])
    content = bytearray(source.read_bytes())
    content[start + 500] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"damaged\.root: cannot read Jet\.Eta"):
        table_of(path, extends="dilepton")


def test_damage_anywhere_in_a_middle_basket_is_named_or_changes_nothing(tmp_path, shared):
    source, path = shared / "dilepton" / "ttbar_pt500_800.root", tmp_path / "bad.root"
    content = source.read_bytes()

    def read(path):
        with open_tree(str(path)) as tree:
            return TreeSource(tree).read("Jet", "Eta")

    with uproot.open(source) as file:
        branch = file["Delphes"]["Jet.Eta"]
        start, size = int(branch.member("fBasketSeek")[1]), branch.basket_compressed_bytes(1)
    expected, refused = read(source), 0
    for place in [*range(0, 100, 2), *range(100, size, 3000)]:  # the header, and some data
        damaged = bytearray(content)
        damaged[start + place] ^= 0x14
        path.write_bytes(damaged)
        try:
            np.testing.assert_array_equal(read(path), expected)
        except InputError as error:
            refused += 1
            assert str(error).startswith(f"{path}: ")
    assert refused > 20


def test_a_tree_of_many_baskets_is_written_whole(tmp_path, write_delphes, table_of):
    few, many = (write_delphes(tmp_path / f"{n}.root", 250, basket=n) for n in (250, 10))
    assert table_of(many, extends="dilepton").equals(table_of(few, extends="dilepton"))


def test_what_is_no_delphes_file_is_refused_by_name(tmp_path):
    with uproot.recreate(tmp_path / "other.root") as file:
        file["Delphes"] = np.histogram([1.0])
    (tmp_path / "text.root").write_text("not a ROOT file\n" * 100)
    causes = {
        "other.root": "has no tree",
        "text.root": "cannot read",
        "absent": "there is no",
        "": "cannot be opened",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=re.escape(f"{tmp_path / name}: {cause}")):
            inspect(tmp_path / name)


def test_lhe_file_with_an_unknown_extension_is_refused_with_the_known_one(tmp_path):
    path = tmp_path / "events.dat"
    path.write_text('<LesHouchesEvents version="3.0">\n' * 100)
    with pytest.raises(InputError, match=r"LHE file needs the extension \.lhe"):
        inspect(path)


def test_weights_that_are_absent_or_not_finite_are_refused(tmp_path, write_delphes, table_of):
    for event in ({"Number": [0]}, {"Weight": [np.nan]}):
        path = write_delphes(tmp_path / "odd.root", {"Event": event})
        assert inspect(path).sum_of_weights is None
        with pytest.raises(InputError, match=r"odd\.root: .*Event\.Weight"):
            table_of(path)


def test_inspect_prints_events_weights_and_collections_as_json(variety, cli):
    summary = json.loads(cli("inspect", variety / "ttbar_cms_weighted.root", "--json").out)
    assert summary["events"] == 1000
    assert summary["sum_of_weights"] == pytest.approx(46.945, abs=1e-3)
    assert {"Jet", "FatJet", "MissingET"} < set(summary["collections"])


@pytest.mark.parametrize(
    ("name", "warning"),
    [
        ("zero_events", "There are no events"),
        ("ttbar_cms_weighted", "The weights vary widely"),
        ("tz_fcnc_cms_lhe_slim", "Do not take that for the cross-section"),
        ("eezh_idea_slim", "There is no FatJet, ScalarHT"),
    ],
)
def test_inspect_says_what_looks_wrong(variety, name, warning):
    assert warning in " ".join(inspect(variety / f"{name}.root").warnings)


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.floats(-1e100, 1e100), st.integers(0, 2))))
def test_sums_of_weights_have_no_rounding(items):
    values, groups = np.array(items).reshape(-1, 2).T
    expected = [sum(Fraction(v) for v, g in items if g == group) for group in range(3)]
    assert list(exact_sums(values, groups.astype(int), 3)) == expected


def test_purged_file_longer_than_its_end_is_read(shared):
    assert inspect(shared / "faults/purged.root").events == 300


def test_records_beyond_the_end_of_the_header_are_refused(tmp_path, random_file):
    content = random_file.read_bytes()
    key = struct.pack(">ihiIhhii", 1000, 4, 900, 0, 100, 1, len(content), 100) + b"\x07TBasket"
    (tmp_path / "killed.root").write_bytes(content + key.ljust(1000, b"\0"))
    with pytest.raises(InputError, match="was never closed"):
        inspect(tmp_path / "killed.root")
