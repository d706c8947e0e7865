// The bound of a product must hold for tensor cores, which no software device has. So they are modelled.

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "harness/cases/request.hpp"
#include "harness/compare/check.hpp"
#include "harness/compare/compare_report.hpp"

namespace tensorop {
namespace {

using Operand = std::vector<double>;

double truncated(double value, int exponent) {
  return std::ldexp(std::trunc(std::ldexp(value, -exponent)), exponent);
}

// One mma: 16 exact products and the accumulator are cut one bit below the last place of the largest, added,
// and cut to f32.
double mma(double sum, const Operand& a, const Operand& b, std::size_t first) {
  std::vector<double> terms{sum};
  for (std::size_t k = first; k < std::min(first + 16, a.size()); ++k) terms.push_back(a[k] * b[k]);
  const double largest = std::abs(std::ranges::max(terms, {}, [](double term) { return std::abs(term); }));
  if (largest == 0) return 0;
  double total = 0;
  for (const double term : terms) total += truncated(term, std::ilogb(largest) - 24);
  return total == 0 ? 0 : truncated(total, std::ilogb(total) - 23);
}

// With split-K into runs of 4,096.
float dot_of_16_bits(const Operand& a, const Operand& b) {
  float total = 0;
  for (std::size_t run = 0; run < a.size(); run += 4096) {
    double sum = 0;
    for (std::size_t k = run; k < std::min(run + 4096, a.size()); k += 16) sum = mma(sum, a, b, k);
    total += static_cast<float>(sum);
  }
  return total;
}

std::array<Operand, 3> three_bf16(Operand values) {
  std::array<Operand, 3> parts;
  for (Operand& part : parts) {
    for (double& rest : values)
      rest -= part.emplace_back(to_double(DType::bf16, float_bits(DType::bf16, rest)));
  }
  return parts;
}

// The six largest of the nine products, smallest first, and into an ordinary f32 every 64 terms.
float dot_as_six_products(const Operand& a, const Operand& b) {
  const auto left = three_bf16(a);
  const auto right = three_bf16(b);
  float total = 0;
  for (std::size_t run = 0; run < a.size(); run += 64) {
    double sum = 0;
    for (std::size_t k = run; k < std::min(run + 64, a.size()); k += 16) {
      for (const auto& [i, j] : {std::pair(2, 0), {0, 2}, {1, 1}, {1, 0}, {0, 1}, {0, 0}})
        sum = mma(sum, left.at(i), right.at(j), k);
    }
    total += static_cast<float>(sum);
  }
  return total;
}

TEST_CASE("products that truncate as tensor cores do are within the reference's bound") {
  for (const std::string type : {"f16", "bf16", "f32"}) {
    for (const std::int64_t depth : {3, 16, 64, 500, 8192}) {
      for (const std::string data : {"centred", "positive", "up, then down", "outliers"}) {
        INFO(type, ", ", depth, ", ", data);
        const std::int64_t side = depth > 100 ? 4 : 24;
        const std::string source = fmt::format("rand:{}:{}x{}:{}..1", type, side, depth,
                                               data == "centred" || data == "outliers" ? -1 : 0);
        const OpenRequest request = open_request({"gemm", {"transB=1"}, {source, source}});
        std::vector<Tensor> inputs = load_inputs(request);
        const DType dtype = inputs[0].dtype();
        for (std::int64_t i = 0; i < side * depth; ++i) {
          if (data == "up, then down" && i % depth >= depth / 2)
            inputs[0].set_bits(i, float_bits(dtype, -inputs[0].value(i)));
          if (data == "outliers" && i % 97 == 0)
            inputs[0].set_bits(i, float_bits(dtype, 1000 * inputs[0].value(i)));
        }
        const auto row = [&](int input, std::int64_t number) {
          Operand values;
          for (std::int64_t k = 0; k < depth; ++k) values.push_back(inputs[input].value(number * depth + k));
          return values;
        };
        const auto dot = type == "f32" ? dot_as_six_products : dot_of_16_bits;
        Tensor result(request.operation.outputs[0]);
        for (std::int64_t i = 0; i < side * side; ++i)
          result.set_bits(i, float_bits(dtype, dot(row(0, i / side), row(1, i % side))));
        const Comparison comparison =
            Check(request.operation, values_of(inputs)).against_reference(0, result);
        CHECK_MESSAGE(comparison.match(), comparison_text(comparison));
      }
    }
  }
}

}  // namespace
}  // namespace tensorop
