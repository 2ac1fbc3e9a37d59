"""What firmware uses for a type K thermocouple today: NIST's polynomials, and lookup tables of 16-bit entries."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Integers = NDArray[np.int64]

STEPS_PER_DEGREE = 40  # the finest round step at which -200 to 1372 C fits 16 bits
ZERO = -201.0  # the temperature of entry 0
ARITHMETIC = 0.003  # of the allowed error, in degrees, is left for the rounding in the interpolation


@dataclass(frozen=True)
class Nist:
    """The coefficients at the end of NIST's type_k.tab."""

    below_zero: Array
    above_zero: Array
    bump: Array
    inverse: Array  # (10, 3): one column a range

    @classmethod
    def read(cls, path: Path) -> "Nist":
        text = path.read_text(encoding="latin-1")
        numbers = np.array(re.findall(r"-?\d\.\d+E[+-]\d\d", text), dtype=float)
        return cls(numbers[:11], numbers[11:21], numbers[21:24], numbers[24:].reshape(10, 3))

    def millivolts(self, celsius: Array) -> Array:
        """The reference function, which defines the table."""
        height, width, centre = self.bump
        above = np.polyval(self.above_zero[::-1], celsius) + height * np.exp(width * (celsius - centre) ** 2)
        return np.where(celsius < 0, np.polyval(self.below_zero[::-1], celsius), above)

    def source(self) -> str:
        cold, warm, hot = (_horner(np.trim_zeros(column, "b")) for column in self.inverse.T)
        return _float_function(-5.891, 54.886, f"*y = v < 0 ? {cold}\n: v < 20.644f ? {warm}\n: {hot};")


@dataclass(frozen=True)
class LookupTable:
    microvolts: Array
    entries: Integers  # temperatures, in steps above ZERO
    uniform: bool

    def source(self, integer: bool) -> str:
        """C that maps mV to degrees or, in integers, microvolts to thousandths of a degree."""
        low, high = self.microvolts[[0, -1]]
        # The repeated last entry spares the uniform table a check at its upper edge.
        tables = _array("t", [*self.entries, self.entries[-1]] if self.uniform else self.entries)
        if not self.uniform:
            tables += _array("u", self.microvolts - low)
        if not integer:
            return tables + _float_function(low / 1000, high / 1000, self._float_body())
        if not self.uniform:  # slopes spare the M0 a division routine
            tables += _array("slope", 512 * 1000 / STEPS_PER_DEGREE * np.diff(self.entries) / np.diff(self.microvolts))
        return tables + _function("int32_t", f"{low:.0f}", f"{high:.0f}", self._integer_body())

    def _search(self, value: str) -> str:
        return f"""unsigned i = 0, j = {len(self.entries) - 1};
            while (j - i > 1) {{ unsigned k = (i + j) / 2; if (u[k] <= {value}) i = k; else j = k; }}"""

    def _float_body(self) -> str:
        low, step = self.microvolts[0], self.microvolts[1] - self.microvolts[0]
        if self.uniform:
            locate = f"float p = (v - {low / 1000}f) * {1000 / step}f; unsigned i = (unsigned)p; float share = p - i;"
        else:
            locate = f"float p = (v - {low / 1000}f) * 1000; unsigned q = (unsigned)p; {self._search('q')}"
            locate += "float share = (p - u[i]) / (u[i + 1] - u[i]);"
        return f"{locate}\n*y = (t[i] + share * (t[i + 1] - t[i])) * {1 / STEPS_PER_DEGREE}f + {ZERO}f;"

    def _integer_body(self) -> str:
        low, step = self.microvolts[0], self.microvolts[1] - self.microvolts[0]
        milli = 1000 // STEPS_PER_DEGREE
        if self.uniform:
            locate = f"uint32_t p = (uint32_t)(v - {low:.0f}) * {round(2**22 / step)}u, i = p >> 22;"
            rise = f"((t[i + 1] - t[i]) * {milli} * (int32_t)(p >> 8 & 16383) >> 14)"
        else:
            locate = f"unsigned p = v - {low:.0f}; {self._search('p')}"
            rise = "((p - u[i]) * slope[i] >> 9)"
        return f"{locate}\n*y = t[i] * {milli} + {rise} + {1000 * ZERO:.0f};"


