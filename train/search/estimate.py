"""The question that every candidate of the fit answers, and the form of its answer."""

from dataclasses import dataclass

from cauchynet.runtime.arrays import Floats

CONSTANT, LINE, NETWORK, PCHIP, PROCESS = "constant", "line", "network", "PCHIP", "Gaussian process"


@dataclass(frozen=True)
class Task:
    """Estimate one target at the ``probes`` from the points. Only the inputs that matter are here, in raw units.

    ``y`` is divided by half its range, so that squares cannot overflow, but not shifted, so that logarithms hold.
    """

    x: Floats  # (n, m), sorted
    y: Floats  # (n,)
    weight: Floats  # (n,), of each point's squared error, with a mean of 1
    probes: Floats  # (p, m)
    may_warp: bool
    unit: float  # what `y` was divided by

    @property
    def is_curve(self) -> bool:
        return bool(self.x.shape[1] == 1)


@dataclass(frozen=True)
class Estimate:
    name: str
    values: Floats  # (p,), at the probes
    misfit: Floats  # (n,), each point's residual
    left_out: Floats  # (n,), each point's residual had it been left out
    variance: Floats | float = 0.0  # of the values, where the candidate knows its own
    searched: float = 0.0  # how many of its numbers were chosen with the points in view that it leaves out
