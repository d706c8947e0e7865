#include <doctest/doctest.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "families/copy/problem.hpp"
#include "families/window/problem.hpp"
#include "ops/foreign_names.hpp"
#include "ops/registry.hpp"
#include "ops/window_geometry.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

using Values = std::vector<double>;

Operation make(std::string_view op, std::string_view params, const std::vector<TensorInfo>& inputs,
               int outputs = 0) {
  return configure(find_operator(op), Json::parse(params), inputs, outputs);
}

TensorInfo f32(Shape shape) {
  return {DType::f32, std::move(shape)};
}

Shape shape_of(std::string_view op, std::string_view params, const Shape& input) {
  return make(op, params, {f32(input)}).outputs[0].shape;
}

/// Checks that the call is refused as bad input, with a message that has `words` in it.
void check_refused(std::string_view op, std::string_view params, const std::vector<TensorInfo>& inputs,
                   std::string_view words, int outputs = 0) {
  INFO(std::string(op), " ", std::string(params));
  try {
    make(op, params, inputs, outputs);
    FAIL_CHECK("accepted");
  } catch (const Error& error) {
    const std::string message = error.what();
    CHECK(error.code() == ExitCode::bad_input);
    CHECK_MESSAGE(message.find(words) != std::string::npos, message);
  }
}

Tensor tensor(TensorInfo info, const Values& values) {
  Tensor result(std::move(info));
  for (std::int64_t i = 0; i < result.elements(); ++i) {
    const double value = values.at(i);
    result.set_bits(i, is_float(result.dtype()) ? float_bits(result.dtype(), value)
                                                : static_cast<Bits>(std::llround(value)));
  }
  return result;
}

Values answer(std::string_view op, std::string_view params, const std::vector<Tensor>& inputs,
              int outputs = 1, int output = 0) {
  const Operation operation = make(op, params, infos_of(inputs), outputs);
  for (const Precondition& precondition : operation.preconditions) {
    const Tensor& input = inputs[precondition.input];
    for (std::int64_t i = 0; i < input.elements(); ++i) {
      if (!precondition.valid.includes(input.dtype(), input.bits(i)))
        throw precondition.refusal(i, input.bits(i));
    }
  }
  const std::vector<Tensor> prepared =
      operation.reference_inputs ? operation.reference_inputs(inputs) : inputs;
  const Tensor result =
      operation.reference(prepared, output, {0, operation.outputs[output].elements()}).values;
  Values values;
  for (std::int64_t i = 0; i < result.elements(); ++i) values.push_back(result.value(i));
  return values;
}

Bits pad_fill(std::string_view value, DType type) {
  const Operation operation =
      make("pad", fmt::format(R"({{"pads":1,"constant_value":{}}})", value), {{type, {1}}});
  return operation.lower().steps[0].problem.as<CopyProblem>()->fill;
}

TEST_CASE("PyTorch's and NumPy's names lead to the operator") {
  for (const auto& [ours, theirs] : foreign_names()) {
    CHECK(find_operator(ours).name == ours);
    for (const std::string& name : theirs) check_refused(name, "{}", {}, "did you mean '" + ours + "'");
  }
  check_refused("conv2d", "{}", {}, "did you mean 'conv'");
  check_refused("nn.AvgPool2d", "{}", {}, "did you mean 'average_pool'");
  check_refused("torch.topk", "{}", {}, "did you mean 'top_k'");
  check_refused("F.interpolat", "{}", {}, "did you mean 'resize'");
}

TEST_CASE("names match whatever their case, and a misspelt one gets a suggestion") {
  CHECK(find_operator("MaxPool").name == "max_pool");
  CHECK(
      make("max_pool", R"({"kernel_shape":[2],"auto_pad":"sameupper"})", {f32({4})}).params->at("auto_pad") ==
      "SAME_UPPER");
  check_refused("max_pol", "{}", {}, "did you mean 'max_pool'");
  check_refused("max_pool", R"({"kernel":[2]})", {f32({4})}, "did you mean 'kernel_shape'");
  check_refused("pad", R"({"pads":1,"mode":"reflec"})", {f32({4})}, "did you mean 'reflect'");
}

