"""What every figure has in common."""

from io import BytesIO
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

from bsmkit import plots
from bsmkit.configs.look import Look
from bsmkit.plots.figure import composed, rendered

EDGES = np.linspace(0, 400, 5)
TOP = np.array([900.0, 30, 0, -2])
TYPED = ["_a <b> & 5%", r"$x_1$ \alpha", r"\$", "=1+1 ../é Δφ Ж", "$"]


def stack(**changes):
    usual = {"backgrounds": {"top": TOP}, "background_error": np.sqrt(abs(TOP))}
    return plots.Distributions("m [GeV]", EDGES, **usual | changes)


def drawn(shown, **look):
    look = Look(**look)
    with plots.styled(look.style, look.names):
        return composed([(plots.distributions, shown)], (8, 7), look, 150)


def texts(figure):
    """As they come out in the file. Mathematics comes in pieces, which are joined."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file := BytesIO(), format="svg")
    found = ElementTree.fromstring(file.getvalue()).findall(".//{*}text")
    return ["".join(piece.strip(" \n") for piece in text.itertext()) for text in found]


def test_an_empty_data_bin_shows_its_poisson_interval_and_a_negative_bin_keeps_the_log_axis():
    main, ratio = drawn(stack(data=np.array([880.0, 0, 0, 1]))).axes
    bars = main.containers[0].lines[2][0].get_segments()
    assert bars[2][:, 1] == pytest.approx([0, 1.841], abs=1e-3)
    assert main.get_yscale() == "log" and 0 < main.get_ylim()[0] < 1
    assert main.get_ylabel() == "Events / 100 GeV"
    points = ratio.containers[0].lines[0].get_ydata().astype(float)
    assert points == pytest.approx([880 / 900, 0, np.nan, np.nan], nan_ok=True)
    assert ratio.get_ylim()[0] < 0


def test_a_negative_background_comes_off_the_stack():
    backgrounds = {"top": np.full(4, 10.0), "z": np.array([5.0, -4, 0, 0])}
    ax = Figure().subplots()
    plots.distributions(stack(backgrounds=backgrounds), ax)
    assert ax.patches[0].get_data().values.tolist() == [15, 6, 10, 10]


def test_a_plot_with_nothing_positive_is_still_drawn():
    nothing = stack(backgrounds={"top": np.zeros(4)}, signals={"s": np.zeros(4)})
    assert all(0 < ax.get_ylim()[0] < ax.get_ylim()[1] for ax in drawn(nothing).axes)


@pytest.mark.parametrize("count", [1, 7, 30])
def test_the_legend_is_clear_of_the_data_and_inside_the_figure(count):
    signals = {f"a long signal {k}": np.full(4, 1000.0) for k in range(count)}
    figure = drawn(stack(signals=signals))
    main = figure.axes[0]
    box, (right, highest) = (
        main.get_legend().get_window_extent(),
        main.transData.transform((400, 1000)),
    )
    assert box.y0 > highest or box.x0 > right
    assert figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1)


@pytest.mark.parametrize(
    ("look", "header"),
    [
        ({}, ["150 fb$^{-1}$"]),
        (
            {"style": "CMS", "label": "Preliminary", "energy": "13.6 TeV"},
            ["CMS", "Preliminary", "150 fb$^{-1}$ (13.6 TeV)"],
        ),
        (
            {"style": "ATLAS", "energy": "240 GeV"},
            ["ATLAS", "√s = 240 GeV, 150 fb$^{-1}$"],
        ),
    ],
)
def test_the_header_claims_only_what_it_is_told_and_the_global_style_is_left_alone(look, header):
    before = dict(matplotlib.rcParams)
    assert [text.get_text() for text in drawn(stack(), **look).axes[0].texts] == header
    assert dict(matplotlib.rcParams) == before


@pytest.mark.filterwarnings("error")  # such as a letter that no font has
def test_names_show_as_typed():
    shown = texts(drawn(stack(signals=dict.fromkeys(TYPED, TOP), title="$t$"), label="50% $a$"))
    assert {*TYPED, "$t$", "50% $a$"} <= set(shown)


def test_a_long_name_widens_the_figure_and_does_not_squeeze_the_plot():
    matrix = plots.Matrix("μ", ["a very long name " * 3], ["b"], np.ones((1, 1)))
    with plots.styled():
        figure = composed([(plots.heat_map, matrix)], (7, 4), Look())
    assert figure.axes[0].get_position().width * figure.get_figwidth() > 3.5


def test_only_a_whole_word_is_renamed():
    shown = stack(signals={"top_2": TOP, "top, $5": TOP})
    legend = drawn(shown, names={"top": r"$t\bar t$"}).axes[0].get_legend()
    labels = {text.get_text() for text in legend.get_texts()}
    assert {r"$t\bar t$", "top_2", r"$t\bar t$, \$5"} < labels


def test_a_pdf_is_all_vectors_and_has_no_date():
    picture = plots.Picture(np.eye(3), [(0, 1), (0, 1)])
    with plots.styled():
        pdf = rendered(composed([(plots.picture, picture)], None, Look()))["pdf"]
    assert b"CreationDate" not in pdf
    assert b"/Image " not in pdf and b"/Image\n" not in pdf