def fewest_free_knots(microvolts: Array, celsius: Array, max_error: float) -> LookupTable:
    """The shortest table whose knots are rows of the data, by a breadth-first search over (row, entry)."""
    target, slack = _in_steps(celsius, max_error)
    paths = {(0, entry): [(0, entry)] for entry in _entries_near(target[0], slack)}
    frontier = list(paths)
    while not (finished := [knot for knot in frontier if knot[0] == len(target) - 1]):
        known = len(paths)
        for row, entry in frontier:
            run = microvolts[row + 1 :] - microvolts[row]
            least = np.maximum.accumulate((target[row + 1 :] - slack - entry) / run)
            most = np.minimum.accumulate((target[row + 1 :] + slack - entry) / run)
            for ahead in np.flatnonzero(least <= most):
                low, high = entry + least[ahead] * run[ahead], entry + most[ahead] * run[ahead]
                for reached in _entries_near((low + high) / 2, (high - low) / 2):
                    knot = (row + 1 + int(ahead), reached)
                    if knot not in paths:
                        paths[knot] = [*paths[row, entry], knot]
        frontier = list(paths)[known:]
    rows, entries = np.array(paths[finished[0]]).T
    return LookupTable(microvolts[rows], entries, uniform=False)


def fewest_uniform_knots(microvolts: Array, celsius: Array, max_error: float) -> LookupTable:
    """The shortest evenly spaced table, with its entries chosen freely, not merely sampled."""
    target, slack = _in_steps(celsius, max_error)
    for n_segments in itertools.count(1):
        step = 2**22 / (2**22 * n_segments // (microvolts[-1] - microvolts[0]))  # one that the integer code holds
        knots = microvolts[0] + step * np.arange(n_segments + 1)
        knots[-1] = microvolts[-1]
        entries = _entries_for(knots, microvolts, target, slack)
        if entries:
            return LookupTable(knots, np.array(entries), uniform=True)
    raise AssertionError("unreachable")


def _entries_for(knots: Array, microvolts: Array, target: Array, slack: float) -> list[int] | None:
    near = [_entries_near(value, slack) for value in np.interp(knots, microvolts, target)]
    paths = [[entry] for entry in near[0]]
    for left, right, entries in zip(knots, knots[1:], near[1:], strict=False):
        inside = (left <= microvolts) & (microvolts <= right)
        share = (microvolts[inside] - left) / (knots[1] - knots[0])
        longer = {
            entry: [*path, entry]
            for path, entry in itertools.product(paths, entries)
            if np.all(np.abs(path[-1] + share * (entry - path[-1]) - target[inside]) <= slack)
        }
        paths = list(longer.values())
        if not paths:
            return None
    return paths[0]


def _in_steps(celsius: Array, max_error: float) -> tuple[Array, float]:
    return (celsius - ZERO) * STEPS_PER_DEGREE, (max_error - ARITHMETIC) * STEPS_PER_DEGREE


def _entries_near(value: float, slack: float) -> range:
    return range(int(np.ceil(value - slack)), int(np.floor(value + slack)) + 1)


def _horner(coefficients: Array) -> str:
    first, *rest = (f"{value:.8e}f" for value in coefficients)
    if not rest:
        return first
    return (f"{first} + " if coefficients[0] else "") + f"v * ({_horner(coefficients[1:])})"


def _array(name: str, values: Iterable[float]) -> str:
    return f"#include <stdint.h>\nstatic const uint16_t {name}[] = {{{', '.join(str(round(v)) for v in values)}}};\n"


def _float_function(low: float, high: float, body: str) -> str:
    return _function("float", f"{low}f", f"{high}f", body)


def _function(kind: str, low: str, high: str, body: str) -> str:
    """Each peer holds its input to the range and reports it, as our code does."""
    return f"""int predict(const {kind} *x, {kind} *y) {{
        {kind} v = *x;
        int status = 0;
        if (v < {low}) {{ v = {low}; status = 1; }} else if (v > {high}) {{ v = {high}; status = 1; }}
        {body}
        return status;
    }}"""
