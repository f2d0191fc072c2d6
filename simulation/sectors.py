"""New particles and vertices to add to MadGraph's Standard Model, in the terms of a UFO model.

Momenta flow into a vertex, and the covariant derivative is ∂ − igA, as in that model.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Particle:
    name: str
    code: int
    spin: int
    """2s + 1."""
    colour: int
    mass: str
    width: str = "ZERO"
    charge: float = 0.0
    has_antiparticle: bool = False


@dataclass(frozen=True)
class Vertex:
    particles: str
    colour: str
    lorentz: str
    coupling: str
    orders: dict[str, int]


@dataclass(frozen=True)
class Sector:
    parameters: dict[str, float]
    """What a config can set, with its default. Masses and widths are in GeV."""
    vertices: list[Vertex]
    particles: list[Particle] = field(default_factory=list)
    derived: dict[str, str] = field(default_factory=dict)


_I = "complex(0,1)"
_QUARKS = ("u", "d", "c", "s", "b")
_SINGLET, _OCTET = "Identity(1,2)", "T(3,2,1)"
_VECTOR = "Gamma(3,2,1)"
_LEFT = "Gamma(3,2,-1)*ProjM(-1,1)"
_TENSOR = "P(-1,3)*Gamma(-1,2,-2)*Gamma(3,-2,1) - P(-1,3)*Gamma(3,2,-2)*Gamma(-1,-2,1)"

# −(g/2c_W) [X_L ū γ^μ P_L t Z_μ + (κ/2Λ) ū σ^μν t Z_μν] + h.c., with kappa = κ/Λ in 1/GeV
FCNC = Sector(
    parameters={"kappa": 1e-4, "xl": 0.0},
    vertices=[
        Vertex(particles, _SINGLET, lorentz, f"-{_I}*ee/(2*sw*cw)*{strength}", {"FCNC": 1})
        for particles in ("u~ t Z", "t~ u Z")
        for lorentz, strength in ((_LEFT, "xl"), (_TENSOR, "kappa/2"))
    ],
)

# g_s G′_μ^a (g_q q̄ γ^μ t^a q + g_T T̄ γ^μ t^a T), where this g_s does not run
HEAVY_GLUON = Sector(
    parameters={"mgh": 3000, "wgh": 300, "mtp": 1000, "wtp": 10}
    | {"gq": -0.33, "gtp": 1, "gsfixed": 1.2177},
    particles=[
        Particle("gh", 9000021, spin=3, colour=8, mass="mgh", width="wgh"),
        Particle("tp", 8, 2, 3, mass="mtp", width="wtp", charge=2 / 3, has_antiparticle=True),
    ],
    vertices=[
        *(Vertex(f"{q}~ {q} gh", _OCTET, _VECTOR, f"{_I}*gsfixed*gq", {"HG": 1}) for q in _QUARKS),
        Vertex("tp~ tp gh", _OCTET, _VECTOR, f"{_I}*gsfixed*gtp", {"HG": 1}),
        Vertex("tp~ tp g", _OCTET, _VECTOR, f"{_I}*G", {"QCD": 1}),
    ],
)

# −(g_agg/4) a G^a_μν G̃^aμν, with gagg in 1/GeV
ALP = Sector(
    parameters={"malp": 1e-3, "gagg": 1.1e-5},
    particles=[Particle("ax", 9000005, spin=1, colour=1, mass="malp")],
    vertices=[
        Vertex("g g ax", _SINGLET, "Epsilon(1,2,-1,-2)*P(-1,1)*P(-2,2)", f"-{_I}*gagg", {"ALP": 1}),
        Vertex(
            "g g g ax",
            "f(1,2,3)",
            " + ".join(f"Epsilon(1,2,3,-1)*P(-1,{gluon})" for gluon in (1, 2, 3)),
            "-G*gagg",
            {"ALP": 1, "QCD": 1},
        ),
    ],
)

# Y_μ (g_χ χ̄ γ^μ χ + g_q q̄ γ^μ q). The width follows from its decays to χ and five quarks.
SPIN1_MEDIATOR = Sector(
    parameters={"mxd": 10, "my1": 1000, "gxd": 1, "gq": 0.25},
    derived={
        "wy1": "my1/(12*cmath.pi)*(15*gq**2"
        " + gxd**2*(1 + 2*mxd**2/my1**2)*re(cmath.sqrt(complex(1,0) - 4*mxd**2/my1**2)))"
    },
    particles=[
        Particle("y1", 9000007, spin=3, colour=1, mass="my1", width="wy1"),
        Particle("xd", 9000006, spin=2, colour=1, mass="mxd", has_antiparticle=True),
    ],
    vertices=[
        *(Vertex(f"{q}~ {q} y1", _SINGLET, _VECTOR, f"{_I}*gq", {"DM": 1}) for q in _QUARKS),
        Vertex("xd~ xd y1", "1", _VECTOR, f"{_I}*gxd", {"DM": 1}),
    ],
)

SECTORS = {"fcnc": FCNC, "heavy_gluon": HEAVY_GLUON, "alp": ALP, "spin1_mediator": SPIN1_MEDIATOR}
