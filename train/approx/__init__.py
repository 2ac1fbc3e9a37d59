"""From a formula, or a trained network, to a small model with a proven error."""

from cauchynet.train.approx.conversion import convert
from cauchynet.train.approx.formulas import approximate
from cauchynet.train.approx.products import product

__all__ = ["approximate", "convert", "product"]
