/* Feeds hourly power readings to a forecaster, then reports the next day with its 80% interval. */
#include <stdio.h>

#include "meter.h"
#include "power.h"
#include "semihosting.h"

static power_state state;

/* Whole watts, since printf's support for floats is larger than the forecaster. */
static long watts(float kilowatts)
{
    return (long)(kilowatts * 1000 + 0.5f);
}

int main(void)
{
    if (power_selftest(&state) != 0) {
        host_print("self-test failed\n");
        return 1;
    }
    host_print("self-test passed\n");

    char line[64];
    int hours = 0, missed = 0;
    for (float kilowatts; meter_read(&kilowatts); hours++) {
        missed += power_push(&state, kilowatts) == POWER_MISSED;
    }
    snprintf(line, sizeof line, "%d hours, %d missed\n", hours, missed);
    host_print(line);

    float forecast[POWER_HORIZON];
    power_interval intervals[POWER_HORIZON];
    if (power_forecast(&state, POWER_HORIZON, forecast, intervals) & (POWER_NO_READING | POWER_WARMING_UP)) {
        host_print("too few readings so far\n");
        return 1;
    }
    for (int i = 0; i < POWER_HORIZON; i++) {
        snprintf(line, sizeof line, "+%d h: %ld W (%ld to %ld)\n", i + 1, watts(forecast[i]),
                 watts(intervals[i].lower_80), watts(intervals[i].upper_80));
        host_print(line);
    }
    return 0;
}
