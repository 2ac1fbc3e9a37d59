"""The ATmega328P of the Arduino Uno under simavr, which counts cycles exactly."""

import re

import numpy as np

from cauchynet.device_tests.emulated.board import TIMER_OVERFLOW, Board, Counts, Program, Report, Run, Tools, Words
from cauchynet.runtime.errors import CauchyNetError

FLASH_BYTES = 32768
RAM_BYTES = 2048
RETURN_CYCLES = 4


class Avr(Board):
    unit = "cycles"
    tools = Tools("avr-", "simavr", "gcc-avr avr-libc simavr")

    def link_flags(self) -> list[str]:
        return [f"-Wl,--defsym=__TEXT_REGION_LENGTH__={FLASH_BYTES},--defsym=__DATA_REGION_LENGTH__={RAM_BYTES}"]

    def run(self, program: Program, rows: Words) -> Run:
        # The rows share the flash with the code, so many rows take several runs.
        rows[:1].tofile(program.folder / "rows.bin")
        per_run = 1 + (FLASH_BYTES - self.link_harness(program)) // rows[0].nbytes
        if program.has_state and len(rows) > per_run:
            raise CauchyNetError(f"the code keeps state, and one run of the {self.name} holds only {per_run} rows")
        reports = [self._boot(program, rows[start : start + per_run]) for start in range(0, len(rows), per_run)]
        counts = np.concatenate([self._cycles(report.timers) for report in reports])
        records = np.concatenate([report.records for report in reports])
        return Run(counts, records, max(report.stack for report in reports), divides=None)

    def _boot(self, program: Program, rows: Words) -> Report:
        rows.tofile(program.folder / "rows.bin")
        self.link_harness(program)
        console = self.emulate(program, "-m", self.machine, "-f", "16000000", "harness.elf")
        words = re.findall(r"\[32m([0-9a-f]{8})\.", console)  # simavr prints the UART's lines in green
        return self.read_report(bytes.fromhex("".join(words)), len(rows), program.n_outputs)

    def _cycles(self, timers: Words) -> Counts:
        """Combine the three timers of harness_avr.h: each finer one corrects the estimate so far."""
        if TIMER_OVERFLOW in timers:
            raise CauchyNetError(f"one call takes too long for the timers of the emulated {self.name}")
        readings = timers.astype(np.int64)
        cycles = (readings >> 16) * 1024
        for ticks, step in ((readings >> 8 & 255, 32), (readings & 255, 1)):
            turn = 256 * step
            cycles += (ticks * step - cycles + turn // 2) % turn - turn // 2
        return np.asarray(cycles[2:] - cycles[0] + RETURN_CYCLES)


ATMEGA328P = Avr("atmega328p", "atmega328p", ["-mmcu=atmega328p"])
