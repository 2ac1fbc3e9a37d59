/* Reads a type K thermocouple, corrects for the cold junction, and reports the temperature. */
#include <stdio.h>
#include <stdlib.h>

#include "junction.h"
#include "semihosting.h"
#include "sensor.h"
#include "type_k.h"

/* In whole hundredths, since printf's support for floats is larger than both models. */
static void report(float celsius)
{
    const int hundredths = (int)(celsius * 100 + (celsius < 0 ? -0.5f : 0.5f));
    char line[24];
    snprintf(line, sizeof line, "%s%d.%02d C\n", hundredths < 0 ? "-" : "", abs(hundredths / 100),
             abs(hundredths % 100));
    host_print(line);
}

static void convert(sensor_reading reading)
{
    /* The thermocouple gives the difference between its tip's voltage and its terminals'. */
    const float junction_celsius = reading.junction * SENSOR_CELSIUS_PER_CODE;
    float junction_mv, celsius;
    if (junction_predict(&junction_celsius, &junction_mv) != 0) {
        host_print("fault: the terminals are too hot or too cold\n");
        return;
    }
    const float tip_mv = reading.voltage * SENSOR_MV_PER_CODE + junction_mv;
    if (type_k_predict(&tip_mv, &celsius) != 0) {
        host_print("fault: the thermocouple is open or out of range\n");
        return;
    }
    report(celsius);
}

int main(void)
{
    if (type_k_selftest() != 0 || junction_selftest() != 0) {
        host_print("self-test failed\n");
        return 1;
    }
    host_print("self-test passed\n");
    for (sensor_reading reading; sensor_read(&reading);) {
        convert(reading);
    }
    return 0;
}
