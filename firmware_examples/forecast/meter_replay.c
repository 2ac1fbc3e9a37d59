/* Replays recorded readings. On hardware, replace this one file with the meter's driver. */
#include <math.h>

#include "meter.h"

static const float recorded[] = {
#include "readings.inc"
};

bool meter_read(float *kilowatts)
{
    static unsigned next;
    if (next == sizeof recorded / sizeof *recorded) {
        return false;
    }
    *kilowatts = recorded[next++];
    return true;
}
