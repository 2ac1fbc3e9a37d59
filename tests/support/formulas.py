"""An independent reference for formulas: mpmath at 40 digits."""

import mpmath
import numpy as np


def true_error(model, function, count=601, extra=()):
    """The largest error at Chebyshev points, even points and `extra`, over both back ends."""
    low, high = model.inputs[0].low, model.inputs[0].high
    shares = np.r_[np.linspace(0, 1, count), (1 - np.cos(np.linspace(0, np.pi, count))) / 2]
    x = np.clip(np.r_[low + shares * (high - low), extra], low, high)
    with mpmath.workdps(40):
        exact = [function(mpmath.mpf(value)) for value in x.tolist()]
        results = model.predict(x), model.evaluate(x)[:, 0]
        return max(float(abs(want - got)) for y in results for want, got in zip(exact, y.tolist(), strict=True))


def random_formula(rng, depth=3):
    """A formula that is analytic on the whole real line, and the same function in mpmath."""
    a, b = (f"{value:.3f}" for value in rng.uniform(0.2, 2, 2))
    mp = mpmath.mpf
    if depth == 0:
        return f"({a}*x - {b})", lambda x: mp(a) * x - mp(b)
    (f, first), (g, second) = random_formula(rng, depth - 1), random_formula(rng, rng.integers(depth))
    choices = [
        (f"({f} + {g})", lambda x: first(x) + second(x)),
        (f"({f} * {g})", lambda x: first(x) * second(x)),
        (f"({f} / ({a} + {g}^2))", lambda x: first(x) / (mp(a) + second(x) ** 2)),
        (f"log({a} + {f}^2)", lambda x: mpmath.log(mp(a) + first(x) ** 2)),
        (f"sqrt({a} + {f}^2)", lambda x: mpmath.sqrt(mp(a) + first(x) ** 2)),
        (f"exp(-{f}^2)", lambda x: mpmath.exp(-(first(x) ** 2))),
        *((f"{n}({f})", lambda x, n=n: getattr(mpmath, n)(first(x))) for n in ("sin", "atan", "tanh", "erf", "asinh")),
    ]
    return choices[rng.integers(len(choices))]
