/* A thermocouple on a TI ADS1118: a 16-bit ADC on its 256 mV range, with a temperature sensor of its own. */
#ifndef SENSOR_H
#define SENSOR_H

#include <stdbool.h>
#include <stdint.h>

#define SENSOR_MV_PER_CODE 0.0078125f
#define SENSOR_CELSIUS_PER_CODE 0.03125f

typedef struct {
    int16_t voltage;  /* across the thermocouple */
    int16_t junction; /* the chip's temperature, which is that of the terminals */
} sensor_reading;

/* Waits for the next conversion. Returns false when there will be none. */
bool sensor_read(sensor_reading *reading);

#endif
