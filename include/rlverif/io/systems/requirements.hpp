#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <rlverif/io/systems/declarations.hpp>
#include <rlverif/io/systems/formula_text.hpp>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace rlverif::detail::systems {

/// Turns requirements on a file's names into formulas on a loop's signals.
class requirement_reader {
 public:
  std::map<id, std::string> signals;  ///< All that can be one.
  std::set<id> read;                  ///< Those that the chosen requirements need.
  std::vector<named_requirement> chosen;

  requirement_reader(declarations& file, const std::vector<std::string>& asked) : file_{&file} {
    for (const variable& each : file.variables) signals.emplace(each.now, each.written.key());
    for (const auto* list : {&file.controls, &file.listed}) {
      for (const auto& [name, value] : *list) signals.emplace(value, name);
    }
    for (const noise& each : file.noises) {
      if (!is_one_number(each.law.value)) signals.emplace(each.drawn, each.law.name);
    }
    if (file.flows) signals.emplace(file.time, "t");

    const std::vector<entry> written = file.root.members_of("require");
    std::vector<std::string> known;
    for (const entry& each : written) {
      known.push_back(each.key());
      add(each.key(), each.text(), each.place(), asked.empty() || std::ranges::count(asked, each.key()) > 0);
    }
    for (const std::string& text : asked) {
      if (std::ranges::count(known, text) > 0) continue;
      if (std::ranges::all_of(text, [](char c) { return is_name_character(c) || c == '-'; })) {
        file.root.fail(fmt::format("there is no requirement {}; {}", quote(text),
                                   known.empty() ? "it has none" : "there are " + quote_all(known)));
      }
      add(text, text, "the requirement " + quote(text), true);
    }
  }

 private:
  [[nodiscard]] stl::formula parsed(const std::string& text) const {
    return stl::parse(text, {.time_unit = file_->period > 0 ? std::optional{1.0} : std::nullopt});
  }

  /// The end of a window may be an expression of names that are one number each. Any other is left to the parser.
  [[nodiscard]] std::string with_numbers_in_windows(std::string text) const {
    for (std::size_t at = text.find('['); at != std::string::npos; at = text.find('[', at)) {
      for (const char* closing : {",:", "]"}) {
        const std::size_t end = text.find_first_of(closing, ++at);
        if (end == std::string::npos) return text;
        const std::string written = text.substr(at, end - at);
        const std::string number = number_in(written).value_or(written);
        text.replace(at, written.size(), number);
        at += number.size();
      }
    }
    return text;
  }

  [[nodiscard]] std::optional<std::string> number_in(const std::string& text) const try {
    const phrase written{text, {}};
    if (written.tree().size() == 1 && written.tree()[0].symbol.code == word::number) return std::nullopt;
    const id value = file_->names.value_of(written);
    const std::optional<tape_constant>& known = file_->names.all.constant_at(value);
    return known && std::isfinite(known->number) ? std::optional{shortest_text(known->number)} : std::nullopt;
  } catch (const input_error&) {
    return std::nullopt;
  }

  void add(const std::string& name, const std::string& text, const std::string& place, bool wanted) {
    term_printer print{file_->names.all, signals};
    try {
      const stl::formula written = parsed(with_numbers_in_windows(text));
      const auto is_condition = [&](std::string_view signal) {
        return file_->names.all.condition_at(value_of(signal)) != nullptr;
      };
      const auto replace = [&](std::string_view signal, bool as_formula) {
        return replacement(print, signal, as_formula);
      };
      const std::string whole = with_names_replaced(written, is_condition, replace);
      if (const std::string doubt = doubt_about(written, file_->flows); !doubt.empty()) throw input_error{doubt};
      stl::formula formula = parsed(whole);
      if (file_->flows && std::ranges::count(print.read, file_->time) > 0 && compares_only(formula, "t"))
        throw input_error{
            "a comparison of the time alone would depend on how a flow's clock rounds. Use a window, as in always[2,5] "
            "(...)"};
      if (!wanted) return;
      read.insert(print.read.begin(), print.read.end());
      named_requirement made{{}, {}, {}, std::move(formula)};
      made.name = name;
      made.text = text;
      made.place = place;
      chosen.push_back(std::move(made));
    } catch (const input_error& error) {
      const std::string_view cause = error.what();
      const bool of_function = cause.find("no operator or function") != std::string_view::npos;
      throw input_error{fmt::format("{}: {}{}", place,
                                    cause.starts_with("formula: ") ? cause.substr(cause.find(' ') + 1) : cause,
                                    of_function ? " in formulas; name the term in [let], which has more" : "")};
    }
  }

  [[nodiscard]] id value_of(std::string_view name) const {
    if (!file_->names.has(name)) throw input_error{file_->names.unknown(name)};
    return file_->names.value_of(name);
  }

  /// What cannot be written out is computed by the controller, if it does not change between steps.
  [[nodiscard]] std::string replacement(term_printer& print, std::string_view name, bool as_formula) {
    const id value = value_of(name);
    if (std::optional<std::string> text = print(value, as_formula)) return std::move(*text);
    if (file_->flows) {
      throw input_error{
          quote(name) +
          " reads a network, or is too long to be written out in a formula. Compute it once a period, in [control]"};
    }
    const auto [known, fresh] = computed_.try_emplace(std::string{name});
    if (fresh) signals.emplace(known->second = file_->names.all.copy(value), name);
    return print(known->second, as_formula).value();
  }

  declarations* file_;
  std::map<std::string, id> computed_;
};

}  // namespace rlverif::detail::systems
