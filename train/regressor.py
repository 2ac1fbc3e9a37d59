"""The fit as a scikit-learn estimator."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from cauchynet.runtime.arrays import Floats
from cauchynet.train.data.samples import LEAST_ROWS
from cauchynet.train.fitting import fit


class CauchyRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """``cauchynet.fit`` for pipelines and searches. The parameters are those of ``fit``.

    After fitting, ``model_`` is the Model, which saves and exports like any other. As is usual in scikit-learn, missing
    values are refused, and validation is left to the caller.
    """

    def __init__(
        self,
        *,
        hidden: int | None = None,
        max_error: float | None = None,
        max_params: int | None = None,
        exact: bool = False,
        monotone: Any = "auto",
        bounds: Any = None,
        method: Literal["lm", "adam"] = "lm",
        relative: bool = False,
        warp: bool = True,
        recipe: dict[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.hidden = hidden
        self.max_error = max_error
        self.max_params = max_params
        self.exact = exact
        self.monotone = monotone
        self.bounds = bounds
        self.method = method
        self.relative = relative
        self.warp = warp
        self.recipe = recipe
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> CauchyRegressor:
        x, targets = validate_data(
            self, X, y, dtype=np.float64, multi_output=True, y_numeric=True, ensure_min_samples=LEAST_ROWS
        )
        options = self.get_params()
        state = options.pop("random_state")
        seed = state if isinstance(state, int) else int(check_random_state(state).randint(2**31 - 1))
        inputs = dict(zip(self.feature_names_in_, x.T, strict=True)) if hasattr(self, "feature_names_in_") else x
        named_targets = y if hasattr(y, "name") or hasattr(y, "columns") else targets
        weights = None if sample_weight is None else np.asarray(sample_weight)
        self.model_ = fit(inputs, named_targets, sample_weight=weights, seed=seed, validate=False, **options)
        # Compiling a kernel for each model of a search would take longer than its predictions.
        self._uncompiled = self.model_.replace(backend="numpy")
        self._target_shape = targets.shape[1:]
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        x = validate_data(self, X, dtype=np.float64, reset=False)
        return np.reshape(self._uncompiled.predict(x), (len(x), *self._target_shape))

    def save(self, path: str | Path) -> None:
        """Write ``model_`` as a ``.pt`` or ``.npz`` file."""
        check_is_fitted(self)
        self.model_.save(path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
