"""How a core keeps its weights."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from ..errors import CauchyNetError


def freeze_weights(core: object, **dtypes: type) -> None:
    """Replace each named field of a frozen dataclass with a checked, read-only copy of that dtype."""
    for name, dtype in dtypes.items():
        array: Array = np.array(getattr(core, name), dtype, order="C")
        if not np.isfinite(array).all():
            raise CauchyNetError(f"the model has non-finite weights (NaN or infinity) in {name}")
        array.flags.writeable = False  # the packed copies in the kernels would go stale
        object.__setattr__(core, name, array)
