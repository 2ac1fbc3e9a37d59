"""The forms that a user may ask for. "chebyshev" and "square" are two ways to compute a polynomial model."""

from collections.abc import Sequence

from cauchynet.runtime.errors import CauchyNetError

CONVERSION_FORMS = ("chebyshev", "square", "segments")  # none of these divides
APPROXIMATION_FORMS = ("rational", *CONVERSION_FORMS)


def check_form(form: str, choices: Sequence[str]) -> None:
    if form not in choices:
        raise CauchyNetError(f"unknown form {form!r}; choose from {', '.join(choices)}")
