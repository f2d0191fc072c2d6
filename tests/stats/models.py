"""Workspaces and exact answers, for the tests and the benchmarks of the statistics."""

import numpy as np
from scipy.optimize import brentq
from scipy.stats import norm, poisson


def modifier(kind, name, data=None):
    return {"type": kind, "name": name, "data": np.asarray(data).tolist()}


def normsys(name, lo, hi):
    return modifier("normsys", name, {"lo": float(lo), "hi": float(hi)})


def histosys(name, down, up):
    return modifier("histosys", name, {"lo_data": list(down), "hi_data": list(up)})


def sample(name, yields, *modifiers):
    return {"name": name, "data": np.array(yields, float).tolist(), "modifiers": list(modifiers)}


def signal(yields, *modifiers):
    return sample("signal", yields, modifier("normfactor", "mu"), *modifiers)


def workspace(parameters=(), **channels):
    """Each channel is given as (samples, counts)."""
    return {
        "version": "1.0.0",
        "channels": [{"name": name, "samples": list(c[0])} for name, c in channels.items()],
        "observations": [
            {"name": name, "data": np.array(c[1], float).tolist()} for name, c in channels.items()
        ],
        "measurements": [{"name": "fit", "config": {"poi": "mu", "parameters": list(parameters)}}],
    }


def counting(s, b, n, *modifiers):
    """One channel, with one background that carries the modifiers."""
    s, b, n = np.atleast_1d(s, b, n)
    return workspace(region=([signal(s), sample("background", b, *modifiers)], n))


def model_a(scale=1.0):
    errors = modifier("shapesys", "error", [5, 4])
    return counting([6 * scale, 10 * scale], [80, 30], [77, 33], errors)


def build_control_region(*settings):
    """The first bin measures k = 20, twice pyhf's default upper bound."""
    workspace = counting([0, 20], [50, 10], [1000, 210], modifier("normfactor", "k"))
    workspace["measurements"][0]["config"]["parameters"] = list(settings)
    return workspace


def search(rng, bins=20, first=1e4, last=1.0, *, systematics=False, blind=False, scale=1.0):
    """A classifier's output: three falling backgrounds, and a signal that rises to the last bin.

    The signal has one `staterror` and the backgrounds share another, of up to 32% a bin.
    """
    x = np.linspace(0, 1, bins)
    total = np.geomspace(first, last, bins)
    relative = np.geomspace(0.01, rng.uniform(0.05, 0.32), bins)
    shares = rng.dirichlet([4, 2, 1], bins).T
    shape = np.exp(rng.uniform(0, 3) * x)
    events = scale * 10 * shape / shape.sum()
    samples = [signal(events, modifier("staterror", "signal_mc", rng.uniform(0.02, 0.1) * events))]
    for index, share in enumerate(shares):
        yields = share * total
        modifiers = [modifier("staterror", "mc", relative * total * share**0.5)]
        if systematics:
            size, tilt = rng.uniform(0.05, 0.2), rng.uniform(0.05, 0.2) * (x - 0.3)
            modifiers.append(normsys(f"norm_{index}", 1 - size, 1 + size))
            modifiers.append(histosys("shape", yields * (1 - 0.8 * tilt), yields * (1 + tilt)))
        samples.append(sample(f"background_{index}", yields, *modifiers))
    return workspace(region=(samples, total if blind else rng.poisson(total)))


def every_modifier(rng):
    """Three channels of unequal size, with all seven modifiers, a fixed parameter and a bound."""
    channels, has_shapefactor = {}, rng.random() < 0.5
    for name, bins in (("signal_region", rng.integers(3, 6)), ("control", 2), ("another", 2)):
        top, fakes, other = rng.uniform(5, 60, (3, bins)) * rng.uniform(0.5, 3)
        events = rng.uniform(2, 12, bins) * (name == "signal_region")
        lumi = modifier("lumi", "lumi")

        def mc(yields, name=name):
            return modifier("staterror", f"mc_{name}", yields * rng.uniform(0.02, 0.2, len(yields)))

        def shape(parameter, yields):
            shift = rng.uniform(-0.15, 0.15, len(yields))
            return histosys(
                parameter, yields * (1 - rng.uniform(0.6, 1) * shift), yields * (1 + shift)
            )

        def size(parameter):
            return normsys(parameter, rng.uniform(0.85, 0.95), rng.uniform(1.05, 1.15))

        fake_errors = modifier("shapesys", f"fakes_{name}", fakes * rng.uniform(0.05, 0.3, bins))
        samples = [
            sample(
                "top", top, mc(top), modifier("normfactor", "k"), shape("jes", top), size("jes")
            ),
            sample("fakes", fakes, fake_errors, *([mc(fakes)] if rng.random() < 0.3 else [])),
            sample(
                "other", other, mc(other), lumi, size("theory"), size("held"), shape("pdf", other)
            ),
        ]
        if name == "signal_region":
            samples.append(signal(events, lumi, size("theory"), shape("jes", events)))
        elif has_shapefactor:
            samples[2]["modifiers"].append(modifier("shapefactor", "free_shape"))
        channels[name] = (samples, rng.poisson(top + fakes + other + rng.uniform(0, 1) * events))
    parameters = [
        {"name": "lumi", "auxdata": [1], "sigmas": [0.03], "bounds": [[0.8, 1.2]], "inits": [1]},
        {"name": "held", "inits": [0.4], "fixed": True},
        {"name": "pdf", "bounds": [[-0.2, 3]]},
    ]
    return workspace(parameters, **channels)


def exact_limit(b, n, cl=0.95):
    """The CLs limit on the signal events of one bin whose background is known."""

    def excess(s):
        return poisson.logcdf(n, s + b) - poisson.logcdf(n, b) - np.log(1 - cl)

    return brentq(excess, 0, 20 + n + 10 * (n + b) ** 0.5)


def exact_band(b):
    return [exact_limit(b, n) for n in poisson.ppf(norm.cdf([-2, -1, 0, 1, 2]), b)]
