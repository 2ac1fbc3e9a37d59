"""Write type_k.csv: the type K thermocouple from -200 to 1372 C, by NIST's ITS-90 reference function.

The coefficients are from NIST Monograph 175. Voltages are given to a nanovolt, where NIST's printed table rounds them
to a microvolt.
"""

from pathlib import Path

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import NDArray

BELOW_ZERO = [
    0.0, 0.394501280250e-01, 0.236223735980e-04, -0.328589067840e-06, -0.499048287770e-08, -0.675090591730e-10,
    -0.574103274280e-12, -0.310888728940e-14, -0.104516093650e-16, -0.198892668780e-19, -0.163226974860e-22,
]  # fmt: skip
ABOVE_ZERO = [
    -0.176004136860e-01, 0.389212049750e-01, 0.185587700320e-04, -0.994575928740e-07, 0.318409457190e-09,
    -0.560728448890e-12, 0.560750590590e-15, -0.320207200030e-18, 0.971511471520e-22, -0.121047212750e-25,
]  # fmt: skip
BUMP_HEIGHT, BUMP_RATE, BUMP_CENTRE = 0.118597600000, -0.118343200000e-03, 0.126968600000e03


def emf_mv(temp_c: NDArray[np.float64]) -> NDArray[np.float64]:
    bump = BUMP_HEIGHT * np.exp(BUMP_RATE * (temp_c - BUMP_CENTRE) ** 2)
    return np.where(temp_c <= 0, polyval(temp_c, BELOW_ZERO), polyval(temp_c, ABOVE_ZERO) + bump)


def table() -> str:
    temps = np.arange(-200.0, 1373.0)
    return "emf_mv,temp_c\n" + "".join(
        f"{emf:.6f},{temp:.0f}\n" for emf, temp in zip(emf_mv(temps), temps, strict=True)
    )


if __name__ == "__main__":
    Path(__file__).with_name("type_k.csv").write_text(table())
