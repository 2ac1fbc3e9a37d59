# A thermometer service for a Raspberry Pi. `make` gathers all that the Pi needs in build/thermometer;
# `make run` runs it here on a stand-in for the ADC's sysfs folder.
RUNTIME := $(shell find ../../runtime -name '*.py')

build/thermometer: thermometer.py thermometer.service build/thermistor.npz $(RUNTIME)
	rm -rf $@
	mkdir $@
	cp -R ../../runtime $(filter-out $(RUNTIME),$^) $@

run: build/thermometer
	mkdir -p build/adc
	echo 0.125 | tee build/adc/in_voltage0_scale > build/adc/in_voltage1_scale
	echo 12000 > build/adc/in_voltage0_raw
	echo 26400 > build/adc/in_voltage1_raw
	python3 build/thermometer/thermometer.py --device build/adc --period 0.2 --count 3

.PHONY: run
include ../common/thermistor.mk
