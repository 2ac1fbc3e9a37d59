import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from cauchynet import runtime
from support.models import random_model, random_rows


@pytest.mark.compiler
@pytest.mark.parametrize("form", ["rational", "chebyshev", "square"])
def test_a_formula_becomes_checked_c(cli, form):
    out = cli("approx", "log(x)", "--on", 0.5, 8, "--max-error", 1e-5, "--form", form, "-o", "log.pt").out
    assert all(word in out for word in ("rational", "chebyshev", "square", "rho = 1.6", "proven", f"* {form}"))
    model = runtime.load("log.pt", backend="numpy")
    assert abs(model.predict(2.0) - math.log(2)) <= model.error_bound <= model.max_error == 1e-5
    assert (model.inputs[0].low, model.inputs[0].high) == (0.5, 8)
    assert "proven bound in float32" in cli("export", "log.pt", "--to", "c", "-o", "float").out
    assert "Checked" in cli("export", "log.pt", "--to", "c", "--fixed-point", "-o", "fixed").out
    assert "proven" in cli("info", "log.pt").out


def test_a_leading_minus_is_not_an_option(cli):
    cli("approx", "-sin(t)", "--on", "-pi/2", "-1e-3", "--max-error", 1e-4, "-o", "model.npz")
    (column,) = runtime.load("model.npz", backend="numpy").inputs
    assert (column.name, column.low, column.high) == ("t", -math.pi / 2, -1e-3)


def test_a_form_that_is_out_of_reach_does_not_stop_the_chosen_one(cli):
    out = cli("approx", "log(x)", "--on", 1e-8, 1, "--max-error", 1e-2).out
    assert "chebyshev: " in out
    assert "Nothing was written" in out


def test_the_summary_says_when_float32_is_too_coarse(cli):
    assert "float32 is too coarse" in cli("approx", "exp(x)", "--on", 0, 1, "--max-error", 1e-10).out


def test_a_refusal_is_one_line_and_leaves_no_file(cli):
    result = cli("approx", "1/x", "--on", -1, 1, "--max-error", 1e-3, "-o", "model.pt", fails=True)
    assert result.err.count("\n") == 1
    assert "a pole at x = 0" in result.err
    assert not list(Path().iterdir())


def test_convert(cli):
    source = random_model(4, 2, max_error=0.05, error_bound=0.03)
    source.save("fit.npz")
    assert "the total is 0.0" in cli("convert", "fit.npz", "--form", "square", "-o", "square.npz").out
    model, x = runtime.load("square.npz", backend="numpy"), random_rows(source, 1000)
    assert np.abs(model.evaluate(x) - source.evaluate(x)).max() <= model.error_bound <= 0.02
    cli("convert", "fit.npz", "-o", "fit.npz", fails=True)
    assert runtime.load("fit.npz", backend="numpy").kind == "rational"


def test_a_polynomial_needs_neither_torch_nor_scipy():
    script = (
        "import sys, cauchynet; cauchynet.approximate('exp(x)', (0, 1), 1e-5, 'square');"
        "assert not {'torch', 'scipy', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
