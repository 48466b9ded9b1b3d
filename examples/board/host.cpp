#include <cstdio>

#include "console.hpp"

void board::print(const char* text) { std::fputs(text, stdout); }

int main() { board::run(); }
