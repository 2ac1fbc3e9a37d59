"""``cauchynet.fit``: a table in, a model out."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np

from cauchynet.runtime import CauchyNetError, Model, RationalCore
from cauchynet.runtime.formatting import rounded_up
from cauchynet.runtime.provenance import FromFit, Losses, Scores, WidthScores
from cauchynet.train.data.samples import Samples, read_samples
from cauchynet.train.data.scaling import plain_scaling, scaled
from cauchynet.train.paper.adam import DEFAULT_HIDDEN, AdamRecipe, train_adam
from cauchynet.train.search.max_error import fit_within, room_for_float32
from cauchynet.train.search.options import MAX_HIDDEN, check_options
from cauchynet.train.search.ranges import with_ranges
from cauchynet.train.search.rounding import measured_budget, with_less_cancellation
from cauchynet.train.search.selection import Settings, fit_least_squares
from cauchynet.train.search.validation import time_ranks, validated
from cauchynet.train.solver.context import fitting_context

MOST_LISTED_OUTLIERS = 1000
ADAM_EXCESS = 0.25  # of the target's range; nothing checks the recipe's fits between rows, so their bounds stay tight


class UnreachableError(CauchyNetError):
    """No model meets ``max_error``. ``reachable`` is the least budget that can be met."""

    reachable: float


def fit(
    X: Any,
    y: Any,
    *,
    hidden: int | None = None,
    max_error: float | None = None,
    max_params: int | None = None,
    method: Literal["lm", "adam"] = "lm",
    seed: int = 0,
    sample_weight: Any = None,
    relative: bool = False,
    ordered: Any = False,
    warp: bool = True,
    validate: bool = True,
    find_codes: bool = True,
    progress: bool = False,
    recipe: AdamRecipe | Mapping[str, Any] | None = None,
) -> Model:
    """Fit the targets ``y``, ``(n,)`` or ``(n, k)``, on the inputs ``X``, ``(n,)`` or ``(n, m)``.

    Arrays, lists, Series, DataFrames and dicts of columns will do. Rows with missing values are dropped.

    hidden: exactly this many units. By default the width is chosen: the smallest among the most accurate.
    max_error: return the smallest model whose largest error on the rows is at most this, or raise UnreachableError.
    max_params: use no more parameters than this.
    method: "lm" is Levenberg-Marquardt; "adam" is the paper's recipe, with the settings in ``recipe``.
    sample_weight: one weight for each row's squared error. Rows of weight 0 are left out.
    relative: measure every error, ``max_error`` included, as a share of the target.
    ordered: validate on the latest rows. True if the rows are in time order, or else each row's time.
    warp: allow a logarithmic scale for a skewed input or target, where it clearly wins.
    validate: also fit without a fifth of the rows, and put the error on them in ``model.provenance.validation``.
        The returned model uses all the rows, and is the same either way.
    find_codes: take a logger's missing-value codes, such as a repeated, far-off -9999, as missing, with a warning.
    progress: show a status line on standard error.
    """
    check_options(hidden, max_error, max_params, method, seed, recipe)
    reading = read_samples(X, y, sample_weight, relative, find_codes)
    for name, code in reading.codes:
        warnings.warn(f"{code:g} in {name} was taken as a missing-value code (find_codes=False keeps it)", stacklevel=2)
    ranks = time_ranks(ordered, len(reading.owner))
    most_units = _most_units(reading.samples, hidden, max_params)
    with _status_line(progress) as show, fitting_context():

        def fit_to(samples: Samples, stage: str) -> Fitted:
            settings = Settings(most_units, seed, warp, lambda text: show(f"{stage}: {text}"), hidden is None)
            if method == "adam":
                return _fit_adam(samples, hidden or min(most_units, DEFAULT_HIDDEN), _as_recipe(recipe), settings)
            return _fit_lm(samples, hidden, max_error, settings)

        fitted = fit_to(reading.samples, "fitting")
        model, scores = _with_errors(fitted, reading.samples, max_error, most_units)
        measured = measured_budget(model)
        validation = None
        if validate:
            validation = validated(reading.samples, lambda samples: fit_to(samples, "validating").model, ranks, seed)
    is_used = reading.owner >= 0
    outliers = np.flatnonzero(is_used & ~np.isin(reading.owner, fitted.samples.first_row))
    provenance = FromFit(
        method=method,
        rows=int(is_used.sum()) - len(outliers),
        incomplete_rows=reading.incomplete,
        outlier_count=len(outliers),
        outliers=tuple(outliers[:MOST_LISTED_OUTLIERS].tolist()),
        fitted=scores,
        sizes=fitted.sizes,
        ignored_inputs=fitted.ignored_inputs,
        needed_hidden=fitted.needed_hidden,
        losses=fitted.losses,
        budget_is_measured=measured is not None,
        validated=bool(validate),
        validation=validation,
    )
    return model.replace(max_error=max_error if measured is None else measured, provenance=provenance)


@dataclass(frozen=True)
class Fitted:
    """One method's model, with what that method found on the way."""

    model: Model
    samples: Samples  # those that were fitted, so without the outliers
    sizes: tuple[WidthScores, ...] | None = None
    ignored_inputs: tuple[str, ...] | None = None
    needed_hidden: int | None = None
    losses: Losses | None = None


