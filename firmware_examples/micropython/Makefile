# A thermometer in MicroPython: make run [MILLIVOLTS="1650 800"]. On a board: mpremote cp build/thermistor.py main.py :
MILLIVOLTS ?= 2800 1650 660 0 3300

build/thermistor.py: build/thermistor.npz
	cauchynet export $< --to micropython --max-error 0.03 -o $@

run: build/thermistor.py
	micropython simulate.py $(MILLIVOLTS)

.PHONY: run
include ../common/thermistor.mk
