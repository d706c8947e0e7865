#include <doctest/doctest.h>

#include "harness/cases/request.hpp"
#include "harness/compare/check.hpp"
#include "harness/compare/compare.hpp"
#include "runtime/session.hpp"
#include "testing/support/drawn_call.hpp"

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

TEST_CASE("a convolution along four axes agrees with the reference" * doctest::test_suite("drivers")) {
  Devices devices;
  Sessions sessions;
  for (const char* words : {"conv rand:f32:2x4x7x4x3x5 rand:f32:6x2x2x2x3x2 rand:f32:6 group=2 "
                            "pads=2,0,1,0,1,1,0,0 strides=2,1,1,2 dilations=3,1,1,1",
                            "conv rand:f32:2x6x4x3x5x4 rand:f32:6x2x3x2x3x2 group=2 strides=2,1,1,1 "
                            "auto_pad=SAME_LOWER layout=nhwc",
                            "conv rand:f32:1x2x3x3x3x3 rand:f32:2x1x1x2x2x2 group=2",
                            "conv rand:f32:1x2x0x3x3x3 rand:f32:2x2x2x2x2x2 rand:f32:2 pads=1"}) {
    const DrawnCall call(words);
    for (const std::string& api : built_apis()) {
      INFO(api, ": ", std::string(words));
      Executable executable =
          sessions.on(devices.find(api)).prepare(call.operation, call.inputs, {.timed = false});
      executable.run();
      CHECK(Check(call.operation, call.inputs).fault_in(executable.outputs()) == "");
    }
  }
}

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
