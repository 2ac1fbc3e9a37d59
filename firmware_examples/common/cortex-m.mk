# Builds SOURCES into $(BUILD)/firmware.elf; `make run` boots it under QEMU. Set SOURCES, then include this file.
BOARD ?= cortex-m4
BUILD ?= build/$(BOARD)

# The start-up code, linker scripts and board table are the ones that `cauchynet bench --board` uses.
SUPPORT := $(dir $(lastword $(MAKEFILE_LIST)))../../device_tests/emulated/firmware
BOARD_ROW := $(shell grep '^$(BOARD) ' $(SUPPORT)/cortex-m.txt)
ifeq ($(BOARD_ROW),)
$(error BOARD must be one of: $(shell grep -o '^cortex[^ ]*' $(SUPPORT)/cortex-m.txt))
endif
MACHINE := $(word 2,$(BOARD_ROW))

CFLAGS += $(wordlist 3,99,$(BOARD_ROW)) -O2 -Wall -Wextra -Werror -ffunction-sections -fdata-sections
CFLAGS += -I$(SUPPORT) $(addprefix -I,$(sort $(dir $(SOURCES))))
LDFLAGS += -nostartfiles --specs=nano.specs --specs=nosys.specs -L$(SUPPORT) -T$(BOARD).ld -Wl,--gc-sections

.DEFAULT_GOAL := $(BUILD)/firmware.elf
$(BUILD)/firmware.elf: $(SOURCES) $(SUPPORT)/startup.c
	mkdir -p $(BUILD)
	arm-none-eabi-gcc $(CFLAGS) $(LDFLAGS) $(filter %.c,$^) -lm -o $@
	arm-none-eabi-size $@

# QEMU prints the semihosting console on its standard error.
run: $(BUILD)/firmware.elf
	qemu-system-arm -M $(MACHINE) -display none -monitor none -serial none -semihosting -kernel $< 2>&1

clean:
	rm -rf build

.PHONY: run clean
.DELETE_ON_ERROR:
