"""Run C code on an emulated microcontroller and measure what it costs there."""

from cauchynet.device_tests.emulated.measuring import BOARDS, Measurement, measure

__all__ = ["BOARDS", "Measurement", "measure"]
