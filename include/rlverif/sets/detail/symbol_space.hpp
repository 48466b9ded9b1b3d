#pragma once

#include <cstddef>
#include <optional>
#include <rlverif/sets/detail/path_condition.hpp>
#include <stdexcept>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// A computation on sets cannot go on. Whoever started it then knows nothing, and must not claim a proof.
struct lost_bounds : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The symbols that the affine forms of one computation share, and the branches that it has taken.
class symbol_space {
 public:
  std::size_t count = 0;
  bool names_errors = true;  ///< Whether the error of an operation gets a symbol, so that it can cancel later.
  /// Whether a network stands for its execution, as a controller does, or for the real function, as a certificate does.
  bool executes_networks = true;

  /// The first so many symbols have symbols for their products, which follow them. For each j these are e_i e_j for
  /// every i < j, and then 2 e_j^2 - 1. All lie in [-1, 1], so it is sound to forget what they stand for.
  std::size_t paired = 0;
  static constexpr std::size_t most_paired = 8;
  [[nodiscard]] static constexpr std::size_t with_pairs(std::size_t symbols) noexcept {
    return symbols + symbols * (symbols + 1) / 2;
  }

  path_condition path;
  /// If it has entries, networks add to each how much of their errors is due to that symbol. It guides splitting.
  std::vector<double> blame;
  std::vector<double> scratch;  ///< For passes through networks, so that each need not allocate its own.

  [[nodiscard]] bool may_fork() const noexcept { return exploring_; }

  /// Runs `body` once for each way in which its calls of `choose` can turn out. It must depend on nothing else.
  template <class Body>
  void for_each_path(const Body& body) {
    const std::size_t before = count;
    trail_.clear();
    exploring_ = true;
    try {
      for (std::size_t paths = 0; paths == 0 || !trail_.empty(); ++paths) {
        if (paths == most_paths) throw lost_bounds{"one step has too many ways through its branches"};
        count = before;
        position_ = 0;
        body();
        path.clear();
        while (!trail_.empty() && ++trail_.back().taken == trail_.back().options) trail_.pop_back();
      }
    } catch (...) {
      path.clear();
      exploring_ = false;
      throw;
    }
    exploring_ = false;
  }

  /// What `body` gives, or nothing if it would have to fork or loses its bounds.
  template <class Body>
  [[nodiscard]] auto without_forks(const Body& body) {
    const bool before = std::exchange(exploring_, false);
    std::optional<decltype(body())> found;
    try {
      found = body();
    } catch (const lost_bounds&) {
      found.reset();
    }
    exploring_ = before;
    return found;
  }

  /// A number below `options`.
  [[nodiscard]] std::size_t choose(std::size_t options) {
    if (options == 1) return 0;
    if (!exploring_ || position_ == most_forks) throw lost_bounds{"a branch cannot be followed"};
    if (position_ == trail_.size()) trail_.push_back({0, options});
    return trail_[position_++].taken;
  }

 private:
  static constexpr std::size_t most_paths = 1024;
  static constexpr std::size_t most_forks = 256;

  struct fork {
    std::size_t taken;
    std::size_t options;
  };

  std::vector<fork> trail_;
  std::size_t position_ = 0;
  bool exploring_ = false;
};

}  // namespace rlverif::detail
