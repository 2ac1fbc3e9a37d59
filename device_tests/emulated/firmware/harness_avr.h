/* The harness on an ATmega328P under simavr: rows are in flash, and results leave the UART in hexadecimal. */
#include <avr/io.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>

#define HARNESS_STACK 24
#define FREE_RAM __heap_start

extern uint8_t __heap_start[];
extern const uint8_t rows_start[], rows_end[];
static const uint8_t *next_row = rows_start;

/* known_loop takes 100,000 cycles more than empty_function, which it falls into. */
__asm__(".text\n known_loop: ldi r24, lo8(24999)\n ldi r25, hi8(24999)\n nop\n nop\n nop\n"
        "1: sbiw r24, 1\n brne 1b\n"
        "empty_function: ret\n"
        "rows_start: .incbin \"rows.bin\"\n rows_end:\n");

/* SP points at the first free byte. */
static inline uint8_t *stack_pointer(void) { return (uint8_t *)SP + 1; }

/* An overflow interrupt would add cycles and stack of its own. Three timers at 1, 32 and 1024 cycles a tick,
 * read like the hands of a clock, give the exact count up to 2^26 without one. */
static inline void timer_start(void)
{
    TCNT1 = 0;
    TCNT2 = 0;
    TCNT0 = 0;
}

static inline uint32_t timer_read(void)
{
    const uint8_t fine = TCNT0, middle = TCNT2;
    const uint16_t coarse = TCNT1;
    return TIFR1 & _BV(TOV1) ? UINT32_MAX : (uint32_t)coarse << 16 | (uint16_t)middle << 8 | fine;
}

static void open_link(void)
{
    UCSR0B = _BV(TXEN0);
    TCCR0B = _BV(CS00);
    TCCR2B = _BV(CS21) | _BV(CS20);
    TCCR1B = _BV(CS12) | _BV(CS10);
}

static int receive(void *data, size_t size)
{
    if (next_row == rows_end) {
        return 0;
    }
    memcpy_P(data, next_row, size);
    next_row += size;
    return 1;
}

static inline char hex_digit(uint8_t value) { return (char)(value < 10 ? '0' + value : 'a' - 10 + value); }

/* One word a line. simavr takes each character at once, so nothing waits for the UART. */
static void send(const void *data, size_t size)
{
    for (const uint8_t *byte = data; size--; byte++) {
        UDR0 = hex_digit(*byte >> 4);
        UDR0 = hex_digit(*byte & 15);
        if (size % 4 == 0) {
            UDR0 = '\n';
        }
    }
}

/* simavr stops when the chip sleeps with interrupts off. */
static void close_link(void) { sleep_mode(); }
