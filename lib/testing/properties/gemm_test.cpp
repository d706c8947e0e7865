#include <doctest/doctest.h>

#include "harness/cases/request.hpp"
#include "harness/compare/check.hpp"
#include "harness/compare/compare.hpp"
#include "runtime/session.hpp"

namespace tensorop {
namespace {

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
    Session session(devices.find("auto"));
    const Tensor result = session.apply(request.operation, values_of(inputs))[0].reader().read_all();
    CHECK(Check(request.operation, values_of(inputs)).against_reference(0, result).match());
    inputs[0].set_bits(0, 0);
    Check without_it(request.operation, values_of(inputs));
    CHECK_FALSE(without_it.against_reference(0, result).match());
    CHECK_FALSE(without_it.against_golden(0, without_it.answer(0), result).match());
  }
}

#ifdef TENSOROP_OPENCL
TEST_CASE("a processor keeps a sum of a million equal terms within its tolerance" *
          doctest::test_suite("drivers")) {
  const OpenRequest request = open_request({"mat_mul",
                                            {},
                                            {R"({"dtype":"f32","shape":[9,1000001],"data":[0.1]})",
                                             R"({"dtype":"f32","shape":[1000001,9],"data":[1]})"}});
  const std::vector<Tensor> inputs = load_inputs(request);
  Devices devices;
  Session session(devices.find("pocl"));
  const Tensor result = session.apply(request.operation, values_of(inputs))[0].reader().read_all();
  CHECK(Check(request.operation, values_of(inputs)).against_reference(0, result).match());
}
#endif

TEST_CASE("a convolution of an empty input gives its bias" * doctest::test_suite("drivers")) {
  Devices devices;
  for (const Target& target : devices.find_all(std::vector<std::string>{"all"})) {
    for (const char* call :
         {"conv rand:f16:1x0x5x5 rand:f16:4x0x3x3 rand:f16:4",
          "conv rand:f32:1x2x0x5 rand:f32:2x1x3x3 rand:f32:2 group=2 pads=2",
          "conv_transpose rand:f32:1x5x5x0 rand:f32:0x4x3x3 rand:f32:4 strides=2 layout=nhwc"}) {
      INFO(target.info.id, " ", call);
      const OpenRequest request = open_request(request_from_words(call, 1));
      const std::vector<Tensor> inputs = load_inputs(request);
      Session session(target);
      const Tensor result = session.apply(request.operation, values_of(inputs))[0].reader().read_all();
      CHECK(Check(request.operation, values_of(inputs)).against_reference(0, result).match());
      CHECK(result.value(0) == inputs[2].value(0));
    }
  }
}

}  // namespace
}  // namespace tensorop
