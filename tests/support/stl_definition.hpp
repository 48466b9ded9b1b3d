#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <random>
#include <rlverif/monitor/trace.hpp>
#include <string>
#include <vector>

// Random formulas with their meaning straight from the definition. It shares nothing with the library's evaluator.
namespace rlverif::test::stl_definition {

inline constexpr double endless = std::numeric_limits<double>::infinity();

/// A value at each sample, and the least and the most that it could be once more samples follow.
struct meaning {
  std::vector<double> value, lower, upper;
};

struct example {
  std::string text;
  meaning margin;  ///< Space robustness.
  meaning truth;   ///< The same with atoms of 1 and -1.
  std::vector<double> averaged;
};

struct recipe {
  bool counts_samples = true;  ///< With next, prev and rise.
  bool unbounded = true;
  double scale = 1;  ///< Of the windows in the text.
};

class generator {
 public:
  explicit generator(unsigned seed) : engine_{seed} {}

  [[nodiscard]] int below(int count) { return static_cast<int>(engine_() % static_cast<unsigned>(count)); }

  /// Small whole values, so that margins of 0 and ties are common.
  [[nodiscard]] trace samples(int size, int longest_step) {
    trace run{{"x", "y"}};
    for (int i = 0, time = 0; i < size; ++i, time += 1 + below(longest_step))
      run.add(time, std::array{below(7) - 3.0, below(7) - 3.0});
    return run;
  }

  [[nodiscard]] example formula(const trace& run, int depth, const recipe& how = {}) {
    times_.assign(run.times().begin(), run.times().end());
    if (depth == 0) return atom(run);
    const example p = formula(run, depth - 1, how);
    const example q = formula(run, below(depth), how);
    const double a = below(4);
    const double b = how.unbounded && below(5) == 0 ? endless : a + below(6);
    const std::string w = '[' + std::to_string(a * how.scale) + ',' + std::to_string(b * how.scale) + "] ";
    const example yes = constant();
    const auto named = [](example e, const std::string& text) { return e.text = '(' + text + ')', e; };
    const auto always = [&](const example& e, double from, bool past) { return no(until(yes, no(e), from, b, past)); };
    switch (below(how.counts_samples ? 17 : 14)) {
      case 0: return named(no(p), "not " + p.text);
      case 1: return named(no(either(no(p), no(q))), p.text + " and " + q.text);
      case 2: return named(either(p, q), p.text + " or " + q.text);
      case 3: return named(either(no(p), q), p.text + " -> " + q.text);
      case 4:
        return named(either(no(either(no(p), q)), no(either(p, no(q)))), "not (" + p.text + " iff " + q.text + ')');
      case 5: return named(until(yes, p, a, b, false), "F" + w + p.text);
      case 6: return named(always(p, a, false), "G" + w + p.text);
      case 7: return named(until(p, q, a, b, false), p.text + " U" + w + q.text);
      case 8: return named(no(until(no(p), no(q), a, b, false)), p.text + " R" + w + q.text);
      case 9: return named(either(until(p, q, a, b, false), always(p, 0, false)), p.text + " unless" + w + q.text);
      case 10: return named(until(yes, p, a, b, true), "once" + w + p.text);
      case 11: return named(always(p, a, true), "historically" + w + p.text);
      case 12: return named(until(p, q, a, b, true), p.text + " since" + w + q.text);
      case 13: return named(no(either(no(either(p, q)), no(either(no(p), no(q))))), p.text + " xor " + q.text);
      case 14: return named(no(neighbour(no(p), false)), "next " + p.text);
      case 15: return named(neighbour(p, true), "s_prev " + p.text);
      default: return named(no(either(no(p), neighbour(p, true))), "rise" + p.text);
    }
  }

