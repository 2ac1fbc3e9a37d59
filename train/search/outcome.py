"""A method's model, with what that method found on the way."""

from dataclasses import dataclass

from cauchynet.runtime import Model
from cauchynet.runtime.provenance import Losses, Monotone, Validation, WidthScores
from cauchynet.train.data.samples import Samples
from cauchynet.train.search.field import UnreachableError


@dataclass(frozen=True)
class FitOutcome:
    model: Model
    rows: Samples  # those that were fitted, so without the outliers
    validation: Validation | None = None
    set_points: int | None = None
    monotone: tuple[Monotone, ...] | None = None
    sizes: tuple[WidthScores, ...] | None = None
    ignored_inputs: tuple[str, ...] | None = None
    losses: Losses | None = None
    refusal: UnreachableError | None = None  # if the model is only the nearest to a budget that it misses
