/* Calls FUNCTION on each input row and reports the time, status and outputs, then the deepest stack.
 * The build defines FUNCTION, N_INPUTS, N_OUTPUTS and, if there is one, SETUP. Values travel as 32-bit words. */
#include <stdint.h>

#ifdef __AVR__
#include "harness_avr.h"
#else
#include "harness_cortex_m.h"
#endif

#define PAINT 0xC5

typedef int predictor(const void *x, void *y);
predictor FUNCTION, empty_function, known_loop;
void SETUP(void);

static uint32_t x[N_INPUTS];
static struct {
    uint32_t timer;
    int32_t status;
    uint32_t y[N_OUTPUTS];
} record;
static volatile uint8_t *callee_stack;

/* Every function is timed by this one piece of code, so the empty function's time is exactly the overhead. */
__attribute__((noinline, noclone)) void timed_call(predictor *function)
{
    /* Puts the callee's stack below all that the harness's other calls reach. */
    volatile uint8_t gap[HARNESS_STACK];
    gap[0] = 0;
    callee_stack = stack_pointer();
    timer_start();
    const int status = function(x, record.y);
    record.timer = timer_read();
    record.status = status + gap[0];
}

int main(void)
{
    open_link();
#ifdef SETUP
    SETUP();
#endif
    timed_call(empty_function);
    send(&record.timer, 4);
    timed_call(known_loop);
    send(&record.timer, 4);

    volatile uint8_t *deepest;
    for (deepest = FREE_RAM; deepest < callee_stack; deepest++) {
        *deepest = PAINT;
    }
    while (receive(x, sizeof x)) {
        timed_call(FUNCTION);
        send(&record, sizeof record);
    }
    for (deepest = FREE_RAM; deepest < callee_stack && *deepest == PAINT; deepest++) {
    }
    const uint32_t stack[] = {(uint32_t)(callee_stack - deepest), (uint32_t)(deepest - FREE_RAM)};
    send(stack, sizeof stack);
    close_link();
    return 0;
}
