#ifndef METER_H
#define METER_H

#include <stdbool.h>

/* Waits for the next hour's mean power, which is NAN if it was missed. Returns false when there will be no more. */
bool meter_read(float *kilowatts);

#endif
