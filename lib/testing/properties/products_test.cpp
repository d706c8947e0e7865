#include <doctest/doctest.h>

#include <algorithm>

#include "harness/cases/request.hpp"
#include "harness/compare/compare.hpp"
#include "harness/compare/verify.hpp"
#include "runtime/job.hpp"

namespace tensorop {
namespace {

#ifdef TENSOROP_OPENCL
TEST_CASE("a driver that cannot build the matrix-unit kernel gets the portable one" *
          doctest::test_suite("drivers")) {
  Devices devices;
  Target target = devices.find("cl");
  const bool has_units = target.info.limits.tensor_core_bytes > 0;
  target.info.limits.tensor_core_bytes = 47 << 10;
  const OpenRequest request = open_request({"mat_mul", {}, {"rand:f16:40x72", "rand:f16:72x24"}});
  const std::vector<Tensor> inputs = load_inputs(request);
  REQUIRE(planned_kernels(target.info, request.operation, inputs).back() == "gemm_mma");

  Job job(target, request.operation, inputs, {.guard_outputs = true});
  job.run();
  CHECK(job.kernels().back() == (has_units ? "gemm_mma" : "gemm_tiled"));
  CHECK(compare(job.download(0), reference_output(request.operation, inputs, 0),
                tolerance_for(request.operation, 0, inputs))
            .match());
}
#endif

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
    Job job(devices.find("auto"), request.operation, inputs);
    job.run();
    CHECK(compare(job.download(0), whole, tolerance).match());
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
