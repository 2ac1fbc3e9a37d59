/* QEMU's boards have no such ADC, so this driver replays readings.txt from the host: two codes a line.
 * On hardware, replace this one file with the SPI transfers. */
#include <stdlib.h>

#include "semihosting.h"
#include "sensor.h"

static bool read_line(char *line, size_t size)
{
    static int file = -1;
    if (file < 0 && (file = host_open("readings.txt", HOST_READ_BINARY)) < 0) {
        host_print("cannot open readings.txt\n");
        host_exit(1);
    }
    size_t length = 0;
    char next;
    while (host_read(file, &next, 1)) {
        if (next == '\n' && length > 0) {
            break;
        }
        if (next != '\n' && next != '\r' && length + 1 < size) {
            line[length++] = next;
        }
    }
    line[length] = '\0';
    return length > 0;
}

bool sensor_read(sensor_reading *reading)
{
    char line[32], *rest;
    if (!read_line(line, sizeof line)) {
        return false;
    }
    reading->voltage = (int16_t)strtol(line, &rest, 10);
    reading->junction = (int16_t)strtol(rest, NULL, 10);
    return true;
}