TEST_CASE("the schema types key=value") {
  const auto typed = [](std::string_view op, std::string_view key, std::string_view text) {
    return parse_param(find_operator(op), key, text).dump();
  };
  CHECK(typed("max_pool", "strides", "2") == "2");
  for (const char* list : {"2,3", "[2, 3]", "(2, 3)", " 2 , +3, "})
    CHECK(typed("max_pool", "strides", list) == "[2,3]");
  CHECK(typed("pad", "pads", "[]") == "[]");
  CHECK(typed("pad", "pads", "@a,b.npy") == R"("@a,b.npy")");
  CHECK(typed("pad", "constant_value", "-.5") == "-0.5");
  CHECK(typed("pad", "constant_value", "-0") == "-0.0");
  CHECK(typed("pad", "constant_value", "nan") == R"("nan")");
  CHECK(typed("strided_slice", "index", "1,2") == R"("1,2")");
}

TEST_CASE("filled-in parameters are one spelling of the call, and are valid again") {
  const std::vector input{f32({1, 2, 8, 8})};
  CHECK(*make("max_pool", R"({"kernel_shape":3,"ceil_mode":false})", input).params ==
        *make("max_pool", R"({"pads":[0,0,0,0],"kernel_shape":[3.0,3]})", input).params);
  for (const auto& [op, params] : {std::pair{"average_pool", R"({"kernel_shape":3,"auto_pad":"SAME_LOWER"})"},
                                   {"strided_slice", R"({"index":"0"})"},
                                   {"copy", "{}"},
                                   {"pad", R"({"pads":1})"},
                                   {"slice", R"({"starts":0,"ends":1})"}}) {
    const Operation first = make(op, params, input);
    CHECK(*make(op, first.params->dump(), input).params == *first.params);
  }
}

TEST_CASE("values of the wrong kind, and wrong counts of tensors, are refused") {
  const std::vector input{f32({1, 1, 4, 4})};
  check_refused("max_pool", "{}", input, "'kernel_shape' is missing");
  check_refused("max_pool", "[1]", input, "wanted a JSON object");
  check_refused("max_pool", R"({"kernel_shape":[2.5,2]})", input, "'kernel_shape' is [2.5,2]");
  check_refused("max_pool", R"({"kernel_shape":18446744073709551615})", input, "64-bit integers");
  check_refused("max_pool", R"({"kernel_shape":2,"ceil_mode":2})", input, "0, 1, true or false");
  check_refused("max_pool", R"({"kernel_shape":2,"pads":[1,1]})", input, "wanted 4 entries");
  check_refused("max_pool", R"({"kernel_shape":2})", input, "1 or 2 outputs", 3);
  check_refused("l2_pool", R"({"kernel_shape":2})", {{DType::u8, {1, 1, 4, 4}}}, "is u8");
  check_refused("absdiff", "{}", input, "takes 2 inputs");
  check_refused("absdiff", "{}", {f32({2}), {DType::u8, {2}}}, "cast");
  check_refused("absdiff", "{}", {f32({2, 3}), f32({2})}, "do not broadcast");
}

TEST_CASE("absurd numbers are refused or clamped, and never overflow") {
  const std::vector input{f32({1, 1, 4, 4})};
  check_refused("max_pool", R"({"kernel_shape":9223372036854775807})", input, "kernel_shape");
  check_refused("max_pool", R"({"kernel_shape":1000000000000,"dilations":1000000000000})", input,
                "dilations");
  check_refused("max_pool", R"({"kernel_shape":1000000000000,"pads":999999999999})", input,
                "beyond the limit");
  check_refused("pad", R"({"pads":1000000000000})", input, "beyond the limit");
  check_refused("copy", R"({"offset":9223372036854775807})", {f32({1}), f32({2})}, "overruns");
  check_refused("absdiff", "{}", {f32({1LL << 40, 1}), f32({1LL << 40})}, "beyond the limit");
  CHECK(
      shape_of(
          "slice",
          R"({"starts":[9223372036854775807],"ends":[-9223372036854775808],"steps":[-9223372036854775808]})",
          {5, 3}) == Shape{1, 3});
  CHECK(shape_of("strided_slice", R"({"index":":99999999999999999999999"})", {5}) == Shape{5});
}

