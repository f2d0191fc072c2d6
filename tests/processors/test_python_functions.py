import awkward as ak
import numpy as np
import pytest

from bsmkit.support.errors import InputError


def leptons(events):
    both = ak.concatenate([events.Electron, events.Muon], axis=1)
    return both[ak.argsort(both.pt, ascending=False)]


def dijets(events):
    pairs = ak.combinations(events.Jet, 2)
    return pairs["0"] + pairs["1"]


def mass_of_two(objects):
    two = ak.pad_none(objects, 2)
    return (two[:, 0] + two[:, 1]).mass


OBJECTS = {
    "hard": lambda events: events.Jet[events.Jet.pt > 100],
    "padded": lambda events: ak.pad_none(events.Jet, 9),
    "first": lambda events: ak.firsts(events.FatJet),
    "central": lambda events: abs(events.Jet.eta) < 1,
    "light": leptons,
    "dijets": dijets,
    "plain": lambda events: ak.zip({"x": events.Jet.pt, "m": events.Jet.mass}),
    "jj": "Jet[0] + Jet[1]",
}
# What goes through Python, and the expression that should equal it.
TWINS = [
    (lambda events: ak.num(events.Jet), "count(Jet)"),
    (lambda events: ak.sum(events.Jet.BTag & 1, axis=1), "count(bit(Jet.BTag, 0))"),
    (lambda events: ak.max(events["FatJet"].tau2, axis=1), "max(FatJet.tau2)"),
    (lambda events: mass_of_two(events.Jet), "jj.mass"),
    (
        lambda events: mass_of_two(events.light),
        "sum(merge(Electron, Muon)[:2]).mass + 0 * light[1].pt",
    ),
    (lambda events: events.jj.deltaphi(events.MissingET), "delta_phi(jj, MissingET)"),
    (lambda events: events.jj.mass > 300, "jj.mass > 300"),
    (lambda events: np.sqrt(events.ScalarHT.HT.to_numpy()), "sqrt(ScalarHT.HT)"),
    (lambda events: events.y0 + 1, "count(Jet) + 1"),
    (lambda events: ak.firsts(events.Muon.pt).tolist(), "Muon[0].pt"),
    (lambda events: ak.firsts(events.Muon.pt).to_numpy(), "Muon[0].pt"),
    ("(hard[0] + hard[1]).mass", "(Jet[Jet.pt > 100][0] + Jet[Jet.pt > 100][1]).mass"),
    ("count(padded)", "count(Jet)"),
    ("first.tau2", "FatJet[0].tau2"),
    (lambda events: events.first.tau2 + events.first.mass2, "first.tau2 + first.mass ** 2"),
    ("sum(Jet[central].pt)", "sum(Jet[abs(Jet.eta) < 1].pt)"),
    ("light[0].charge * light[0].flavour", "merge(Electron, Muon)[0].charge * light[0].flavour"),
    ("max(dijets.mass)", "max(pairs(Jet).mass)"),
    ("sum(plain.x)", "sum(Jet.pt)"),
]


def check_twins(path, table_of, **settings):
    features = {
        f"{side}{i}": pair[j] for i, pair in enumerate(TWINS) for j, side in enumerate("xy")
    }
    table = table_of(path, objects=OBJECTS, features=features, **settings)
    for i, (_, text) in enumerate(TWINS):
        np.testing.assert_allclose(table[f"x{i}"], table[f"y{i}"], 1e-5, 1e-4, err_msg=text)
    return table


def test_functions_equal_their_expressions(random_file, table_of):
    table = check_twins(random_file, table_of, cuts={"jets": lambda e: ak.num(e.Jet) != 4})
    assert 200 < len(table) < 300
    assert table.notna().any().all()


def test_functions_work_beside_branches_that_hold_no_numbers(variety, table_of):
    assert len(check_twins(variety / "ttbar_cms_full.root", table_of)) == 150


def test_functions_work_where_no_event_is_selected(random_file, table_of):
    assert check_twins(random_file, table_of, cuts={"none": "false"}).empty


def test_functions_work_on_a_collection_that_is_left_out(random_file, table_of):
    check_twins(random_file, table_of, collections={"FatJet": None, "Electron": None})


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda events: 1 / 0, r"test_python_functions.py, line \d+ raised ZeroDivisionError"),
        (lambda events: events.htt, 'Did you mean "ht"'),
        (lambda events: events.Tower, "has no collection Tower"),
        (lambda events: None, "returned None"),
        (lambda events: np.zeros(7), "for 300 events"),
        (lambda events: events.Jet.pt, "gives a list"),
        (lambda events: np.full(len(events), "text"), "numbers"),
        (lambda events: np.full(len(events), None), "numbers"),
        (lambda events: events.x, "x → x: defined in a circle"),
    ],
)
def test_a_faulty_function_is_refused_with_the_cause(random_file, table_of, function, message):
    with pytest.raises(InputError, match=message):
        table_of(random_file, features={"x": function})


def with_field(name):
    return {"own": lambda events: ak.with_field(events.Jet, 0 * events.Jet.pt + 0.75, name)}


@pytest.mark.parametrize("name", ["D2", "TagScore"])
def test_a_real_field_reaches_a_function_with_its_fraction(random_file, table_of, name):
    features = {"x": lambda events: ak.firsts(events.own[name])}
    assert set(table_of(random_file, objects=with_field(name), features=features).x.dropna()) == {
        0.75
    }


def test_a_fraction_under_the_name_of_a_whole_number_is_refused(random_file, table_of):
    features = {"x": lambda events: ak.firsts(events.own.charge)}
    with pytest.raises(InputError, match=r"features\.x: .* charge has fractions"):
        table_of(random_file, objects=with_field("charge"), features=features)
