"""The error on rows that played no part in a fit or in any of its choices."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cauchynet.runtime import CauchyNetError, Model
from cauchynet.runtime.arrays import Floats, Indices, Mask
from cauchynet.runtime.provenance import BaselineScores, Validation
from cauchynet.train.data.samples import Samples
from cauchynet.train.data.scaling import scaled, unscaled
from cauchynet.train.search.baselines import Baseline, baselines

LEAST_ROWS, ONE_IN, MOST_HELD = 8, 5, 20_000


def validated(samples: Samples, fit: Callable[[Samples], Model], ranks: Indices | None, seed: int) -> Validation | None:
    """Fit again from scratch without a fifth of the rows, and score that model and the baselines on them."""
    if len(samples) < LEAST_ROWS or not (held := held_out(samples, ranks, seed)).any():
        return None
    training, test = samples.take(~held), samples.take(held)
    model = fit(training)
    smallest = abs(training.y).min(axis=0)
    weight = training.weight[:, None] * ((smallest / training.y) ** 2 if samples.relative else np.ones_like(training.y))
    rivals = baselines(training.x, training.y, model.n_bytes, weight) + _warped_baselines(model, training)
    own, others = test.scores(model.evaluate(test.x)), [test.scores(rival.predict(test.x)) for rival in rivals]
    return Validation(
        own.rmse,
        own.max_error,
        rows=len(test),
        ordered=ranks is not None,
        out_of_range=int((~model.in_range(test.x)).sum()),
        bytes=model.n_bytes,
        baselines=tuple(
            BaselineScores(scores.rmse, scores.max_error, rival.name, rival.n_bytes)
            for rival, scores in zip(rivals, others, strict=True)
        ),
    )


def _warped_baselines(model: Model, training: Samples) -> list[Baseline]:
    """If the model has a warp, its rivals get it too: a power law is a straight line in the logarithms."""
    if all(column.origin is None for column in (*model.inputs, *model.outputs)):
        return []
    low, high = training.x.min(axis=0), training.x.max(axis=0)

    def warped(rival: Baseline) -> Baseline:
        def predict(x: Floats) -> Floats:
            return unscaled(model.outputs, rival.predict(scaled(model.inputs, x.clip(low, high))).clip(-3, 3))

        return Baseline(f"{rival.name} on the log scale", rival.n_bytes, predict)

    z, t = scaled(model.inputs, training.x), scaled(model.outputs, training.y)
    weight = np.broadcast_to(training.weight[:, None], t.shape)
    return [warped(rival) for rival in baselines(z, t, model.n_bytes, weight)]


def held_out(samples: Samples, ranks: Indices | None, seed: int) -> Mask:
    """The latest rows if they have ``ranks`` in time; else a draw from all over, but for each input's extremes."""
    count, held = min(round(len(samples) / ONE_IN), MOST_HELD), np.zeros(len(samples), bool)
    if ranks is not None:
        held[np.argsort(ranks[samples.first_row])[-count:]] = True
        return held
    # The samples are sorted, so one row from each run of them covers the first input evenly.
    edges = np.linspace(0, len(samples), count + 1).astype(int)
    held[np.random.default_rng(seed).integers(np.maximum(edges[:-1], 1), np.minimum(edges[1:], len(samples) - 1))] = (
        True
    )
    varying = samples.x[:, np.ptp(samples.x, axis=0) > 0]
    held[varying.argmin(axis=0)] = held[len(samples) - 1 - varying[::-1].argmax(axis=0)] = False
    return held


def time_ranks(ordered: Any, count: int) -> Indices | None:
    """Each row's place in time, from ``fit``'s argument: a flag, or the rows' times."""
    if np.ndim(ordered) == 0:
        return np.arange(count) if ordered else None
    if np.shape(ordered) != (count,):
        raise CauchyNetError(f"ordered must be True, False or one time for each of the {count:,} rows")
    return np.argsort(np.argsort(np.asarray(ordered), kind="stable"))
