// Starts a Cortex-M4, prints through a debugger or an emulator, and reports how much stack the program used.
#include <algorithm>
#include <array>
#include <cstdint>

#include "../console.hpp"

extern "C" std::uint32_t data_source[], data_start[], data_end[], bss_end[], stack_top[];

namespace {

// From Arm's semihosting specification.
constexpr std::uintptr_t write_text = 0x04, stop = 0x18, application_exit = 0x20026, run_time_error = 0x20023;

void ask_host(std::uintptr_t operation, std::uintptr_t argument) {
  asm volatile("mov r0, %0\n mov r1, %1\n bkpt 0xab" : : "r"(operation), "r"(argument) : "r0", "r1", "memory");
}

}  // namespace

void board::print(const char* text) { ask_host(write_text, reinterpret_cast<std::uintptr_t>(text)); }

extern "C" void abort() {
  for (;;) ask_host(stop, run_time_error);
}

extern "C" [[gnu::target("general-regs-only")]] void enable_floating_point() {
  auto* const coprocessor_access = reinterpret_cast<volatile std::uint32_t*>(0xE000ED88);
  *coprocessor_access = *coprocessor_access | 0xFU << 20U;
  asm volatile("dsb\n isb" ::: "memory");
}

extern "C" void on_reset() {
  enable_floating_point();
  std::copy_n(data_source, data_end - data_start, data_start);
  std::fill(data_end, bss_end, 0);
  constexpr std::uint32_t unused = 0xA5C3A5C3;
  for (volatile std::uint32_t* word = bss_end; word < stack_top - 64; ++word) *word = unused;
  board::run();
  const std::uint32_t* deepest = std::find_if(bss_end, stack_top, [](std::uint32_t word) { return word != unused; });
  board::print("stack", {4.0 * (stack_top - deepest)});
  ask_host(stop, application_exit);
}

// Reset, the non-maskable interrupt, and a hard fault.
[[gnu::section(".handlers"), gnu::used]] constexpr std::array<void (*)(), 3> handlers{on_reset, abort, abort};
