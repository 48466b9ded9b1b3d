/* No heap is set aside and no system call is supplied, so a program that allocates does not link. */
MEMORY {
  flash (rx) : ORIGIN = 0x00000000, LENGTH = 4M
  ram (rw) : ORIGIN = 0x20000000, LENGTH = 128K
}
ENTRY(on_reset)
SECTIONS {
  .text : {
    LONG(ORIGIN(ram) + LENGTH(ram))
    KEEP(*(.handlers))
    *(.text*) *(.rodata*)
  } > flash
  .ARM.exidx : { *(.ARM.exidx*) } > flash
  .init_array : { KEEP(*(.init_array*)) } > flash
  .data : ALIGN(4) { data_start = .; *(.data*) . = ALIGN(4); data_end = .; } > ram AT > flash
  .bss : { *(.bss*) *(COMMON) . = ALIGN(4); bss_end = .; } > ram
  data_source = LOADADDR(.data);
  stack_top = ORIGIN(ram) + LENGTH(ram);
}
ASSERT(SIZEOF(.init_array) == 0, "the start-up code runs no constructors")
