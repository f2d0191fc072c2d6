"""Adds a sector to a copy of MadGraph's Standard Model."""

import re
from collections.abc import Iterator
from pathlib import Path

from bsmkit.simulation.sectors import Sector

_BLOCK = "BSMINPUTS"
_LEFT_FREE = {0.0: "0.000001e-99", 1.0: "9.999999e-1"}  # MadGraph rounds these back
_PREAMBLE = """
# What follows was added by bsmkit.
from object_library import Coupling, CouplingOrder, Lorentz, Parameter, Particle, Vertex
from function_library import re


def _named(entries, name):
    return next(entry for entry in entries if entry.name == name)


def _lorentz(name, fields, structure):
    spins = [field.spin for field in fields]
    known = [each for each in all_lorentz if (each.spins, each.structure) == (spins, structure)]
    return known[0] if known else Lorentz(name, spins, structure)

"""


def add_sector(model: Path, sector: Sector) -> None:
    with (model / "__init__.py").open("a", encoding="utf-8") as code:
        code.write(_PREAMBLE + "\n".join(_statements(sector)) + "\n")
    for card in model.glob("restrict_*.dat"):
        card.write_text(_with_defaults(card.read_text("utf-8"), sector), "utf-8")


def _places(sector: Sector) -> dict[str, tuple[str, int]]:
    """The block and index of each parameter in the parameter card."""
    places = {name: (_BLOCK, index) for index, name in enumerate(sector.parameters, start=1)}
    for particle in sector.particles:
        for name, block in ((particle.mass, "MASS"), (particle.width, "DECAY")):
            if name in places:
                places[name] = block, particle.code
    return places


def _statements(sector: Sector) -> Iterator[str]:
    for name, (block, index) in _places(sector).items():
        value = float(sector.parameters[name])
        yield f"Parameter({name!r}, 'external', 'real', {value}, {name!r}, {block!r}, [{index}])"
    for name, formula in sector.derived.items():
        yield f"Parameter({name!r}, 'internal', 'real', {formula!r}, {name!r})"
    for new in sector.particles:
        names = f"{new.name!r}, {new.name + '~' * new.has_antiparticle!r}"
        mass, width = (f"_named(all_parameters, {name!r})" for name in (new.mass, new.width))
        yield (
            f"Particle({new.code}, {names}, {new.spin}, {new.colour}, {mass}, {width}, {names}, "
            f"{new.charge}, GhostNumber=0, LeptonNumber=0, Y=0){'.anti()' * new.has_antiparticle}"
        )
    for order in sorted({order for vertex in sector.vertices for order in vertex.orders} - {"QCD"}):
        yield f"CouplingOrder({order!r}, 99, 1)"
    for number, vertex in enumerate(sector.vertices, start=900):
        letters = "''.join(' SFV'[field.spin] for field in _fields)"
        yield f"_fields = [_named(all_particles, name) for name in {vertex.particles.split()}]"
        yield (
            f"Vertex('V_{number}', _fields, [{vertex.colour!r}], "
            f"[_lorentz({letters} + '{number}', _fields, {vertex.lorentz!r})], "
            f"{{(0, 0): Coupling('GC_{number}', {vertex.coupling!r}, {vertex.orders})}})"
        )


def _with_defaults(card: str, sector: Sector) -> str:
    """A restriction must list every parameter, and fixes those at 0 or 1 for good."""
    card += f"\nBlock {_BLOCK}\n"
    for name, (block, index) in _places(sector).items():
        value = sector.parameters[name]
        entry = f"{index} {_LEFT_FREE.get(value, value)} # {name}\n"
        if block == "DECAY":
            card = f"DECAY {entry}{card}"
        else:
            card = re.sub(rf"(?im)^block {block}\b.*\n", rf"\g<0>  {entry}", card)
    return card
