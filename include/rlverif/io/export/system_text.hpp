#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <rlverif/io/export/cpp_text.hpp>
#include <rlverif/pipeline/system_runs.hpp>
#include <rlverif/system/described_system.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace rlverif::detail {

/// A system as C++ source: `plant`, `controller`, `loop()` and the requirements. Users' names appear only in literals.
class system_source {
 public:
  /// `network_name(net, over_reals)` gives the name of a constant that holds a network.
  using namer = std::function<std::string(const network&, bool)>;

  system_source(const described_system& system, namer network_name)
      : system_{&system}, plant_{&system.plant()}, network_name_{std::move(network_name)} {}

  [[nodiscard]] std::string text() const {
    std::string all = plant_text();
    all += std::visit([this](const auto& loop) { return controller_text(loop.controller) + loop_text(loop); },
                      system_->loop);
    return all + requirements_text();
  }

 private:
  /// A vector that a function takes.
  struct parameter {
    std::string_view name;
    std::size_t size = 0;
  };

  [[nodiscard]] bool is_controlled() const noexcept { return !plant_->action_names.empty(); }

  [[nodiscard]] static std::string number(double value) {
    if (std::isnan(value)) return "std::numeric_limits<double>::quiet_NaN()";
    if (std::isinf(value)) return cpp_literal(value);
    const std::string digits = fmt::format("{}", value);  // The shortest that read back exactly.
    return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
  }

  [[nodiscard]] static std::string numbers(std::span<const double> values) {
    std::vector<std::string> all(values.size());
    std::ranges::transform(values, all.begin(), number);
    return fmt::format("{{{}}}", fmt::join(all, ", "));
  }

  [[nodiscard]] static std::string texts(std::string_view name, const std::vector<std::string>& values) {
    std::vector<std::string> all(values.size());
    std::ranges::transform(values, all.begin(), [](std::string_view each) { return cpp_literal(each); });
    return fmt::format("constexpr std::array<std::string_view, {}> {}{{{}}};\n", all.size(), name,
                       fmt::join(all, ", "));
  }

  [[nodiscard]] static std::string operation(const tape_program::step& step, const std::vector<std::string>& slots) {
    // In the order of `tape_op`.
    constexpr auto forms = std::to_array<std::string_view>({"",
                                                            "",
                                                            "-{}",
                                                            "square({})",
                                                            "sqrt({})",
                                                            "exp({})",
                                                            "log({})",
                                                            "sin({})",
                                                            "cos({})",
                                                            "tan({})",
                                                            "asin({})",
                                                            "acos({})",
                                                            "atan({})",
                                                            "tanh({})",
                                                            "abs({})",
                                                            "floor({})",
                                                            "{} + {}",
                                                            "{} - {}",
                                                            "{} * {}",
                                                            "{} / {}",
                                                            "pow({}, {})",
                                                            "atan2({}, {})",
                                                            "hypot({}, {})",
                                                            "min({}, {})",
                                                            "max({}, {})",
                                                            "fmod({}, {})",
                                                            "if_positive({}, {}, {})"});
    static_assert(forms.size() == static_cast<std::size_t>(tape_op::if_positive) + 1);
    const auto [a, b, c] = step.arguments;
    return fmt::format(fmt::runtime(forms.at(static_cast<std::size_t>(step.code))), slots[a], slots[b], slots[c]);
  }

  template <class Slots>
  [[nodiscard]] static std::string filled(std::string_view name, const Slots& chosen,
                                          const std::vector<std::string>& slots) {
    std::vector<std::string_view> values(chosen.size());
    std::ranges::transform(chosen, values.begin(), [&](std::size_t at) -> std::string_view { return slots[at]; });
    return fmt::format("    vec<{0}, S> {1};\n    {1} << {2};\n", values.size(), name, fmt::join(values, ", "));
  }

  /// Statements that compute every slot. `slots` gets the expression for each.
  [[nodiscard]] std::string statements(const tape_program& program, std::initializer_list<parameter> inputs,
                                       bool over_reals, std::vector<std::string>& slots) const {
    std::string text = "    using namespace rlverif;\n";
    const auto define = [&](const std::string& value) {
      slots.push_back(fmt::format("v{}", slots.size()));
      text += fmt::format("    [[maybe_unused]] const S {} = {};\n", slots.back(), value);
    };
    for (const auto& [name, size] : inputs) {
      for (std::size_t i = 0; i < size; ++i) define(fmt::format("{}[{}]", name, i));
    }
    std::vector<double> simulated(program.slots());
    program.load_constants<1>(simulated.data());
    for (const interval bounds : program.constants()) {
      const std::string value = number(simulated[slots.size()]);
      define(bounds.lower == bounds.upper ? value
                                          : fmt::format("inexact_constant<S>({}, {{{}, {}}})", value,
                                                        number(bounds.lower), number(bounds.upper)));
    }
    for (const tape_program::step& step : program.steps()) {
      if (step.code != tape_op::input) {
        define(operation(step, slots));
        continue;
      }
      const std::size_t which = step.arguments[0];
      const tape_call& call = program.calls()[which];
      const std::size_t result = slots.size() - call.first_result;
      if (result == 0) text += filled(fmt::format("in{}", which), call.arguments, slots);
      if (call.is == tape_call::kind::best) {
        define(fmt::format("index_of_best(in{}, tie_rule::{})", which,
                           call.net->ties == tie_rule::last ? "last" : "first"));
        continue;
      }
      if (result == 0)
        text += fmt::format("    const auto out{0} = exported_outputs<{1}>(in{0});\n", which,
                            network_name_(*call.net, over_reals));
      define(fmt::format("out{}[{}]", which, result));
    }
    return text;
  }

