#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <rlverif/cluster/detail/booster.hpp>
#include <rlverif/risk/detail/balanced_flow.hpp>
#include <rlverif/risk/detail/course_table.hpp>
#include <rlverif/risk/detail/phase_chain.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// Estimates a chain over (band, phase) from some episodes, given the band of each row and the risk of each band.
///
/// Steps are counted phase by phase. Each cell is shrunk towards its band's behaviour in all phases, which also gives
/// a row to cells that no episode visited. Then `balanced_flow` makes the risks come out, from the last phase back.
class chain_builder {
 public:
  [[nodiscard]] static phase_chain build(const course_table& table, std::span<const course> courses,
                                         std::span<const std::uint8_t> band_of_row, std::vector<double> band_risks) {
    chain_builder builder{table, std::move(band_risks)};
    builder.choose_phases(courses);
    builder.count(courses, band_of_row);
    builder.pool();
    std::vector<double> risk(builder.chain_.size());
    for (std::size_t state = 0; state < risk.size(); ++state) risk[state] = builder.chain_.fails(state) ? 1 : 0;
    for (std::size_t phase = builder.chain_.phases(); phase-- > 0;) builder.add_rows(phase, risk);
    builder.match_failure_rate(courses, risk);
    return std::move(builder.chain_);
  }

 private:
  static constexpr double prior_episodes = 2;  // In each phase, shared among its bands.
  static constexpr double negligible = 1e-3;   // A smaller share of a band's steps is not lent to its cells.

  chain_builder(const course_table& table, std::vector<double> band_risks)
      : bands_{std::ssize(band_risks)}, band_risks_{std::move(band_risks)}, all_ends_(table.ends.size()) {
    chain_.bands = band_risks_.size();
    chain_.ends = table.ends;
  }

  /// A table's columns are the bands of the next phase, and then these two.
  [[nodiscard]] Eigen::Index end_column(bool failed) const noexcept { return bands_ + (failed ? 0 : 1); }

  /// A phase is one step at first, and then 1/512 of the time so far. The last holds the longest 1% of the episodes.
  void choose_phases(std::span<const course> courses) {
    std::vector<std::size_t> lengths(courses.size());
    std::ranges::transform(courses, lengths.begin(), &course::steps);
    std::ranges::sort(lengths);
    const std::size_t longest = lengths[lengths.size() - 1 - lengths.size() / 100];
    std::size_t step = 0;
    while (step < longest) chain_.first_steps.push_back(step = std::min(longest, step + 1 + step / 512));
    const std::span beyond{std::ranges::upper_bound(lengths, step), lengths.end()};
    double left = 0;
    for (const std::size_t length : beyond) left += static_cast<double>(length - step);
    chain_.last_length = beyond.empty() ? 1 : left / static_cast<double>(beyond.size());
    chain_.rows.resize(chain_.under_way());
  }

  void count(std::span<const course> courses, std::span<const std::uint8_t> band_of_row) {
    counts_.assign(chain_.phases(), Eigen::MatrixXd::Zero(bands_, bands_ + 2));
    ends_.assign(chain_.phases(), all_ends_);
    const double share = 1 / static_cast<double>(courses.size());
    for (const course& run : courses) {
      const auto band = [&](std::size_t phase) { return band_of_row[run.first + chain_.first_steps[phase]]; };
      const auto reaches = [&](std::size_t phase) {
        return phase < chain_.phases() && chain_.first_steps[phase] < run.steps;
      };
      chain_.initial.push_back({static_cast<state_id>(reaches(0) ? band(0) : chain_.under_way() + run.end), share});
      ++all_ends_[run.end];
      for (std::size_t phase = 0; reaches(phase); ++phase) {
        ++counts_[phase](band(phase), reaches(phase + 1) ? band(phase + 1) : end_column(run.failed));
        if (!reaches(phase + 1)) ++ends_[phase][run.end];
      }
    }
  }

  /// Each band's shares over all phases but the last. A band that was never seen stays.
  void pool() {
    pooled_ = Eigen::MatrixXd::Zero(bands_, bands_ + 2);
    for (std::size_t phase = 0; phase + 1 < chain_.phases(); ++phase) pooled_ += counts_[phase];
    ending_ = Eigen::MatrixXd::Zero(bands_, bands_ + 2);
    for (Eigen::Index band = 0; band < bands_; ++band) {
      ending_(band, end_column(true)) = band_risks_[static_cast<std::size_t>(band)];
      ending_(band, end_column(false)) = 1 - ending_(band, end_column(true));
      pooled_(band, band) += 1;
      const double total = pooled_.row(band).sum();
      for (Eigen::Index next = 0; next < pooled_.cols(); ++next) {
        const double share = pooled_(band, next) / total;
        pooled_(band, next) = share >= negligible || next >= bands_ ? share : 0;
      }
    }
  }

