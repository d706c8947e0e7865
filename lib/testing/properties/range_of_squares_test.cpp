#include <doctest/doctest.h>

#include <cmath>
#include <set>

#include "harness/compare/check.hpp"
#include "runtime/candidates.hpp"
#include "testing/properties/generator.hpp"
#include "testing/properties/settings.hpp"
#include "testing/support/drawn_call.hpp"

namespace tensorop {
namespace {

// Stretches of ordinary, huge, tiny and zero values, so that sums at every level meet.
Tensor at_all_scales(const Tensor& ordinary, Generator& generator) {
  const int top = ordinary.dtype() == DType::f64 ? 1018 : 122;
  Tensor tensor(ordinary.info());
  double scale = 1;
  for (std::int64_t i = 0, left = 0; i < tensor.elements(); ++i, --left) {
    if (left == 0) {
      left = generator.between(1, tensor.elements() / generator.pick({8, 30, 200}) + 1);
      scale = generator.one_in(8) ? 0
                                  : std::ldexp(1, generator.pick({0, top, top / 2, top / 2 - 4, -top / 4,
                                                                  -top / 2, 24 - top, 24 - top}));
    }
    tensor.set_bits(i, float_bits(tensor.dtype(), ordinary.value(i) * scale));
  }
  return tensor;
}

TEST_CASE("every kernel keeps squares in range" * doctest::test_suite("drivers")) {
  Devices devices({.use_cache = false});
  Generator generator(property_seed());
  for (const std::string& api : built_apis()) {
    Session session(devices.find(api));
    for (const char* words :
         {"layer_normalization rand:f32:300x24 rand:f32:24 epsilon=0",
          "layer_normalization rand:bf16:60x1031 rand:bf16:1031",
          "rms_normalization rand:f32:60x1031 rand:f32:1031 epsilon=0",
          "rms_normalization rand:f64:300x24 rand:f64:24",
          "group_normalization rand:f64:30x4x50 rand:f64:4 rand:f64:4 num_groups=2 epsilon=0",
          "lrn rand:f32:3x40x9x8 size=5 beta=0.6", "lrn rand:bf16:60x7x5 size=4 alpha=1 beta=0.5 bias=0",
          "lrn rand:f64:3x40x9x8 size=3", "l2_pool rand:f32:2x9x20x21 kernel_shape=3 strides=2 pads=1",
          "lp_pool rand:bf16:4x5x9x10x8 kernel_shape=2 dilations=1,1,2 layout=nhwc"}) {
      DrawnCall call(words);
      if (call.operation.inputs[0].dtype == DType::f64 && !session.device().features.float64) continue;
      call.inputs[0] = at_all_scales(call.inputs[0].reader().read_all(), generator);
      Check check(call.operation, call.inputs);
      std::set<std::string> kernels;
      for (const std::string& candidate : tuning_candidates(session.device(), call.operation)) {
        if (!kernels.insert(candidate.substr(0, candidate.find(' '))).second) continue;
        INFO(api, ": ", std::string(words), ", ", candidate);
        Executable executable =
            session.prepare(call.operation, call.inputs, {.candidate = candidate, .forced = true});
        executable.run();
        CHECK(check.fault_in(executable.outputs()) == "");
      }
      const bool has_one_kernel = std::string_view(words).starts_with("lrn");
      CHECK(kernels.size() >= (has_one_kernel ? 1 : 2));
    }
  }
}

}  // namespace
}  // namespace tensorop
