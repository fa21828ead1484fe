/* The memory layout of firmware on q7-board. The heap and the stack share what SRAM is left. */

MEMORY {
  FLASH (rx) : ORIGIN = 0x10000000, LENGTH = {{flash_bytes}}
  SRAM (rw) : ORIGIN = 0x20000000, LENGTH = {{sram_bytes}}
}

ENTRY(Reset_Handler)
q7_board_device = {{device_number}};

SECTIONS {
  .text : {
    *(.text .text.* .rodata .rodata.*)
    . = ALIGN(4);
    __init_array_start = .;
    KEEP(*(SORT(.init_array.*) .init_array))
    __init_array_end = .;
  } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH

  .data : ALIGN(4) {
    q7_data_start = .;
    *(.data .data.*)
    q7_data_end = .;
  } > SRAM AT > FLASH
  q7_data_image = LOADADDR(.data);

  .bss (NOLOAD) : {
    q7_bss_start = .;
    *(.bss .bss.* COMMON)
    . = ALIGN(8);
    q7_bss_end = .;
  } > SRAM

  /* Firmware that leaves no room for printf's stack does not link. */
  .stack (NOLOAD) : { . += 4096; } > SRAM
}
