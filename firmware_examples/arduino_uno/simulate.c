/* simulate FIRMWARE.elf MILLIVOLTS...
 * Runs an Uno's firmware in simavr and prints its serial output. Each voltage stays on A0 for one second. */
#include <stdio.h>
#include <stdlib.h>

#include <simavr/avr_adc.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>

enum { CLOCK_HZ = 16000000, SUPPLY_MV = 5000 };

static void print_serial(avr_irq_t *irq, uint32_t character, void *unused)
{
    if (character != '\r') {
        putchar((int)character);
    }
}

static avr_t *power_up(elf_firmware_t *firmware)
{
    avr_t *avr = avr_make_mcu_by_name("atmega328p");
    avr_init(avr);
    avr_load_firmware(avr, firmware);
    avr->frequency = CLOCK_HZ;
    avr->vcc = avr->avcc = SUPPLY_MV;

    uint32_t uart_flags = 0; /* simavr's own echo of the port, and its sleeping while the port is polled */
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &uart_flags);
    avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), print_serial, NULL);
    return avr;
}

int main(int argc, char **argv)
{
    static elf_firmware_t firmware;
    if (argc < 3 || elf_read_firmware(argv[1], &firmware) != 0) {
        fprintf(stderr, "usage: simulate FIRMWARE.elf MILLIVOLTS...\n");
        return 2;
    }
    avr_t *avr = power_up(&firmware);
    for (int second = 0; second < argc - 2; second++) {
        avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_ADC0), (uint32_t)atoi(argv[2 + second]));
        /* The voltage changes half-way between two readings. */
        while (avr->cycle < (second + 0.5) * CLOCK_HZ) {
            if (avr_run(avr) == cpu_Crashed) {
                fprintf(stderr, "the firmware crashed\n");
                return 1;
            }
        }
    }
    return 0;
}
