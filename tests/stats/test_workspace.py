import json
import math

import pyhf
import pytest

from bsmkit.stats import cls, load_model, significance, upper_limit
from bsmkit.support.errors import InputError

from . import models

SIGNAL, BACKGROUND = "/channels/0/samples/0", "/channels/0/samples/1"


def replace(path, value):
    return [{"op": "replace", "path": path, "value": value}]


def add(path, value):
    return [{"op": "add", "path": path, "value": value}]


def test_the_model_and_data_are_those_of_pyhf():
    workspace = pyhf.Workspace(models.model_a())
    model, data = load_model(models.model_a())
    assert model.spec == workspace.model().spec
    assert data.tolist() == workspace.data(workspace.model())


def test_patches_apply_in_order_and_leave_the_callers_workspace_alone():
    workspace = models.model_a()
    patches = [replace("/observations/0/data", [1, 2]), replace("/observations/0/data/0", 7)]
    assert load_model(workspace, patches=patches)[1][:2].tolist() == [7, 2]
    assert workspace == models.model_a()


def test_a_patch_is_picked_from_a_set_by_name(tmp_path):
    path = tmp_path / "set.json"
    entry = {"metadata": {"name": "heavy"}, "patch": replace("/observations/0/data", [1, 2])}
    path.write_text(json.dumps({"patches": [entry]}))
    assert load_model(models.model_a(), patches=[f"{path}#heavy"])[1][0] == 1
    with pytest.raises(InputError, match=r"is a patch set.*Known: heavy"):
        load_model(models.model_a(), patches=[path])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (replace(f"{SIGNAL}/data", [6]), r'with .*mine.json: channel "region", sample "signal"'),
        ({}, "mine.json is no JSON patch"),
        (models.model_a(), "mine.json is no JSON patch"),
    ],
)
def test_a_faulty_patch_file_is_named(tmp_path, content, message):
    (tmp_path / "mine.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=message):
        load_model(models.model_a(), patches=[tmp_path / "mine.json"])


def test_a_measurement_is_picked_by_name():
    config = {"poi": "mu", "parameters": [{"name": "error", "fixed": True}]}
    patch = add("/measurements/-", {"name": "exact", "config": config})
    model, _ = load_model(models.model_a(), patches=[patch], measurement="exact")
    assert model.config.suggested_fixed() == [False, True, True]
    with pytest.raises(InputError, match='Did you mean "exact"'):
        load_model(models.model_a(), patches=[patch], measurement="exakt")


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        (replace(f"{BACKGROUND}/data/1", -2), r'channel "region", bin 1 .*background is -2'),
        (replace(f"{SIGNAL}/data/0", -1), r'channel "region", bin 0 .*signal is -1'),
        (replace("/observations/0/data/1", -3), r"bin 1 .*-3 events are observed"),
        (replace(f"{SIGNAL}/data", [0, 0]), "There is no signal"),
        ([{"op": "remove", "path": SIGNAL}], "there is no signal"),
        (replace("/measurements/0/config/poi", "MU"), 'Did you mean "mu"'),
        (
            replace(f"{SIGNAL}/data/1", 0) + replace(f"{BACKGROUND}/data/1", 0),
            r"bin 1 .*observed where no sample has any",
        ),
        (replace(f"{SIGNAL}/data", [6]), 'sample "signal" has 1 bins, but 2 are observed'),
        (replace(f"{SIGNAL}/data/0", float("nan")), 'sample "signal": bin 0 .* is nan'),
        (replace(f"{SIGNAL}/data/0", "6"), r"channels\[0\].samples\[0\].data\[0\]"),
        (replace(f"{SIGNAL}/name", "background"), '2 samples are named "background"'),
        (replace("/observations/0/name", "Region"), 'no observation. Did you mean "Region"'),
        (replace(f"{BACKGROUND}/modifiers/0/data/0", -5), 'shapesys "error": the error -5'),
        (replace(f"{BACKGROUND}/modifiers/0/type", "shapesis"), "fits none of the forms"),
        (add(f"{SIGNAL}/modifiers/-", models.normsys("n", -0.1, 0.1)), "hi and lo are factors"),
        (add(f"{SIGNAL}/modifiers/-", models.modifier("lumi", "lumi")), 'must give "lumi" its'),
        (add(f"{SIGNAL}/modifiers/-", models.normsys("error", 0.9, 1.1)), "error"),
        (
            add("/measurements/0/config/parameters/-", {"name": "error", "inits": [1]}),
            "workspace: ",
        ),
        (replace("/channels/5/name", "x"), "not a JSON patch for this workspace"),
    ],
)
def test_a_faulty_workspace_is_refused_in_words_that_name_the_fault(patch, message):
    with pytest.raises(InputError, match=message):
        upper_limit(*load_model(models.model_a(), patches=[patch]))


