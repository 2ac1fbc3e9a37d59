"""Source code for microcontrollers: shared stages around a small piece for each kind of core."""