 private:
  [[nodiscard]] example atom(const trace& run) {
    const auto signal = static_cast<std::size_t>(below(2));
    const int level = below(5) - 2;
    const auto kind = static_cast<std::size_t>(below(4));
    std::vector<double> margin;
    std::vector<double> truth;
    for (const double x : run.values(signal)) {
      margin.push_back(kind < 2 ? x - level : level - x);
      truth.push_back(std::array{(x > level), (x >= level), (x < level), (x <= level)}[kind] ? 1 : -1);
    }
    const std::string text = run.names()[signal] + std::array{">", ">=", "<", "<="}[kind] + std::to_string(level);
    return {'(' + text + ')', {margin, margin, margin}, {truth, truth, truth}, margin};
  }

  [[nodiscard]] example constant() const {
    const std::vector<double> all(times_.size(), endless);
    return {"", {all, all, all}, {all, all, all}, all};
  }

  /// Applies `rule(p, q, unseen, averaged)` to each list of values; `unseen` is what lies beyond the trace.
  template <class Rule>
  [[nodiscard]] static example each(example out, const example& q, const Rule& rule) {
    for (meaning example::* const part : {&example::margin, &example::truth}) {
      (out.*part).value = rule((out.*part).value, (q.*part).value, -endless, false);
      (out.*part).lower = rule((out.*part).lower, (q.*part).lower, -endless, false);
      (out.*part).upper = rule((out.*part).upper, (q.*part).upper, endless, false);
    }
    out.averaged = rule(out.averaged, q.averaged, -endless, true);
    return out;
  }

  using list = std::vector<double>;

  [[nodiscard]] static example no(const example& p) {
    example out = each(p, p, [](list a, const list&, double, bool) {
      for (double& x : a) x = -x;
      return a;
    });
    std::swap(out.margin.lower, out.margin.upper);
    std::swap(out.truth.lower, out.truth.upper);
    return out;
  }

  [[nodiscard]] static example either(const example& p, const example& q) {
    return each(p, q, [](list a, const list& b, double, bool) {
      for (std::size_t i = 0; i < a.size(); ++i) a[i] = std::max(a[i], b[i]);
      return a;
    });
  }

  [[nodiscard]] static example neighbour(const example& p, bool past) {
    return each(p, p, [past](list a, const list&, double unseen, bool averaged) {
      if (past) std::ranges::reverse(a);
      a.push_back(past ? -endless : unseen);
      if (averaged) a.back() = a[a.size() - 2];
      a.erase(a.begin());
      if (past) std::ranges::reverse(a);
      return a;
    });
  }

  /// The value at `now`. `distance` is each sample's time from it, in the direction of the operator.
  [[nodiscard]] static double until_at(const list& p, const list& q, const list& distance, std::size_t now, double a,
                                       double b, double unseen, bool nearest, bool mean) {
    double best = -endless;
    double kept = endless;
    double sum = 0;
    int count = 0;
    for (std::size_t s = now; s < p.size(); kept = std::min(kept, p[s++])) {
      const bool stands_in = nearest && count == 0 && (distance[s] > b || s + 1 == p.size());
      if (!stands_in && (distance[s] < a || distance[s] > b)) continue;
      best = std::max(best, std::min(kept, q[s]));
      sum += best;
      ++count;
    }
    if (distance.back() < b) best = std::max(best, std::min(kept, unseen));
    return mean ? sum / count : best;
  }

  [[nodiscard]] example until(const example& first, const example& second, double a, double b, bool past) const {
    return each(first, second, [&](list p, list q, double unseen, bool averaged) {
      list times = times_;
      for (list* values : {&p, &q, &times}) {
        if (past) std::ranges::reverse(*values);
      }
      list out;
      for (std::size_t now = 0; now < p.size(); ++now) {
        list distance = times;
        for (double& time : distance) time = past ? times[now] - time : time - times[now];
        out.push_back(until_at(p, q, distance, now, a, b, past ? -endless : unseen, averaged, averaged && !past));
      }
      if (past) std::ranges::reverse(out);
      return out;
    });
  }

  std::mt19937 engine_;
  std::vector<double> times_;
};

}  // namespace rlverif::test::stl_definition
