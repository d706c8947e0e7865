// llvmpipe allows far more than a phone's GPU may.

#include "testing/properties/least_gles.hpp"

#include <doctest/doctest.h>

#include "harness/compare/check.hpp"
#include "harness/selftest/runner.hpp"
#include "runtime/session.hpp"
#include "testing/kernel_checks/variants.hpp"

namespace tensorop {
namespace {

// Why a variant fails within the least limits; empty if it does not.
[[maybe_unused]] std::string fault_in(const Variant& variant, Device& least) try {
  Session session({variant.device, &least});
  Executable executable = session.prepare(
      variant.operation, values_of(variant.inputs),
      {.candidate = variant.candidate, .forced = !variant.candidate.empty(), .guard_outputs = true});
  executable.run();
  return Check(variant.operation, values_of(variant.inputs)).fault_in(executable.outputs());
} catch (const Error& error) {
  return error.what();
}

#ifdef TENSOROP_GLES
TEST_CASE("every shader variant for a GPU runs within the least limits" * doctest::test_suite("least-gles")) {
  Devices devices;
  const std::unique_ptr<Device> least = with_least_gles_limits(*devices.find("gles").device);
  for (const Variant& variant : setting_variants(std::vector{model_least_gles()})) {
    INFO(variant.name, " [", variant.candidate, "]");
    CHECK(fault_in(variant, *least) == "");
  }
}

TEST_CASE("plans for a larger device fail within the least limits" * doctest::test_suite("least-gles")) {
  Devices devices;
  const std::unique_ptr<Device> least = with_least_gles_limits(*devices.find("gles").device);
  const auto check_fails = [&](const Features& features, const SelfTestCase& test,
                               const std::string& reason) {
    const OpenRequest request = test.open(0);
    Variant variant{
        test.name(), {.api = Api::gles, .features = features}, request.operation, load_inputs(request)};
    std::string faults;
    for (const std::string& candidate : candidates_with_kernel(test, variant.device, variant.operation)) {
      variant.candidate = candidate;
      faults += fault_in(variant, *least);
    }
    CHECK_MESSAGE(faults.find(reason) != std::string::npos, faults);
  };
  check_fails({.max_group_size = 256}, {"map", "abs rand:i16:9"}, "256 invocations");
  check_fails({.local_memory_bytes = 32768}, {"window_tile", "max_pool rand:f32:1x1x99x99 kernel_shape=9"},
              "shared memory");

  const Launch launch = selftest_variants(model_least_gles()).front().plan().launches.front();
  const std::unique_ptr<Buffer> buffer = least->allocate(vector_bytes);
  CHECK_THROWS_WITH(
      least->program(launch.kernel).launch(std::vector(5, buffer.get()), launch.arguments, {0, 1}),
      "5 storage blocks are more than OpenGL ES 3.1 promises");
}
#endif

}  // namespace
}  // namespace tensorop
