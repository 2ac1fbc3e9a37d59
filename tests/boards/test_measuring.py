import numpy as np
import pytest

from cauchynet.device_tests.emulated import BOARDS, measure
from cauchynet.runtime.errors import CauchyNetError

pytestmark = pytest.mark.system

CORTEX_M = [name for name in BOARDS if name.startswith("cortex")]

# 2 x[0] + 5 instructions, 12 bytes of code and 40 of stack.
ARM_LOOP = r"""
__attribute__((naked)) int f(const int *x, int *y) {
    __asm__(".syntax unified\n sub sp, #40\n ldr r0, [r0]\n str r0, [sp]\n 1: subs r0, #1\n bne 1b\n"
            "add sp, #40\n bx lr");
}"""
# By the instruction set manual: 1 + 3 * 2 + 2 + 2 cycles, 5 a turn but 4 for the last, and 4 to return.
AVR_LOOP = r"""
__attribute__((naked)) int f(const long *x, long *y) {
    __asm__("movw r30, r24\n ld r24, Z\n ldd r25, Z+1\n ldd r26, Z+2\n push r0\n pop r0\n"
            "1: subi r24, 1\n sbci r25, 0\n sbci r26, 0\n brne 1b\n ret");
}"""
TURNS = np.array([*range(1, 300), 13_107, 50_000, 400_000, 1_200_000])
RATIO = "int f(const float *x, float *y) { y[0] = x[0] / x[1]; y[1] = x[0] + x[1]; return x[0] < 0 ? -7 : 0; }"
COUNTER = """
#include <stdint.h>
static int32_t total;
void start(void) { total = 100; }
int f(const int32_t *x, int32_t *y) { *y = total += *x; return 0; }"""


@pytest.mark.parametrize("board", CORTEX_M)
def test_instructions_flash_and_stack_are_exact(board):
    cost = measure(board, {"f.c": ARM_LOOP}, "f", TURNS)
    np.testing.assert_array_equal(cost.counts, 2 * TURNS + 5)
    assert (cost.unit, cost.stack, cost.ram, cost.divides) == ("instructions", 40, 0, 0)
    assert cost.flash in (14, 16)  # the assembler may pad to a word


def test_a_call_that_outlasts_systick_is_still_counted():
    cost = measure("cortex-m4", {"f.c": ARM_LOOP}, "f", [4_000_000])
    assert cost.worst == pytest.approx(8_000_005, abs=60)


def test_avr_cycles_flash_and_stack_are_exact():
    cost = measure("atmega328p", {"f.c": AVR_LOOP}, "f", TURNS)
    np.testing.assert_array_equal(cost.counts, 5 * TURNS + 14)
    assert (cost.unit, cost.flash, cost.stack) == ("cycles", 22, 3)


@pytest.mark.parametrize("board", BOARDS)
def test_outputs_statuses_and_library_routines(board):
    rows = np.random.default_rng(0).normal(size=(4500, 2)).astype(np.float32)  # more than the AVR's flash holds
    cost = measure(board, {"f.c": RATIO}, "f", rows, n_outputs=2)
    np.testing.assert_array_equal(cost.outputs, np.stack([rows[:, 0] / rows[:, 1], rows.sum(axis=1)], axis=1))
    np.testing.assert_array_equal(cost.statuses, np.where(rows[:, 0] < 0, -7, 0))
    assert cost.divides == (None if board == "atmega328p" else 1)
    assert (cost.flash > 500) == (board in ("cortex-m0", "atmega328p"))


@pytest.mark.parametrize("board", ["cortex-m0", "cortex-m4"])
def test_divides_are_counted_as_executed(board):
    source = "int f(const int *x, int *y) { *y = 0; for (int k = 1; k <= *x; k++) *y += 1000 / k; return 0; }"
    assert measure(board, {"f.c": source}, "f", [2, 7, 3]).divides == 7


@pytest.mark.parametrize("board", ["cortex-m0", "atmega328p"])
def test_state_carries_from_row_to_row(board, tmp_path):
    (tmp_path / "counter.c").write_text(COUNTER)
    cost = measure(board, tmp_path, "f", [1, 2, 3], setup="start")
    assert cost.outputs.ravel().tolist() == [101, 103, 106]
    assert cost.ram == 4


@pytest.mark.parametrize(
    ("board", "source", "rows", "message"),
    [
        ("z80", RATIO, [1.0], "unknown board"),
        ("cortex-m4", RATIO, [], "shape"),
        ("cortex-m4", COUNTER, [2**31], "fit int32"),
        ("cortex-m4", "int f(", [1], "build for the cortex-m4 failed"),
        ("cortex-m4", "int f(void) { __builtin_trap(); }", [1], "hard fault"),
        ("cortex-m0", "const int t[70000] = {1}; int f(int *x) { return t[*x]; }", [1], "does not fit"),
        ("atmega328p", "const long t[600] = {1}; int f(int *x) { return t[*x]; }", [1], "does not fit"),
        ("atmega328p", COUNTER, [1] * 9000, "keeps state"),
    ],
)
def test_failures_name_their_cause(board, source, rows, message):
    with pytest.raises(CauchyNetError, match=message):
        measure(board, {"f.c": source}, "f", rows)


def test_an_endless_loop_times_out():
    with pytest.raises(CauchyNetError, match="did not finish"):
        measure("cortex-m4", {"f.c": "int f(void) { for (;;); }"}, "f", [1], timeout=0.5)


def test_a_missing_tool_names_its_package(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(CauchyNetError, match="apt install gcc-avr"):
        measure("atmega328p", {"f.c": RATIO}, "f", [1.0])
