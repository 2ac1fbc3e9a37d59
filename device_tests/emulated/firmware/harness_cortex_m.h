/* The harness on a Cortex-M under QEMU: rows and results are files of the host, and SysTick is the timer. */
#include "semihosting.h"

#define SYST_CSR (*(volatile uint32_t *)0xE000E010)
#define SYST_RVR (*(volatile uint32_t *)0xE000E014)
#define SYST_CVR (*(volatile uint32_t *)0xE000E018)
#define TIMER_TOP 0xFFFFFFu
#define HARNESS_STACK 96
#define FREE_RAM end

extern uint8_t end[];
static int rows_file, results_file;

/* known_loop runs 100,000 instructions more than empty_function, which it falls into. */
__asm__(".syntax unified\n .text\n"
        ".thumb_func\n known_loop: movs r0, #250\n movs r1, #200\n muls r0, r1\n subs r0, #2\n"
        "1: subs r0, #1\n bne 1b\n"
        ".thumb_func\n empty_function: bx lr\n");

static inline uint8_t *stack_pointer(void)
{
    uint8_t *sp;
    __asm__ volatile("mov %0, sp" : "=r"(sp));
    return sp;
}

/* The write also clears the flag that says the counter has run out. */
static inline void timer_start(void) { SYST_CVR = 0; }

static inline uint32_t timer_read(void)
{
    const uint32_t ticks = -SYST_CVR & TIMER_TOP;
    return SYST_CSR & (1u << 16) ? UINT32_MAX : ticks;
}

static void open_link(void)
{
    rows_file = host_open("rows.bin", HOST_READ_BINARY);
    results_file = host_open("results.bin", HOST_WRITE_BINARY);
    SYST_RVR = TIMER_TOP;
    SYST_CSR = 5; /* count the processor's clock, with no interrupt */
}

static int receive(void *data, size_t size) { return host_read(rows_file, data, size); }

static void send(const void *data, size_t size) { host_write(results_file, data, size); }

static void close_link(void) {}