def _fit_lm(samples: Samples, hidden: int | None, max_error: float | None, settings: Settings) -> Fitted:
    if max_error is None:
        solution, model = with_less_cancellation(fit_least_squares(samples, settings))
    else:
        solution = fit_within(samples, max_error, settings)
        model = solution.model()
    ignored = tuple(name for i, name in enumerate(samples.input_names) if i not in solution.scaling.active)
    assert isinstance(model.core, RationalCore)
    widened = model.replace(core=_widened(model.core, hidden or 0))
    return Fitted(widened, solution.scaling.samples, solution.sizes(), ignored, model.hidden)


def _widened(core: RationalCore, hidden: int) -> RationalCore:
    """The same function with at least ``hidden`` units: more than the rows can support would only fit their noise."""
    if hidden <= core.hidden:
        return core
    if not core.hidden:
        return RationalCore(np.zeros((hidden, core.n_inputs)), np.zeros((hidden, core.n_outputs)), core.bias)
    source = np.arange(hidden) % core.hidden
    return RationalCore(core.w[source], (core.c / np.bincount(source)[:, None])[source], core.bias)


def _fit_adam(samples: Samples, hidden: int, recipe: AdamRecipe, settings: Settings) -> Fitted:
    scaling = plain_scaling(samples)
    held = None
    if recipe.validation is not None:
        rows = read_samples(*recipe.validation).samples
        if (rows.x.shape[1], rows.y.shape[1]) != (samples.x.shape[1], samples.y.shape[1]):
            raise CauchyNetError("the recipe's validation rows must have the same columns as X and y")
        held = scaled(scaling.inputs, rows.x), scaled(scaling.outputs, rows.y)
    z, t = scaled(scaling.inputs, samples.x), scaled(scaling.outputs, samples.y)
    core, losses = train_adam(z, t, scaling.rows.weight.T, held, hidden, recipe, settings.seed, settings.report)
    model = Model(scaling.inputs, core, scaling.outputs, relative=samples.relative)
    return Fitted(with_ranges(model, samples.x, most_excess=ADAM_EXCESS), samples, losses=losses)


def _with_errors(fitted: Fitted, samples: Samples, max_error: float | None, most_units: int) -> tuple[Model, Scores]:
    """``samples`` includes the outliers, which a budget must cover."""
    model, scored = fitted.model, fitted.samples if max_error is None else samples
    predictions = model.evaluate(scored.x)
    scores = scored.scores(predictions)
    largest = max(scores.max_error)
    if max_error is None or largest <= max_error:
        return model.replace(max_error=max_error, error_bound=largest), scores
    row = samples.first_row[samples.errors(predictions).max(axis=1).argmax()] + 1
    reachable = float(rounded_up(1.02 * (largest + room_for_float32(model, largest))))
    if len(fitted.samples) < len(samples):
        cause, advice = "while rows are outliers", f"Correct or remove them, starting with row {row:,}"
    elif model.hidden >= most_units:
        cause, advice = "at the size allowed", "Allow more parameters, or a larger error"
    else:
        cause, advice = "without chasing the noise in the data", f"Row {row:,} errs most; raise the limit, or set none"
    error = UnreachableError(f"a largest error of {max_error:g} cannot be reached {cause}; {reachable:g} can. {advice}")
    error.reachable = reachable
    raise error


def _most_units(samples: Samples, hidden: int | None, max_params: int | None) -> int:
    if max_params is None:
        return hidden or MAX_HIDDEN
    each = 2 * (samples.x.shape[1] + samples.y.shape[1])
    if max_params < each * (hidden or 1):
        what = f"{hidden} units take" if hidden else "one unit takes"
        raise CauchyNetError(f"max_params is {max_params}, but with these columns {what} {each * (hidden or 1)}")
    return hidden or min(max_params // each, MAX_HIDDEN)


def _as_recipe(recipe: AdamRecipe | Mapping[str, Any] | None) -> AdamRecipe:
    if isinstance(recipe, AdamRecipe):
        return recipe
    names = [field.name for field in fields(AdamRecipe)]
    if unknown := [name for name in recipe or {} if name not in names]:
        raise CauchyNetError(f"the recipe has no setting {unknown[0]!r}; it has {', '.join(names)}")
    return AdamRecipe(**(recipe or {}))


@contextmanager
def _status_line(is_shown: bool) -> Iterator[Callable[[str], None]]:
    if not is_shown:
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(desc="fitting", bar_format="{desc} [{elapsed}]", leave=False) as line:

        def show(text: str) -> None:
            line.set_description_str(text, refresh=False)
            line.update()

        yield show
