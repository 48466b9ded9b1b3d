// What the verifier relies on and `rlverif eval` cannot show. The operators are tested in cli/test_eval.py.
#include <cmath>
#include <filesystem>
#include <random>
#include <rlverif/io/detail/file_bytes.hpp>
#include <rlverif/io/onnx/constants.hpp>
#include <rlverif/io/onnx/tensor.hpp>
#include <rlverif/io/read_onnx.hpp>
#include <rlverif/nn/evaluate.hpp>
#include <string>
#include <vector>

#include "../support/catch.hpp"

namespace {

std::filesystem::path onnx_fixture(const std::string& name) {
  return std::filesystem::path{RLVERIF_TEST_FILES} / (name + ".onnx");
}

}  // namespace

TEST_CASE("a product, its bias and its activation are one exact layer", "[io]") {
  const network net = read_onnx(onnx_fixture(GENERATE("plain", "old_style_initializers", "external_data")));

  REQUIRE(net.layers().size() == 2);
  CHECK(std::holds_alternative<relu>(net.layers()[0].function));
  CHECK(net.layers()[0].roundings + net.layers()[1].roundings == 0);
  CHECK(net.scalar == precision::float32);
  CHECK(net.ties == tie_rule::any);
  CHECK(!net.ends_in_argmax);
}

TEST_CASE("constants that cancel stay in layers of their own", "[io]") {
  const network net = read_onnx(onnx_fixture("cancel_in_float32"));

  REQUIRE(net.layers().size() == 3);
  CHECK(net.layers()[0].bias[0] == 0x1p24);
  CHECK(net.layers()[1].bias[0] == -0x1p24);
}

TEST_CASE("a batch normalisation keeps its mean apart from its bias, and counts roundings", "[io]") {
  const network net = read_onnx(onnx_fixture("batch_norm"));

  REQUIRE(net.layers().size() == 4);
  CHECK(net.layers()[1].roundings >= 2);
  CHECK(detail::matrix_of(net.layers()[2]).weights.isIdentity(0));
  CHECK(net.layers()[2].roundings == 0);
}

TEST_CASE("float64 weights keep every bit", "[io]") {
  const network net = read_onnx(onnx_fixture("float64_weights"));

  CHECK(net.scalar == precision::float64);
  CHECK(evaluate(net, Eigen::MatrixXd::Ones(1, 1))(0) == 1);
}

TEST_CASE("branches that matter only for their shape add no layer", "[io]") {
  CHECK(read_onnx(onnx_fixture("pendulum_sac_actor")).layers().size() == 3);
}

TEST_CASE("a final ArgMax sets the tie rule, and other outputs can be chosen", "[io]") {
  const network policy = read_onnx(onnx_fixture("lunarlander_ppo_full_batch"));
  const network value = read_onnx(onnx_fixture("lunarlander_ppo_full_batch"), {.output = "1"});

  CHECK(policy.ends_in_argmax);
  CHECK(policy.ties == tie_rule::first);
  CHECK(policy.output_size() == 4);
  CHECK(!value.ends_in_argmax);
  CHECK(value.output_size() == 1);
}

TEST_CASE("several choices are counted, and integer inputs listed", "[io]") {
  const network unity = read_onnx(onnx_fixture("several_argmax"));
  const network mixed = read_onnx(onnx_fixture("discrete_observation"));

  CHECK(unity.choices == std::vector<std::size_t>{3, 2});
  CHECK(unity.whole_inputs.empty());
  CHECK(mixed.whole_inputs == std::vector<std::size_t>{0});
  CHECK(mixed.choices.empty());
  CHECK(evaluate(mixed, Eigen::MatrixXd::Constant(1, 1, 2.4)) == evaluate(mixed, Eigen::MatrixXd::Constant(1, 1, 2)));
}

TEST_CASE("a model that is cut short anywhere is refused", "[io]") {
  const std::string bytes = detail::file_bytes(onnx_fixture("plain"), 1000);
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    CAPTURE(size);
    CHECK_THROWS_WITH(detail::onnx::parse(bytes.substr(0, size), "cut.onnx", {}), says("cut.onnx: the file is trunc"));
  }
  CHECK_THROWS_WITH(detail::file_bytes(onnx_fixture("plain"), bytes.size() - 1), says("larger than the limit"));
}

TEST_CASE("the roundings of a folded constant bound the error of a float32 execution", "[io]") {
  namespace fold = detail::onnx::fold;
  using detail::onnx::counted;
  struct both {
    counted ours;
    float executed = 0;
  };
  std::mt19937_64 random{1};
  const auto draw = [&] {
    const float x = 1 + static_cast<float>(random() % 1000) / 4096;  // Close together, so that differences cancel.
    return both{{x, 0}, x};
  };
  const auto stored = [](counted ours, float executed) {
    return both{{ours.value, detail::onnx::stored_roundings(ours, detail::onnx::element::float32)}, executed};
  };
  std::size_t bounded = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    both x = draw();
    for (int depth = 0; depth < 5 && std::isfinite(x.ours.roundings); ++depth) {
      const both y = draw();
      switch (random() % 6) {
        case 0: x = stored(fold::subtract(x.ours, y.ours), x.executed - y.executed); break;
        case 1: x = stored(fold::multiply(x.ours, y.ours), x.executed * y.executed); break;
        case 2: x = stored(fold::divide(y.ours, x.ours), y.executed / x.executed); break;
        case 3: x = stored(fold::root(x.ours, {}), std::sqrt(x.executed)); break;
        case 4: x = stored(fold::exp(x.ours, {}), std::exp(x.executed)); break;
        default: x = stored(fold::log(x.ours, {}), std::log(x.executed));
      }
    }
    if (!std::isfinite(x.ours.roundings)) continue;
    ++bounded;
    const auto count = static_cast<std::size_t>(std::ceil(x.ours.roundings));
    REQUIRE(std::abs(x.executed - x.ours.value) <= detail::accumulated_error<float>(count) * std::abs(x.ours.value));
  }
  CHECK(bounded > 1000);
}
