"""Reads a thermistor on a Raspberry Pi Pico's GP26 once a second and reports its temperature."""

import time

import thermistor
from machine import ADC, Pin

SAMPLES = 16


def describe(share: float) -> str:
    celsius, flags = thermistor.predict_with_flags(share)
    if flags & thermistor.BELOW_RANGE:
        return "fault: the thermistor is shorted or too hot"
    if flags & thermistor.ABOVE_RANGE:
        return "fault: the thermistor is open or too cold"
    return f"{celsius:.2f} C"


def main() -> None:
    print("self-test failed" if thermistor.selftest() else "self-test passed")
    adc = ADC(Pin(26))
    while True:
        print(describe(sum(adc.read_u16() for _ in range(SAMPLES)) / (65535 * SAMPLES)))
        time.sleep(1)


main()
