#include "harness/compare/compare.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "harness/cases/request.hpp"
#include "harness/compare/check.hpp"
#include "harness/compare/compare_report.hpp"

namespace tensorop {
namespace {

Tensor pair_of(const char* type, const char* values) {
  return open_source(fmt::format(R"({{"dtype": "{}", "shape": [2], "data": [{}]}})", type, values)).load();
}

TEST_CASE("NaN matches NaN and an infinity itself, whatever the tolerance") {
  const Tolerance loose{1e30, 1e30, UINT64_MAX};
  for (const char* type : {"f16", "bf16", "f32", "f64"}) {
    CHECK(compare(pair_of(type, R"("nan", -0.0)"), pair_of(type, R"("-nan", 0)"), {}).match());
    CHECK(compare(pair_of(type, R"("nan", "inf")"), pair_of(type, R"(1, "-inf")"), loose).mismatches == 2);
    CHECK(compare(pair_of(type, R"(1, "inf")"), pair_of(type, R"("inf", "inf")"), loose).mismatches == 1);
  }
}

TEST_CASE("distances are exact for 64-bit integers and across zero") {
  const Comparison wide = compare(pair_of("i64", "9007199254740993, -9223372036854775808"),
                                  pair_of("i64", "9007199254740992, 9223372036854775807"), {});
  CHECK(wide.mismatches == 2);
  CHECK(wide.ulp.error == UINT64_MAX);
  CHECK(compare(pair_of("f16", "6e-8, 1"), pair_of("f16", "-6e-8, 1"), {}).ulp.error == 2);
}

TEST_CASE("the suggested tolerance is rounded up") {
  const std::string text = comparison_text(compare(pair_of("f64", "1.12341, 1"), pair_of("f64", "1, 1"), {}));
  CHECK(text.find("--atol 0.124, or --rtol 0.124") != std::string::npos);
}

TEST_CASE("mismatches in different threads' shares are merged") {
  const Tensor expected = open_source("rand:u8:3x1000x1000:0..0").load();
  Tensor actual = open_source("rand:u8:3x1000x1000:0..0").load();
  actual.set_bits(900'007, 5);
  actual.set_bits(2'004'800, 5);
  const Comparison comparison = compare(actual, expected, {});
  CHECK(comparison.mismatches == 2);
  CHECK(comparison.absolute.index == 900'007);
  CHECK(comparison.box_first == Shape{0, 4, 7});
  CHECK(comparison.box_last == Shape{2, 900, 800});
}

TEST_CASE("ulp alone is the whole tolerance, and else defaults fill the gaps") {
  CHECK(StatedTolerance{.ulp = 0}.or_defaults({1, 2}).rtol == 0);
  CHECK(StatedTolerance{.atol = 0}.or_defaults({1, 2}).rtol == 2);
  CHECK(StatedTolerance{.atol = 3}.over({.atol = 4}).atol == 3);
  CHECK(describe(default_tolerance(DType::u8, 9)) == "exact");
  CHECK(describe(default_tolerance(DType::f32, 0)) == "exact");
}

TEST_CASE("the default tolerance takes f32 sums at any scale, and catches a dropped term") {
  constexpr int rows = 200;
  for (const char* bounds : {"-1e-20..1e-20", "-1..1", "-1e20..1e20", "1..2"}) {
    for (const int terms : {2, 9, 169, 4096}) {
      INFO(std::string(bounds), ", terms ", terms);
      const OpenRequest request = open_request(
          {.op = "global_average_pool", .inputs = {fmt::format("rand:f32:1x{}x{}:{}", rows, terms, bounds)}});
      const std::vector<Tensor> inputs = load_inputs(request);
      const auto mismatches = [&](int summed) {
        Tensor means(request.operation.outputs[0]);
        for (int row = 0; row < rows; ++row) {
          float sum = 0;
          for (int i = 0; i < summed; ++i) sum += static_cast<float>(inputs[0].value(row * terms + i));
          means.set_bits(row, float_bits(DType::f32, sum / static_cast<float>(terms)));
        }
        return Check(request.operation, values_of(inputs)).against_reference(0, means).mismatches;
      };
      CHECK(mismatches(terms) == 0);
      // A dropped term that is itself near zero cannot be seen.
      CHECK(mismatches(terms - 1) > rows * 9 / 10);
    }
  }
}

}  // namespace
}  // namespace tensorop
