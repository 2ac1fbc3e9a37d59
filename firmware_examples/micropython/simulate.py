"""micropython simulate.py MILLIVOLTS...

Runs main.py on MicroPython's Unix port, which has no ADC. Each voltage stays on the pin until the program sleeps.
"""

import sys

SUPPLY_MV = 3300
voltages = [float(text) for text in sys.argv[1:]]


class ADC:
    def __init__(self, pin: int) -> None:
        pass

    def read_u16(self) -> int:
        return round(65535 * voltages[0] / SUPPLY_MV)


class Machine:
    Pin = int
    ADC = ADC


class Time:
    @staticmethod
    def sleep(seconds: float) -> None:
        voltages.pop(0)
        if not voltages:
            sys.exit()


sys.modules.update({"machine": Machine, "time": Time})
sys.path.append("build")
__import__("main")
