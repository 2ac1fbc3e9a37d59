/* The layout that every Cortex-M board shares; the board's own script defines FLASH and RAM. */
ENTRY(reset_handler)

SECTIONS
{
    .text : {
        KEEP(*(.vectors))
        *(.text .text.*)
        *(.rodata .rodata.*)
    } > FLASH

    /* C has no exceptions to unwind. */
    /DISCARD/ : { *(.ARM.exidx* .ARM.extab*) }

    .data : ALIGN(4) {
        data_start = .;
        *(.data .data.*)
        data_end = .;
    } > RAM AT > FLASH
    data_in_flash = LOADADDR(.data);

    .bss (NOLOAD) : ALIGN(4) {
        bss_start = .;
        *(.bss .bss.* COMMON)
        bss_end = .;
    } > RAM

    end = ALIGN(4);
    stack_top = ORIGIN(RAM) + LENGTH(RAM);
}
