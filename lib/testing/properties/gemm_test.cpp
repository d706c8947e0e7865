#include <doctest/doctest.h>

#include <algorithm>

#include "harness/cases/request.hpp"
#include "harness/compare/check.hpp"
#include "harness/compare/compare.hpp"
#include "runtime/session.hpp"

namespace tensorop {
namespace {

TEST_CASE("the default tolerance of a product catches one dropped term, however long the sum") {
  for (const std::string type : {"f16", "bf16", "f32", "f64"}) {
    for (const std::string depth : {"16", "4096", "120000"}) {
      INFO(type, " ", depth);
      // Among many sums, some are small enough for a term to show even in 16 bits.
      const OpenRequest request = open_request(
          {"mat_mul", {}, {"rand:" + type + ":16x" + depth, "rand:" + type + ":" + depth + "x16"}});
      std::vector<Tensor> inputs = load_inputs(request);
      const Tensor whole = reference_output(request.operation, inputs, 0);
      const Tolerance tolerance = tolerance_for(request.operation, 0, inputs);
      std::ranges::fill(inputs[1].view({inputs[1].elements() - 16, 16}).bytes(), std::byte{0});
      CHECK_FALSE(compare(reference_output(request.operation, inputs, 0), whole, tolerance).match());
    }
  }
}

TEST_CASE("a long f32 sum of equal terms passes on a device, and fails with one term dropped" *
          doctest::test_suite("drivers")) {
  Devices devices;
  for (const std::string depth : {"4096", "16384", "131072"}) {
    INFO(depth);
    const auto filled = [&](const std::string& shape, const std::string& value) {
      return R"({"dtype":"f32","shape":[)" + shape + R"(],"data":[)" + value + "]}";
    };
    const OpenRequest request =
        open_request({"mat_mul", {}, {filled("12," + depth, "0.1"), filled(depth + ",12", "1")}});
    std::vector<Tensor> inputs = load_inputs(request);
    const Tensor whole = reference_output(request.operation, inputs, 0);
    const Tolerance tolerance = tolerance_for(request.operation, 0, inputs);
    Session session(devices.find("auto"));
    CHECK(compare(session.apply(request.operation, values_of(inputs))[0].reader(), whole, tolerance).match());
    inputs[0].set_bits(0, 0);
    CHECK_FALSE(compare(reference_output(request.operation, inputs, 0), whole, tolerance).match());
  }
}

TEST_CASE("an outlier in each factor does not hide a dropped term") {
  const OpenRequest request = open_request({"mat_mul", {}, {"rand:f32:16x1024", "rand:f32:1024x16"}});
  std::vector<Tensor> inputs = load_inputs(request);
  inputs[0].set_bits(5, float_bits(DType::f32, 3000));
  inputs[1].set_bits(700, float_bits(DType::f32, 300));
  CHECK(tolerance_for(request.operation, 0, inputs).atol < 0.5);
}

}  // namespace
}  // namespace tensorop
