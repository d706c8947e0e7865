// Transposed convolutions by sub-pixel phases, which small draws do not reach by default.

#include <doctest/doctest.h>

#include <set>

#include "harness/cases/request.hpp"
#include "harness/compare/check.hpp"
#include "runtime/session.hpp"

namespace tensorop {
namespace {

[[maybe_unused]] void check_phases(const Target& target) {
  Session session(target);
  for (const std::string call : {
           "conv_transpose rand:f32:2x6x5x7 rand:f32:6x5x2x2 strides=2",
           "conv_transpose rand:f32:2x5x7x6 rand:f32:6x5x4x3 rand:f32:10 strides=2 pads=1,2,3,0 group=2 "
           "layout=nhwc",
           "conv_transpose rand:f32:1x3x6x4 rand:f32:3x2x5x2 strides=3,1 dilations=1,2 pads=4,0,0,1 "
           "output_padding=2,0",
           "conv_transpose rand:f32:1x3x3x3x2 rand:f32:3x2x2x4x2 rand:f32:2 strides=2 output_shape=7,8,3",
       }) {
    const OpenRequest request = open_request(request_from_words(call, 1));
    std::vector<Tensor> inputs = load_inputs(request);
    // It must reach only the outputs that it has a part in.
    inputs[0].set_bits(7, float_bits(DType::f32, HUGE_VAL));
    std::set<std::string> kernels;
    for (const std::string& candidate : tuning_candidates(target.info, request.operation)) {
      if (candidate.find("phases=1") == std::string::npos ||
          !kernels.insert(candidate.substr(0, candidate.find(' '))).second)
        continue;
      Executable executable =
          session.prepare(request.operation, values_of(inputs),
                          {.candidate = candidate, .forced = true, .guard_outputs = true});
      executable.run();
      CHECK_MESSAGE(Check(request.operation, values_of(inputs)).fault_in(executable.outputs()) == "", call,
                    "\n", candidate);
    }
    CHECK(!kernels.empty());
  }
}

#ifdef TENSOROP_OPENCL
TEST_CASE("sub-pixel phases agree with the reference on cl" * doctest::test_suite("properties")) {
  Devices devices({.use_cache = false});
  check_phases(devices.find("cl"));
}
#endif

#ifdef TENSOROP_GLES
TEST_CASE("sub-pixel phases agree with the reference on gles" * doctest::test_suite("properties")) {
  Devices devices;
  check_phases(devices.find("gles"));
}
#endif

}  // namespace
}  // namespace tensorop
