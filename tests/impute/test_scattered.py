import numpy as np
import pandas as pd

import cauchynet


def surface(x, y):
    return 3 - x**2 + x * y - y**2 - 1 / (5 + (x - 1) ** 2)


def test_the_missing_disk_is_filled_without_being_told_the_coordinates():
    x, y = np.random.default_rng(0).uniform(-0.8, 0.8, (2, 400))
    disk = np.hypot(x, y) < 0.3
    result = cauchynet.impute(pd.DataFrame({"x": x, "y": y, "z": np.where(disk, np.nan, surface(x, y))}))
    assert result.coordinates == ("x", "y")
    np.testing.assert_array_equal(result.filled["z"], disk)
    np.testing.assert_array_equal(result.data["z"][~disk], surface(x, y)[~disk])
    assert np.abs(result.data["z"] - surface(x, y)).max() < 1e-3
    assert result.summary.expected_error[0] < 1e-3 < result.summary.linear_error[0]


def test_noisy_repeated_points_on_one_line_are_filled():
    rng = np.random.default_rng(0)
    x = np.repeat(np.linspace(0, 1, 30), 2)
    holed = np.where(np.abs(x - 0.5) < 0.08, np.nan, 2 * x + rng.normal(0, 0.01, 60))
    result = cauchynet.impute(pd.DataFrame({"x": x, "y": 5 * x, "z": holed}), coordinates=["x", "y"])
    np.testing.assert_allclose(result.data["z"], 2 * x, atol=0.04)
