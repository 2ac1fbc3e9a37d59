# The model that three examples share: a 10 kOhm NTC thermistor (B = 3380 K) from the ADC pin to ground, under a
# 10 kOhm resistor to the supply. Its input is the pin's share of the supply voltage, and its output degrees Celsius.
build/thermistor.npz:
	mkdir -p build
	cauchynet approx "1 / (1/298.15 + log(x / (1 - x)) / 3380) - 273.15" --on 0.05 0.96 --max-error 0.02 -o $@

clean:
	rm -rf build

.PHONY: clean
.DELETE_ON_ERROR:
