# A power meter that forecasts the next day: make run [BOARD=cortex-m0|cortex-m4|cortex-m7|cortex-m33]
SERIES := ../../examples/power.csv
SOURCES := main.c meter_replay.c build/readings.inc build/power/all.c
include ../common/cortex-m.mk

# build/desk.csv is the forecast that the firmware must reproduce. The export has a second source file, power_layer.c,
# only if the forecaster has Cauchy units, so all.c includes whichever there are.
build/power/all.c: $(SERIES)
	rm -rf $(@D) && mkdir -p build
	cauchynet forecast $< --horizon 24 --save build/power.npz -o build/desk.csv
	cauchynet export build/power.npz --to c -o $(@D)
	cd $(@D) && printf '#include "%s"\n' power*.c > all.c

# QEMU's boards have no meter, so meter_replay.c replays the series.
build/readings.inc: $(SERIES)
	mkdir -p build
	awk -F, 'NR > 1 { print ($$2 == "" ? "NAN" : $$2) "," }' $< > $@
