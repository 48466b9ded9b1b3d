#pragma once

#include <algorithm>
#include <bit>
#include <climits>
#include <cstddef>
#include <rlverif/markov/dtmc.hpp>
#include <utility>

// Operations on sets of states, a word at a time where the standard library shows its words. Bit by bit, they cost more
// than solving an acyclic chain does.
namespace rlverif::detail {

#if defined(__GLIBCXX__) && !defined(_GLIBCXX_DEBUG)
using set_word = std::_Bit_type;
/// How many of the first states are in words that they fill.
[[nodiscard]] inline std::size_t in_whole_words(const state_set& states) noexcept {
  return states.size() - states.size() % (CHAR_BIT * sizeof(set_word));
}
[[nodiscard]] inline set_word* words_of(state_set& states) noexcept { return states.begin()._M_p; }
[[nodiscard]] inline const set_word* words_of(const state_set& states) noexcept { return states.begin()._M_p; }
#else
using set_word = std::size_t;
[[nodiscard]] inline std::size_t in_whole_words(const state_set&) noexcept { return 0; }
[[nodiscard]] inline set_word* words_of(const state_set&) noexcept { return nullptr; }
#endif

inline constexpr std::size_t set_word_bits = CHAR_BIT * sizeof(set_word);

[[nodiscard]] inline state_set complement_of(state_set states) {
  states.flip();
  return states;
}

/// For sets over the same states, as are the others below.
[[nodiscard]] inline state_set both(state_set a, const state_set& b) {
  const std::size_t whole = in_whole_words(a);
  for (std::size_t word = 0; word < whole / set_word_bits; ++word) words_of(a)[word] &= words_of(b)[word];
  for (std::size_t i = whole; i < a.size(); ++i) a[i] = a[i] && b[i];
  return a;
}

[[nodiscard]] inline state_set either(state_set a, const state_set& b) {
  return complement_of(both(complement_of(std::move(a)), complement_of(b)));
}

[[nodiscard]] inline bool same_states(const state_set& a, const state_set& b) {
  const std::size_t whole = in_whole_words(a);
  const auto skip = static_cast<std::ptrdiff_t>(whole);
  return std::equal(words_of(a), words_of(a) + whole / set_word_bits, words_of(b)) &&
         std::equal(a.begin() + skip, a.end(), b.begin() + skip);
}

/// Visits the members in ascending order.
template <class Visit>
void for_each_member(const state_set& states, const Visit& visit) {
  const std::size_t whole = in_whole_words(states);
  for (std::size_t first = 0; first < whole; first += set_word_bits) {
    for (set_word rest = words_of(states)[first / set_word_bits]; rest != 0; rest &= rest - 1)
      visit(static_cast<state_id>(first) + static_cast<state_id>(std::countr_zero(rest)));
  }
  for (std::size_t i = whole; i < states.size(); ++i) {
    if (states[i]) visit(static_cast<state_id>(i));
  }
}

}  // namespace rlverif::detail
