"""Source code for microcontrollers: shared stages around the lowering of each form."""
