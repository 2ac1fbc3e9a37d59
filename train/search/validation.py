"""The error on rows that played no part in a fit or in any of its choices."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cauchynet.runtime import CauchyNetError, Model
from cauchynet.runtime.arrays import Floats, Indices, Mask
from cauchynet.runtime.provenance import BaselineScores, Validation
from cauchynet.train import tuning
from cauchynet.train.data.samples import Samples
from cauchynet.train.data.scaling import scaled, unscaled
from cauchynet.train.data.set_points import SetPoints
from cauchynet.train.search.baselines import Baseline, baselines


@dataclass(frozen=True)
class Trial:
    """The predictions for the ``test`` rows of a fit that saw only the ``training`` points."""

    training: Samples
    test: Samples
    predictions: Floats
    is_ordered: bool

    @property
    def in_range(self) -> Mask:
        return np.asarray((self.test.x == held_at_edges(self.test.x, self.training)).all(axis=1))

    def beside_baselines(self, model: Model) -> Validation:
        """With a line, a polynomial and a table of the model's size, fitted to the same points."""
        training, test = self.training, self.test
        shares = (abs(training.y).min(axis=0) / training.y) ** 2 if training.relative else np.ones_like(training.y)
        rivals = baselines(training.x, training.y, model.n_bytes, training.weight[:, None] * shares)
        rivals += _warped_baselines(model, training)
        own, others = test.scores(self.predictions), [test.scores(rival.predict(test.x)) for rival in rivals]
        return Validation(
            own.rmse,
            own.max_error,
            rows=len(test),
            ordered=self.is_ordered,
            out_of_range=int((~self.in_range).sum()),
            bytes=model.n_bytes,
            baselines=tuple(
                BaselineScores(scores.rmse, scores.max_error, rival.name, rival.n_bytes)
                for rival, scores in zip(rivals, others, strict=True)
            ),
        )


def held_at_edges(x: Floats, training: Samples) -> Floats:
    return x.clip(training.x.min(axis=0), training.x.max(axis=0))


def _warped_baselines(model: Model, training: Samples) -> list[Baseline]:
    """If the model has a warp, its rivals get it too: a power law is a straight line in the logarithms."""
    if all(column.origin is None for column in (*model.inputs, *model.outputs)):
        return []

    def warped(rival: Baseline) -> Baseline:
        def predict(x: Floats) -> Floats:
            return unscaled(model.outputs, rival.predict(scaled(model.inputs, held_at_edges(x, training))).clip(-3, 3))

        return Baseline(f"{rival.name} on the log scale", rival.n_bytes, predict)

    z, t = scaled(model.inputs, training.x), scaled(model.outputs, training.y)
    weight = np.broadcast_to(training.weight[:, None], t.shape)
    return [warped(rival) for rival in baselines(z, t, model.n_bytes, weight)]


def latest_rows(found: SetPoints, ranks: Indices | None) -> Mask | None:
    """Which of the user's rows are at the latest fifth of the points, if they have ``ranks`` in time."""
    if ranks is None:
        return None
    times, latest = np.zeros(len(found.points), np.intp), np.zeros(len(ranks), bool)
    np.maximum.at(times, found.owner, ranks[found.rows.first_row])
    if _can_spare(found):
        latest[found.rows.first_row] = times[found.owner] >= np.sort(times)[-round(len(times) / tuning.HELD_ONE_IN)]
    return latest


def _can_spare(found: SetPoints) -> bool:
    return len(found.rows) >= tuning.LEAST_VALIDATED_ROWS and len(found.points) >= 4


def held_out(found: SetPoints, among: Indices, latest: Mask | None, seed: int) -> Mask:
    """The points of the ``latest`` rows; or else a fifth of those ``among`` which to draw, but no input's extremes."""
    points, held = found.points, np.zeros(len(found.points), bool)
    if latest is not None:
        return latest[points.first_row]
    if not _can_spare(found):
        return held
    # The points are sorted, so one from each run of them covers the first input evenly.
    edges = np.linspace(0, len(among), round(len(among) / tuning.HELD_ONE_IN) + 1).astype(int)
    held[among[np.random.default_rng(seed).integers(edges[:-1].clip(1), edges[1:].clip(0, len(among) - 1))]] = True
    varying = points.x[:, np.ptp(points.x, axis=0) > 0]
    held[varying.argmin(axis=0)] = held[len(points) - 1 - varying[::-1].argmax(axis=0)] = False
    return held


def time_ranks(ordered: Any, count: int, *tables: Any) -> Indices | None:
    """Each row's place in time, from ``fit``'s argument: a flag, the rows' times, or None for a table's time index."""
    if ordered is None:
        ordered = next((times for table in tables if (times := _time_index(table)) is not None), False)
    if np.ndim(ordered) == 0:
        return np.arange(count) if ordered else None
    if np.shape(ordered) != (count,):
        raise CauchyNetError(f"ordered must be True, False or one time for each of the {count:,} rows")
    return np.argsort(np.argsort(np.asarray(ordered), kind="stable"))


def _time_index(table: Any) -> Any:
    if not hasattr(table, "iloc") or table.index.nlevels > 1:
        return None
    from cauchynet.train.data.roles import typed_columns  # it needs pandas, as does any table with an index

    frame = table.index.to_frame(index=False)
    typed, roles = typed_columns(frame)
    is_time = "time" in roles.values() or table.index.dtype.kind == "m"
    return typed.iloc[:, 0].rank(method="first", na_option="top").to_numpy() if is_time else None
