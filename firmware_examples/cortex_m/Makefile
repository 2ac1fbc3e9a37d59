# A type K thermometer on a bare Cortex-M: make run [BOARD=cortex-m0|cortex-m4|cortex-m7|cortex-m33]
TABLE := ../../examples/type_k.csv
SOURCES := main.c sensor_replay.c build/type_k/type_k.c build/junction/junction.c
include ../common/cortex-m.mk

# Millivolts to degrees, over the whole table.
build/type_k/type_k.c: $(TABLE)
	mkdir -p build
	cauchynet fit $< --target temp_c --max-error 0.06 -o build/type_k.npz
	cauchynet export build/type_k.npz --to c -o $(@D)

# Degrees to millivolts, over the temperatures that the board itself can have.
build/junction/junction.c: $(TABLE)
	mkdir -p build
	awk -F, 'NR == 1 || ($$2 >= -40 && $$2 <= 125)' $< > build/junction.csv
	cauchynet fit build/junction.csv --target emf_mv --max-error 0.0005 -o build/junction.npz
	cauchynet export build/junction.npz --to c -o $(@D)