TEST_CASE("a pad's constant is exact, or refused") {
  CHECK(pad_fill("18446744073709551615", DType::u64) == UINT64_MAX);
  CHECK(pad_fill("9007199254740993", DType::i64) == 9007199254740993);
  CHECK(pad_fill("-128", DType::i8) == 0x80);
  CHECK(pad_fill("true", DType::boolean) == 1);
  CHECK(pad_fill(R"("-inf")", DType::f16) == 0xfc00);
  CHECK(pad_fill("-0.0", DType::f32) == 0x80000000);
  for (const char* value : {"256", "-1", "1.5", R"("nan")"})
    CHECK_THROWS_AS(pad_fill(value, DType::u8), Error);
  CHECK_THROWS_AS(pad_fill("9223372036854775808", DType::i64), Error);
  CHECK_THROWS_AS(pad_fill("70000", DType::f16), Error);
}

TEST_CASE("pools place their windows by ONNX's rules") {
  CHECK(shape_of("max_pool", R"({"kernel_shape":2})", {1, 1, 4, 5, 6}) == Shape{1, 1, 3, 4, 5});
  CHECK(shape_of("max_pool", R"({"kernel_shape":[2],"layout":"nhwc"})", {5, 3}) == Shape{4, 3});
  CHECK(shape_of("max_pool", R"({"kernel_shape":[2],"strides":2,"pads":1,"ceil_mode":1})", {5}) == Shape{3});
  CHECK(shape_of("max_pool", R"({"kernel_shape":[3],"strides":2,"ceil_mode":1})", {2}) == Shape{1});
  CHECK(shape_of("max_pool", R"({"kernel_shape":[2],"strides":2,"ceil_mode":1,"auto_pad":"VALID"})", {5}) ==
        Shape{2});
  CHECK(shape_of("max_pool", R"({"kernel_shape":[2]})", {0, 4}) == Shape{0, 3});
  check_refused("max_pool", R"({"kernel_shape":2})", {f32({3, 4, 4})}, "wanted a list");
  check_refused("max_pool", R"({"kernel_shape":[5]})", {f32({4})}, "at most the padded extent, 4");
  check_refused("max_pool", R"({"kernel_shape":[2],"pads":1,"auto_pad":"VALID"})", {f32({4})},
                "only one of them");
  check_refused("max_pool", R"({"kernel_shape":[2],"dilations":3,"pads":3})", {f32({2})}, "window 2");
  check_refused("global_max_pool", "{}", {f32({1, 2, 0})}, "empty");
}

TEST_CASE("the count of positions read, and the search for empty windows, agree with enumeration") {
  for (int code = 0; code < 7 * 5 * 5 * 5 * 6 * 6; ++code) {
    int rest = code;
    const auto digit = [&](int base) { return std::exchange(rest, rest / base) % base; };
    const WindowAxis axis{1 + digit(7), 1 + digit(6), 1 + digit(5), 1 + digit(5), 1 + digit(5), digit(6)};
    std::set<std::int64_t> read;
    bool some_window_is_empty = false;
    for (std::int64_t window = 0; window < axis.output; ++window) {
      bool empty = true;
      for (std::int64_t tap = 0; tap < axis.kernel; ++tap) {
        const std::int64_t position = window * axis.stride + tap * axis.dilation - axis.pad_before;
        if (position < 0 || position >= axis.input) continue;
        read.insert(position);
        empty = false;
      }
      some_window_is_empty = some_window_is_empty || empty;
    }
    INFO("code ", code);
    if (some_window_is_empty) {
      REQUIRE_THROWS_AS(require_input_in_every_window(axis, 0), Error);
    } else {
      REQUIRE_NOTHROW(require_input_in_every_window(axis, 0));
      REQUIRE(positions_read(axis) == std::ssize(read));
    }
  }
}

TEST_CASE("bytes counts what the result depends on") {
  CHECK(make("max_pool", R"({"kernel_shape":2,"strides":3})", {f32({1, 2, 6, 6})}, 2).bytes ==
        2 * (16 * 4 + 4 * 12));
  CHECK(make("strided_slice", R"({"index":"::2"})", {f32({10})}).bytes == 40);
  CHECK(make("pad", R"({"pads":[-1,3]})", {f32({4})}).bytes == 4 * (3 + 6));
  CHECK(make("copy", "{}", {f32({2}), f32({100})}).bytes == 16);
  CHECK(make("absdiff", "{}", {f32({3, 1}), f32({4})}).bytes == 4 * (3 + 4 + 12));
  CHECK(make("absdiff", "{}", {f32({0, 1}), f32({4})}).bytes == 0);
  CHECK(make("crop_and_resize", R"({"crop_size":2})", {f32({1, 9, 9, 1}), f32({1, 4}), {DType::i32, {1}}})
            .bytes == 4 * (16 + 4 + 1 + 4));
}