  [[nodiscard]] static std::string head(std::size_t result, std::string_view name,
                                        std::initializer_list<parameter> taken) {
    std::vector<std::string> list;
    for (const auto& [own, size] : taken) {
      if (size > 0)
        list.push_back(fmt::format("{}rlverif::vec<{}, S>& {}", own == "memory" ? "" : "const ", size, own));
    }
    return fmt::format("\n  template <class S>\n  [[nodiscard]] rlverif::vec<{}, S> {}({}) const {{\n", result, name,
                       fmt::join(list, ", "));
  }

  [[nodiscard]] std::string plant_text() const {
    const std::size_t size = plant_->feature_names.size();
    const std::size_t seen = plant_->observation_names.size();
    std::string text = fmt::format("struct plant {{\n  static constexpr int state_dim = {};\n", size);
    text += "  static " + texts("feature_names", plant_->feature_names);
    if (seen > size) text += "  static " + texts("observation_names", plant_->observation_names);
    if (is_controlled()) text += "  static " + texts("action_names", plant_->action_names);
    if (!plant_->disturbance_names.empty()) text += "  static " + texts("disturbance_names", plant_->disturbance_names);
    if (seen > size) {
      text += head(seen, "observation", {{"x", size}});
      text += fmt::format(
          "    rlverif::vec<{}, S> seen;\n    seen.fill(S{{0.0}});\n    seen.template head<{}>() = x;\n    return "
          "seen;\n  }}\n",
          seen, size);
    }
    const std::initializer_list<parameter> inputs{
        {"x", size}, {"u", plant_->action_names.size()}, {"w", plant_->disturbance_names.size()}};
    std::vector<std::string> slots;
    text += head(size, system_->flows() ? "flow" : "step", inputs);
    text += statements(*plant_->program, inputs, system_->flows(), slots);
    return text + filled("result", plant_->program->outputs(), slots) + "    return result;\n  }\n};\n\n";
  }

  [[nodiscard]] std::string controller_text(const equation_controller& controller) const {
    if (!is_controlled()) return "using controller = rlverif::reach::no_controller;\n\n";
    const auto remembered = static_cast<std::size_t>(controller.initial_memory.size());
    const std::size_t actions = plant_->action_names.size();
    std::string text = "struct controller {";
    if (remembered > 0) {
      text += fmt::format("\n  rlverif::vec<{0}> initial_memory{{std::array<double, {0}>{1}.data()}};\n", remembered,
                          numbers({controller.initial_memory.data(), remembered}));
    }
    const std::initializer_list<parameter> inputs{{"seen", plant_->observation_names.size()}, {"memory", remembered}};
    std::vector<std::string> slots;
    text += head(actions, "operator()", inputs);
    text += statements(*controller.program, inputs, false, slots);
    const std::span outputs = controller.program->outputs();
    for (std::size_t i = 0; i < remembered; ++i)
      text += fmt::format("    memory[{}] = {};\n", i, slots[outputs[actions + i]]);
    return text + filled("action", outputs.first(actions), slots) + "    return action;\n  }\n};\n\n";
  }

  [[nodiscard]] static std::string law_text(const uncertain_number& value) {
    if (const auto* law = value.as<ssmt::uniform>()) return "uniform" + numbers(std::array{law->lower, law->upper});
    if (const auto* law = value.as<ssmt::normal>()) return "normal" + numbers(std::array{law->mean, law->deviation});
    if (const auto* law = value.as<ssmt::weighted>())
      return fmt::format("weighted{{{}, {}}}", numbers(law->values), numbers(law->weights));
    return "between" + numbers(std::array{value.search_range().lower, value.search_range().upper});
  }

  template <class Loop>
  [[nodiscard]] std::string loop_text(const Loop& loop) const {
    std::string text = fmt::format(
        "[[nodiscard]] inline rlverif::reach::loop<plant, controller> loop() {{\n"
        "  rlverif::reach::loop<plant, controller> made;\n  made.period = {};\n  made.max_steps = {};\n  made.substeps "
        "= {};\n",
        number(loop.period), loop.max_steps, simulated_substeps(*system_));
    for (const auto& [name, given] :
         {std::pair{"initial", &loop.initial}, std::pair{"sensor_noise", &loop.sensor_noise},
          std::pair{"process_noise", &loop.process_noise}}) {
      for (const auto& [axis, value] : given->terms)
        text += fmt::format("  made.{}.terms.push_back({{{}, rlverif::ssmt::{}}});\n", name, axis, law_text(value));
    }
    return text + "  return made;\n}\n";
  }

  [[nodiscard]] std::string requirements_text() const {
    if (system_->requirements.empty()) return {};
    std::vector<std::string> names;
    std::vector<std::string> formulas;
    for (const named_requirement& each : system_->requirements) {
      names.push_back(each.name);
      formulas.push_back(stl::to_string(each.formula));
    }
    const std::string joined = formulas.size() == 1 ? formulas[0] : fmt::format("({})", fmt::join(formulas, ") and ("));
    return fmt::format(
        "\ninline {}inline {}\n/// All of them.\n[[nodiscard]] inline rlverif::stl::formula requirement() {{\n"
        "  return rlverif::stl::parse({});\n}}\n",
        texts("requirement_names", names), texts("requirement_texts", formulas), cpp_literal(joined));
  }

  const described_system* system_;
  const equation_plant* plant_;
  namer network_name_;
};

}  // namespace rlverif::detail