def test_one_negative_sample_is_no_fault_while_the_bins_total_is_positive():
    split = [models.signal([30]), models.sample("a", [520]), models.sample("b", [-20])]
    limit = upper_limit(*load_model(models.workspace(region=(split, [500]))))
    assert limit.observed == pytest.approx(
        upper_limit(*load_model(models.counting(30, 500, 500))).observed
    )


def test_a_significance_needs_background_under_the_signal():
    with pytest.raises(InputError, match=r"bin 1 .* has signal and no background"):
        significance(*load_model(models.counting([1, 1], [5, 0], [5, 0])))


@pytest.mark.parametrize(
    ("text", "message"),
    [(None, "cannot be read"), ("{", "is not JSON"), ("[]", "no pyhf workspace")],
)
def test_a_file_that_holds_no_workspace_is_named(tmp_path, text, message):
    path = tmp_path / "broken.json"
    if text:
        path.write_text(text)
    with pytest.raises(InputError, match=f"broken.json.*{message}"):
        load_model(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_workspace_saved_on_windows_is_read(tmp_path, encoding):
    path = tmp_path / "windows.json"
    path.write_text(json.dumps(models.model_a(), indent=1), encoding=encoding, newline="\r\n")
    assert load_model(path)[1][:2].tolist() == [77, 33]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version"', '"channels": [], "version"', '"channels" is given twice'),
        ('"version"', "'version'", r"is not JSON: .* line 1, column \d+\. Check"),
    ],
    ids=["repeated key", "single quotes"],
)
def test_a_slip_in_the_text_is_named(old, new, message, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(models.model_a()).replace(old, new, 1))
    with pytest.raises(InputError, match=f"a.json.*{message}"):
        load_model(tmp_path / "a.json")


def test_values_that_pyhf_would_trip_over_are_refused():
    with pytest.raises(InputError, match="no number of events"):
        load_model(models.model_a(), patches=[replace(f"{BACKGROUND}/data/0", 1e308)])
    lumi = {"name": "lumi", "auxdata": [1], "sigmas": [1, 2], "bounds": [[0, 2]], "inits": [1]}
    patch = add(f"{SIGNAL}/modifiers/-", {"name": "lumi", "type": "lumi", "data": None})
    patch += add("/measurements/0/config/parameters/-", lumi)
    with pytest.raises(InputError, match="one of each"):
        load_model(models.model_a(), patches=[patch])


@pytest.mark.parametrize(
    ("second_name", "selected", "message"),
    [
        ("exact", None, '2 measurements: "fit", "exact". Select one with --measurement'),
        ("fit", None, '"fit", "fit". Give each its own name'),
        ("fit", "fit", '2 measurements are named "fit"'),
    ],
)
def test_ambiguous_measurement_is_refused(second_name, selected, message):
    workspace = models.model_a()
    workspace["measurements"].append(workspace["measurements"][0] | {"name": second_name})
    with pytest.raises(InputError, match=message):
        load_model(workspace, measurement=selected)


