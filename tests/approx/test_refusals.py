import math

import numpy as np
import pytest

from cauchynet import CauchyNetError, approximate


@pytest.mark.parametrize(
    ("function", "interval", "message"),
    [
        ("1/(x - 0.25)", (0, 1), "a pole at x = 0.25"),
        ("tan(t)", (0, 2), r"a pole at t = 1\.570796"),
        ("1/(x*x - 2*x + 1)", (0, 3), "a pole near x = 1,"),
        ("x^-2", (-1, 2), "a pole at x = 0,"),
        ("abs(x - 0.3)", (0, 1), "a kink at x = 0.3,"),
        ("max(x, 0.5)", (0, 1), "a kink at x = 0.5,"),
        ("floor(x)", (0.5, 1.5), "a jump at x = 1,"),
        ("sqrt(x)", (0, 1), "a branch point at x = 0,"),
        ("log(x)", (-1, 2), "a branch point at x = 0,"),
        ("x^0.45", (0, 1), "a branch point at x = 0,"),
        ("asin(x)", (0, 1), "a branch point at x = 1,"),
        ("log(x)", (-2, -1), "no real value at x = -1.5"),
        ("x/x^2", (-1, 1), "a pole or a 0/0 at x = 0,"),
        ("exp(x)", (0, 800), "too large for float64"),
        ("sin(1e9*x)", (0, 1), "changes too fast"),
        (abs, (-1, 1), "a kink near x = 0,"),
        (math.sqrt, (0, 1), "a branch point near x = 0,"),
        (lambda x: 1 / (x - 0.312345), (0, 1), "a pole near x = 0.312345"),
        (lambda x: 1 / x, (0, 1), "a pole at x = 0,"),
        (np.sign, (-1, 2), "a jump.* near x = 0,"),
        (np.log, (-1, 1), "no real value at x = -1,"),
        (lambda x: [x, x], (0, 1), "must return one number"),
    ],
)
def test_a_singularity_is_named_and_located(function, interval, message):
    with pytest.raises(CauchyNetError, match=message):
        approximate(function, interval, 1e-4)


@pytest.mark.parametrize("form", ["rational", "chebyshev", "square"])
@pytest.mark.parametrize("max_error", [1e-30, 5e-16])
def test_a_tolerance_below_the_precision(form, max_error):
    with pytest.raises(CauchyNetError, match="below the precision of float64"):
        approximate("exp(x)", (0, 1), max_error, form)


def test_too_many_cycles_point_to_the_chebyshev_form():
    with pytest.raises(CauchyNetError, match=r"no network of up to 64 units.*chebyshev"):
        approximate("sin(500*x)", (-1, 1), 1e-6)


def test_an_absurd_degree_points_to_the_rational_form():
    with pytest.raises(CauchyNetError, match=r"degree over 2,000.*x from 1e-08.*rational"):
        approximate("log(x)", (1e-8, 1), 1e-6, "chebyshev")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__import__('pathlib').Path('ran').touch()", "cannot hold"),
        ("open('ran', 'w')", "unknown function 'open'"),
        ("(lambda: x)()", "cannot hold"),
        ("x.real", "cannot hold"),
        ("x if x else 1", "cannot hold"),
        ("True * x", "cannot hold"),
        ("1j * x", "cannot hold"),
        ("9**9**9**9 * x", "too large"),
        ("1e999999999 * x", "too large"),
        ("x + 1/0", "a pole in '1/0'"),
        ("(" * 900 + "x" + ")" * 900, "nested"),
        ("-" * 1900 + "x", "nested"),
        ("x+" * 100_000 + "x", "the limit is 2,000"),
        ("2x", r"cannot read.*2\*x"),
        ("", "cannot read"),
        ("x\0", "cannot read"),
        ("a*x", "two unknown names, 'a' and 'x'"),
        ("sin(x, 2)", "sin does not take 2 arguments"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_formula_is_never_run_and_a_bad_one_is_explained(text, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CauchyNetError, match=message):
        approximate(text, (0, 1), 1e-3)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("x", (1, 0), 1e-3), "low end first"),
        (("x", (0, math.inf), 1e-3), "finite"),
        (("x", 1, 1e-3), "two numbers"),
        (("x", (0, 1), 0), "positive"),
        (("x", (0, 1), math.nan), "positive"),
        (("x", (0, 1), 1e-3, "taylor"), "rational, chebyshev, square"),
        ((3, (0, 1), 1e-3), "a formula or a function"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(CauchyNetError, match=message):
        approximate(*arguments)


def test_a_caret_is_a_power_with_a_powers_precedence():
    assert approximate("-x^2 + 2*x^3", (0, 3), 1e-9, "chebyshev").predict(2.0) == pytest.approx(12, abs=1e-9)
