/* Code, constants and the block's buffers are in the DRAM. Variables and the stack are in the faster SRAM. */
INCLUDE generated/output_format.ld
INCLUDE generated/regions.ld
ENTRY(_start)

SECTIONS {
  .text : { KEEP(*crt0*(.text)) *(.text .text.*) } > main_ram
  .rodata : { *(.rodata .rodata.* .srodata .srodata.* .got .got.*) . = ALIGN(8); } > main_ram
  .data : { _fdata = .; *(.data .data.* .sdata .sdata.*) . = ALIGN(8); _edata = .; } > sram AT > main_ram
  .dram (NOLOAD) : { *(.bss.dram) } > main_ram
  .bss : { _fbss = .; *(.bss .bss.* .sbss .sbss.* COMMON) . = ALIGN(8); _ebss = .; } > sram
  /DISCARD/ : { *(.eh_frame) }
}

_fdata_rom = LOADADDR(.data);
_fstack = ORIGIN(sram) + LENGTH(sram);
