"""Figures over seeds: means, medians and the paired t-test."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
from scipy.stats import ttest_rel

from benchmarks.paper.experiments import Comparison
from benchmarks.paper.networks import NETWORKS
from benchmarks.paper.runs import Run

Measure = Literal["mae", "mse", "early_loss", "parameters", "cpu_seconds"]
SIGNIFICANT = 0.05


def mean(runs: Sequence[Run], measure: Measure = "mae") -> float:
    return float(np.mean([getattr(run, measure) for run in runs]))


def median(runs: Sequence[Run], measure: Measure = "mae") -> float:
    return float(np.median([getattr(run, measure) for run in runs]))


def paired_test(first: Sequence[Run], second: Sequence[Run], measure: Measure = "mae") -> tuple[bool, float]:
    """Whether `first` is the lower, and the two-sided p, on the seeds that both ran.

    The test takes logarithms, because errors span decades and one bad seed would otherwise hide any difference.
    """
    logs = np.log([(getattr(a, measure), getattr(b, measure)) for a, b in zip(first, second, strict=False)])
    test = ttest_rel(*logs.T)
    return bool(test.statistic < 0), float(test.pvalue)


def beats(first: Sequence[Run], second: Sequence[Run], measure: Measure = "mae") -> bool:
    lower, p = paired_test(first, second, measure)
    return lower and p < SIGNIFICANT


def best_network(comparison: Comparison) -> str:
    return min(NETWORKS, key=lambda name: mean(comparison[name]))


def listed(names: Iterable[str]) -> str:
    return ", ".join(names) or "none"