@pytest.mark.parametrize("engine", ["native", "pyhf"])
@pytest.mark.parametrize(
    "settings", [{"bounds": [[1.5, 1.5]], "inits": [1.5], "fixed": True}, {"inits": [1]}]
)
def test_zero_sigma_fixes_luminosity(settings, engine):
    lumi = models.modifier("lumi", "lumi")
    samples = [models.signal([30], lumi), models.sample("b", [300], lumi)]
    entry = {"name": "lumi", "auxdata": [1.5], "sigmas": [0], "bounds": [[0, 2]]} | settings
    result = significance(
        *load_model(models.workspace([entry], sr=(samples, [500]))), engine=engine
    )
    expected = math.sqrt(2 * (500 * math.log(500 / 450) - 50))  # arXiv:1007.1727, eq. 97
    assert result.observed == pytest.approx(expected, rel=1e-5)


def build_two_channels(modifier_names, sample_names, parameters=(), modifier_type="staterror"):
    """Channels of three and two bins, each with one background that has a per-bin modifier."""
    channels = {}
    for channel, modifier_name, sample_name, yields in zip(
        "za", modifier_names, sample_names, ([50, 40, 30], [80, 20]), strict=True
    ):
        errors = [0.2 * y for y in yields] if modifier_type == "staterror" else None
        modifier = models.modifier(modifier_type, modifier_name, errors)
        samples = [models.signal([8] * len(yields)), models.sample(sample_name, yields, modifier)]
        channels[channel] = (samples, [y + 5 for y in yields])
    return models.workspace(parameters, **channels)


@pytest.mark.parametrize("sample_names", [("top", "top"), ("top", "zjets")])
def test_shared_staterror_equals_pyhf_with_one_for_each_channel(sample_names):
    settings = {"name": "mc", "sigmas": [0.1, 0.2, 0.3, 0.05, 0.15]}
    shared = build_two_channels(("mc", "mc"), sample_names, [settings])
    split_settings = [
        {"name": "y", "sigmas": [0.1, 0.2]},
        {"name": "x", "sigmas": [0.3, 0.05, 0.15]},
    ]
    model, data = load_model(build_two_channels("xy", sample_names, split_settings))
    result = cls(*load_model(shared), method="asymptotic")
    assert result.observed == pytest.approx(pyhf.infer.hypotest(1.0, data, model), rel=1e-3)


@pytest.mark.parametrize("sample_names", [("top", "top"), ("top", "zjets")])
def test_shapefactor_shared_between_binnings_is_refused(sample_names):
    workspace = build_two_channels("xx", sample_names, modifier_type="shapefactor")
    with pytest.raises(InputError, match='shapefactor "x" has 3 bins here and 2 in another'):
        cls(*load_model(workspace))


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        (replace("/measurements/0/config/poi", ""), '"poi" is empty.*Normfactors: mu'),
        (replace("/measurements/0/config/poi", "error"), '"error", is a shapesys'),
        (replace(f"{SIGNAL}/data/1", -2), "Destructive interference is not supported"),
        (
            [
                op
                for hi in (1.1, 1.2)
                for op in add(f"{SIGNAL}/modifiers/-", models.normsys("n", 0.9, hi))
            ],
            'normsys "n" is listed twice',
        ),
    ],
)
def test_unsupported_workspace_is_refused_with_its_cause(patch, message):
    with pytest.raises(InputError, match=message):
        upper_limit(*load_model(models.model_a(), patches=[patch]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([], "is not a patch set"),
        ({"patches": [{"metadata": {"name": "heavy"}, "patch": []}] * 2}, "several patches"),
    ],
)
def test_patch_name_must_select_exactly_one_patch(tmp_path, content, message):
    (tmp_path / "patch.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=message):
        load_model(models.model_a(), patches=[f"{tmp_path / 'patch.json'}#heavy"])
