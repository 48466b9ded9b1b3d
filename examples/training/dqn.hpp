#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/env/environment.hpp>
#include <vector>

#include "perceptron.hpp"

namespace rlverif::training {

struct dqn_options {
  std::size_t steps = 400'000;  ///< Of the whole run. Exploration and the learning rate fall over it.
  float discount = 0.98F;
  float learning_rate = 1e-3F;
  std::size_t steps_per_update = 4;
  std::size_t steps_per_target = 1000;  ///< Between copies of the network that gives the targets.
  std::size_t memory = 100'000;         ///< Transitions kept for replay.
  Eigen::Index batch = 64;
};

/// Double DQN (van Hasselt, Guez and Silver, 2016) with the Huber loss, on one of the tasks of tasks.hpp.
template <class Task>
class dqn {
 public:
  using state_type = state_of<decltype(Task::world)>;

  dqn(const Task& task, const dqn_options& options, random_stream random)
      : task_{task},
        options_{options},
        random_{random},
        online_{Task::inputs, Task::actions, random.split(0)},
        target_{online_},
        state_{task.world.reset(random_)} {
    for (perceptron::pass* values : {&now_, &next_}) values->front().resize(Task::inputs, options.batch);
  }

  /// Acts and learns until this many steps have been taken in all.
  void train_until(std::size_t steps) {
    for (; steps_ < steps; ++steps_) {
      const double progress = static_cast<double>(steps_) / static_cast<double>(options_.steps);
      explore(std::max(0.05, 1 - 5 * progress));
      if (steps_ % options_.steps_per_target == 0) target_ = online_;
      if (steps_ % options_.steps_per_update == 0 && memory_.size() >= static_cast<std::size_t>(options_.batch))
        learn(options_.learning_rate * static_cast<float>(1 - 0.95 * progress));
    }
  }

  [[nodiscard]] int greedy_action(const state_type& state) { return best_action(centred(state)); }

  /// The network on observations in [0, 1]: their centring is folded into the first layer.
  [[nodiscard]] perceptron::layer_list policy() const {
    perceptron::layer_list layers = online_.layers();
    layers[0].bias -= spread / 2 * layers[0].weights.rowwise().sum();
    layers[0].weights *= spread;
    return layers;
  }

 private:
  using input = vec<Task::inputs, float>;
  static constexpr float spread =
      4;  ///< The learner sees [0, 1] as [-2, 2], where a uniform input has variance near 1.

  struct transition {
    input from, to;
    int action = 0;
    float reward = 0;
    bool last = false;  ///< Terminated; an episode that only ran out of steps still has a future.
  };

  [[nodiscard]] input centred(const state_type& state) const {
    return spread * (task_.observe(state).template cast<float>().array() - 0.5F);
  }

  int best_action(const input& seen) {
    single_.front() = seen;
    int best = 0;
    online_.forward(single_).col(0).maxCoeff(&best);
    return best;
  }

  void explore(double chance) {
    const int action = random_.uniform() < chance ? static_cast<int>(random_.below(Task::actions)) : best_action(seen_);
    const state_type next = task_.world.step(state_, action, random_);
    const transition made{seen_, centred(next), action, static_cast<float>(task_.reward(state_, next)),
                          task_.world.terminated(next)};
    if (memory_.size() < options_.memory) memory_.emplace_back();
    memory_[steps_ % options_.memory] = made;
    state_ = next;
    seen_ = made.to;
    if (!made.last && ++age_ < task_.world.max_steps) return;
    state_ = task_.world.reset(random_);
    seen_ = centred(state_);
    age_ = 0;
  }

  void learn(float learning_rate) {
    drawn_.clear();
    for (Eigen::Index i = 0; i < options_.batch; ++i) {
      drawn_.push_back(&memory_[random_.below(memory_.size())]);
      now_.front().col(i) = drawn_.back()->from;
      next_.front().col(i) = drawn_.back()->to;
    }
    future_ = target_.forward(next_);
    const Eigen::MatrixXf& choices = online_.forward(next_);
    const Eigen::MatrixXf& scores = online_.forward(now_);
    errors_.back().setZero(Task::actions, options_.batch);
    for (Eigen::Index i = 0; const transition* past : drawn_) {
      Eigen::Index best = 0;
      choices.col(i).maxCoeff(&best);
      const float wanted = past->reward + (past->last ? 0 : options_.discount * future_(best, i));
      errors_.back()(past->action, i) = std::clamp(scores(past->action, i) - wanted, -1.0F, 1.0F);
      ++i;
    }
    online_.descend(now_, errors_, learning_rate);
  }

  Task task_;
  dqn_options options_;
  random_stream random_;
  perceptron online_, target_;
  state_type state_;
  input seen_ = centred(state_);
  std::size_t steps_ = 0;
  std::size_t age_ = 0;  ///< Of the present episode.
  std::vector<transition> memory_;

  std::vector<const transition*> drawn_;
  perceptron::pass single_, now_, next_, errors_;
  Eigen::MatrixXf future_;
};

}  // namespace rlverif::training