TEST_CASE("a maximum prefers +0, but with indices the first of equals") {
  const std::vector zeros{tensor(f32({1, 1, 2}), {-0.0, 0.0})};
  CHECK_FALSE(std::signbit(answer("global_max_pool", "{}", zeros)[0]));
  CHECK(std::signbit(answer("global_max_pool", "{}", zeros, 2, 0)[0]));
  CHECK(answer("global_max_pool", "{}", zeros, 2, 1) == Values{0});
  CHECK(answer("global_max_pool", "{}", {tensor(f32({1, 1, 4}), {1, NAN, INFINITY, NAN})}, 2, 1) ==
        Values{1});
  const std::vector plane{tensor(f32({1, 1, 2, 3}), {0, 0, 9, 0, 0, 0})};
  CHECK(answer("global_max_pool", R"({"storage_order":1})", plane, 2, 1) == Values{4});
}

TEST_CASE("a norm of high power neither overflows nor underflows") {
  for (const double scale : {0x1p100, 0x1p-100}) {
    CHECK(answer("global_lp_pool", R"({"p":5000})", {tensor(f32({1, 1, 2}), {-3 * scale, scale})}) ==
          Values{3 * scale});
  }
}

TEST_CASE("norms and logarithms of sums keep to the ends of f64's range") {
  for (const int exponent : {1023, -1074}) {
    CAPTURE(exponent);
    const std::vector row{tensor({DType::f64, {2}}, Values(2, std::ldexp(1, exponent)))};
    CHECK(answer("lp_normalization", R"({"p":1})", row) == Values{0.5, 0.5});
    CHECK(answer("lp_normalization", "{}", row)[0] == doctest::Approx(std::sqrt(0.5)));
    CHECK(answer("reduce_log_sum", "{}", row)[0] == doctest::Approx((exponent + 1) * std::log(2)));
  }
}

TEST_CASE("slices") {
  const std::vector row{tensor(f32({4}), {1, 2, 3, 4})};
  CHECK(answer("slice", R"({"starts":-9,"ends":-9,"steps":-1})", row) == Values{1});
  CHECK(answer("strided_slice", R"({"index":"-9:-9:-1"})", row).empty());
  CHECK(shape_of("strided_slice", R"({"index":"None, ..., 1, ::-2,"})", {2, 3, 5}) == Shape{1, 2, 3});
  for (const char* index : {"", "1,,2", "[0]", "1:2:3:4", "1.5", "::0", "...,...", "0,0", "4", "-5"}) {
    check_refused("strided_slice", fmt::format(R"({{"index":"{}"}})", index), {f32({4})}, "'index'");
  }
  check_refused("strided_slice", R"({"index":"0","begin":[0]})", {f32({4})}, "both given");
  check_refused("slice", R"({"starts":[0,0],"ends":[1,1],"axes":[1,-1]})", {f32({4, 4})}, "twice");
}

TEST_CASE("pads crop first, and need something to repeat") {
  const std::vector row{tensor(f32({4}), {1, 2, 3, 4})};
  CHECK(answer("pad", R"({"pads":[-2,3],"mode":"wrap"})", row) == Values{3, 4, 3, 4, 3});
  CHECK(answer("pad", R"({"pads":[-4,1],"constant_value":7})", row) == Values{7});
  check_refused("pad", R"({"pads":[-4,1],"mode":"edge"})", {f32({4})}, "no element to repeat");
  check_refused("pad", R"({"pads":[-5,2]})", {f32({4})}, "crops 5");
}

TEST_CASE("a box that is not finite lies outside the image") {
  for (const double edge : {NAN, INFINITY, -INFINITY}) {
    const std::vector inputs{tensor(f32({1, 2, 2, 1}), {1, 2, 3, 4}), tensor(f32({1, 4}), {0, 0, edge, 1}),
                             tensor({DType::i32, {1}}, {0})};
    constexpr std::string_view params = R"({"crop_size":2,"extrapolation_value":9})";
    CHECK(answer("crop_and_resize", params, inputs) == Values(4, 9));
  }
}

}  // namespace
}  // namespace tensorop
