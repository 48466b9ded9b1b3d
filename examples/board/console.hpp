#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <initializer_list>

namespace board {

/// The program, which the board's start-up code or the host's `main` calls.
void run();

void print(const char* text);

/// One line, with the numbers in millionths, since printing a fraction would take a heap.
inline void print(const char* name, std::initializer_list<double> numbers) {
  print(name);
  for (const double number : numbers) {
    std::array<char, 24> text{' '};
    std::to_chars(&text[1], &text.back(), std::llround(number * 1e6));
    print(text.data());
  }
  print("\n");
}

}  // namespace board
