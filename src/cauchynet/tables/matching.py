"""Finds a model's inputs among a table's columns."""

from collections.abc import Sequence

from cauchynet.runtime import CauchyNetError, Model
from cauchynet.runtime.formatting import listed
from cauchynet.runtime.rows import default_names
from cauchynet.train.data.names import find_columns, matching_columns


def match_inputs(model: Model, names: Sequence[str], has_header: bool, wanted: str | None) -> list[str]:
    """The table's columns in the model's order: by name, or by position where either side has no names."""
    if wanted:
        chosen = find_columns(wanted, names)
        if len(chosen) != model.n_inputs:
            raise CauchyNetError(f"--inputs names {len(chosen)} columns; the model takes {listed(model.input_names)}")
        return chosen
    found = {name: matching_columns(name, names) for name in model.input_names}
    chosen = [matches[0] for matches in found.values() if len(matches) == 1]
    if len(set(chosen)) == model.n_inputs:
        return chosen
    is_nameless = not has_header or (not chosen and model.input_names == default_names("x", model.n_inputs))
    if is_nameless and len(names) == model.n_inputs:
        return list(names)
    absent = [name for name, matches in found.items() if len(matches) != 1 or chosen.count(matches[0]) > 1]
    raise CauchyNetError(
        f"the model needs {listed(absent)}, and the columns are {listed(names)}. "
        "If they go by other names, give them in the model's order with --inputs"
    )