  /// The bands' risks, moved alike in log-odds until they expect as many failures as the phase's counts lead to.
  [[nodiscard]] std::vector<double> targets_for(const Eigen::MatrixXd& counts,
                                                const std::vector<double>& values) const {
    double failures = 0;
    for (std::size_t j = 0; j < values.size(); ++j)
      failures += values[j] * counts.col(static_cast<Eigen::Index>(j)).sum();
    const Eigen::VectorXd visits = counts.rowwise().sum();
    std::vector<double> targets(band_risks_.size());
    for (double low = -16, high = 16; high - low > 1e-6;) {
      const double odds = std::exp((low + high) / 2);
      double expected = 0;
      for (std::size_t band = 0; band < targets.size(); ++band) {
        targets[band] = scaled_odds(band_risks_[band], odds);
        expected += targets[band] * visits[static_cast<Eigen::Index>(band)];
      }
      (expected < failures ? low : high) = (low + high) / 2;
    }
    return targets;
  }

  [[nodiscard]] static double scaled_odds(double probability, double factor) noexcept {
    return probability * factor / (1 - probability + probability * factor);
  }

  void add_rows(std::size_t phase, std::vector<double>& risk) {
    const std::size_t bands = chain_.bands;
    const bool last = phase + 1 == chain_.phases();
    std::vector<double> values(bands + 2);
    for (std::size_t band = 0; !last && band < bands; ++band) values[band] = risk[(phase + 1) * bands + band];
    values[bands] = 1;
    const Eigen::MatrixXd counts =
        counts_[phase] + prior_episodes / static_cast<double>(bands) * (last ? ending_ : pooled_);
    const Eigen::MatrixXd flow = balanced_flow::of(counts, values, targets_for(counts, values));

    // Which label an end has is taken from the episodes of this phase, and a little from all.
    std::vector<double> weights = ends_[phase];
    std::array<double, 2> totals{};
    const auto failing = [&](std::size_t end) { return chain_.ends[end].end == outcome::failed; };
    for (std::size_t end = 0; end < weights.size(); ++end)
      totals[failing(end) ? 1 : 0] += weights[end] += negligible * all_ends_[end];
    for (std::size_t band = 0; band < bands; ++band) {
      std::vector<weighted_state>& row = chain_.rows[phase * bands + band];
      const auto add = [&](std::size_t state, Eigen::Index column, double part) {
        const double probability = part * flow(static_cast<Eigen::Index>(band), column);
        if (probability > 1e-9) row.push_back({static_cast<state_id>(state), probability});
      };
      for (std::size_t next = 0; next < bands; ++next)
        add((phase + 1) * bands + next, static_cast<Eigen::Index>(next), 1);
      for (std::size_t end = 0; end < weights.size(); ++end)
        add(chain_.under_way() + end, end_column(failing(end)), weights[end] / totals[failing(end) ? 1 : 0]);
      normalise(row);
      risk[phase * bands + band] = phase_chain::mean(row, risk);
    }
  }

  static void normalise(std::vector<weighted_state>& row) noexcept {
    double sum = 0;
    for (const weighted_state& next : row) sum += next.probability;
    for (weighted_state& next : row) next.probability /= sum;
  }

  /// Shrinkage moves P(fail) a little. Doob's transform multiplies the odds of every risk by one factor to bring it
  /// back to the observed rate, and leaves the times of the failures as they are.
  void match_failure_rate(std::span<const course> courses, const std::vector<double>& risk) {
    const auto failures = static_cast<double>(std::ranges::count(courses, true, &course::failed));
    const double factor = std::exp(logit(failures / static_cast<double>(courses.size())) -
                                   logit(phase_chain::mean(chain_.initial, risk)));
    const auto transform = [&](std::vector<weighted_state>& row) {
      for (auto& [state, probability] : row) probability *= 1 - risk[state] + risk[state] * factor;
      normalise(row);
    };
    transform(chain_.initial);
    std::ranges::for_each(chain_.rows, transform);
    chain_.check();
  }

  Eigen::Index bands_;
  std::vector<double> band_risks_;
  phase_chain chain_;
  std::vector<Eigen::MatrixXd> counts_;
  std::vector<std::vector<double>> ends_;  // For each phase, how many episodes end in each way.
  std::vector<double> all_ends_;
  Eigen::MatrixXd pooled_, ending_;
};

}  // namespace rlverif::detail
