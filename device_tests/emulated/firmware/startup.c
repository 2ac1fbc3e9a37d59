/* Start-up code for any Cortex-M: prepares the FPU and RAM, runs main and hands its result to the host. */
#include "semihosting.h"

extern char data_start[], data_end[], data_in_flash[], bss_start[], bss_end[], stack_top[];

int main(void);

void reset_handler(void)
{
#ifdef __ARM_FP
    /* CPACR: the FPU is off at reset, and the first float instruction would fault. */
    *(volatile uint32_t *)0xE000ED88 |= 0xFu << 20;
    __asm__ volatile("dsb\n isb" ::: "memory");
#endif
    memcpy(data_start, data_in_flash, (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(bss_end - bss_start));
    host_exit(main());
}

static void fault_handler(void)
{
    host_print("hard fault\n");
    host_exit(1);
}

/* Firmware that enables the SysTick interrupt defines its own. */
void systick_handler(void) __attribute__((weak, alias("fault_handler")));

static const struct {
    void *stack;
    void (*handlers[15])(void);
} vectors __attribute__((section(".vectors"), used)) = {
    stack_top,
    {reset_handler, fault_handler, fault_handler, [14] = systick_handler},
};
