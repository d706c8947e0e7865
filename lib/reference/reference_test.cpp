// Answers that were worked out by hand from the definitions.

#include <doctest/doctest.h>

#include <algorithm>

#include "reference/einsum.hpp"
#include "reference/normalizations.hpp"
#include "reference/products.hpp"
#include "reference/rearranging.hpp"
#include "reference/reductions.hpp"
#include "reference/resize.hpp"
#include "reference/tabulate.hpp"

namespace tensorop::reference {
namespace {

using Numbers = std::vector<double>;

Tensor floats(const Shape& shape, const Numbers& numbers, DType type = DType::f32) {
  Tensor tensor(TensorInfo{type, shape});
  for (std::int64_t i = 0; i < tensor.elements(); ++i)
    tensor.set_bits(i, float_bits(type, numbers[i % numbers.size()]));
  return tensor;
}

Numbers numbers_of(const Answer& answer) {
  Numbers numbers;
  for (std::int64_t i = 0; i < answer.values.elements(); ++i) numbers.push_back(answer.values.value(i));
  return numbers;
}

Tensor irregular(const Shape& shape) {
  Numbers numbers(1009);
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = std::sin(static_cast<double>(i * i));
  return floats(shape, numbers, DType::f64);
}

TEST_CASE("a sum keeps what double would lose, and its bound follows the terms") {
  Sum sum;
  for (const double term : {1e30, 1.0, -1e30}) sum.add(term);
  CHECK(sum.total().value == 1);
  CHECK(sum.total().loss.own > rounding(2e30));
  CHECK(sum.total().loss.own < 30 * rounding(2e30));
}

TEST_CASE("an estimate passes errors on by the slope, and a mask passes on none") {
  const Estimate x(2, {.own = 1});
  CHECK((x * 3).loss.own == doctest::Approx(3));
  CHECK((1 / x).loss.own == doctest::Approx(0.25));
  CHECK(log(x).loss.own == doctest::Approx(0.5));
  CHECK(pow(x, 3).loss.own == doctest::Approx(12));
  CHECK((x - x).loss.own == 2);
  CHECK(exp(x - HUGE_VAL).loss.own == 0);
}

TEST_CASE("a product takes transposes, scales and an addend, and its bounds are by element") {
  const Tensor a = floats({2, 2}, {1, 2, 3, 4});
  const Tensor b = floats({3, 2}, {1, 0, -1, 1, 5, 6});
  const Tensor c = floats({3}, {10, 20, 0x1p100});
  const Answer answer = multiply({{2, 2}, {3, 2}, {}, true, true, 2, 0.5}, a, b, &c, {0, 6});
  CHECK(numbers_of(answer) == Numbers{7, 14, 0x1p99, 9, 14, 0x1p99});
  const Numbers bounds = answer.bounds({.own = 1});
  CHECK(bounds[1] == cancellation_roundings(2) * rounding(2 * (1 + 3) + 10));
  CHECK(bounds[2] > rounding(0x1p99));
}

TEST_CASE("a product of several tiles is the plain sum, with the same bits in any range") {
  constexpr std::int64_t rows = 515;
  constexpr std::int64_t depth = 200;
  constexpr std::int64_t columns = 390;
  const Tensor a = irregular({rows, depth});
  const Tensor b = irregular({depth, columns});
  const MatrixProduct form{a.shape(), b.shape()};
  const Tensor whole = multiply(form, a, b, nullptr, {0, rows * columns}).values;
  for (std::int64_t index = 0; index < rows * columns; index += 997) {
    double sum = 0;
    for (std::int64_t k = 0; k < depth; ++k)
      sum += a.value(index / columns * depth + k) * b.value(k * columns + index % columns);
    REQUIRE(std::abs(whole.value(index) - sum) < 1e-12);
  }
  for (const Range range : {Range{0, 1}, {389, 3}, {1001, 2500}, {rows * columns - 1400, 1400}})
    CHECK(std::ranges::equal(multiply(form, a, b, nullptr, range).values.bytes(), whole.view(range).bytes()));
}

TEST_CASE("any range of an einsum has the bits and the bounds of the whole") {
  // bik,kbj->jbi
  const Einsum form{{{0, 1, 3}, {3, 0, 2}},
                    {2, 0, 1},
                    {{0, 2}, {1, 6}, {2, 5}, {3, 4100}},
                    {{0, {0, 1, 3}}, {1, {0, 1, 2}}}};
  std::vector<Tensor> inputs;
  for (const Labels& labels : form.operands) {
    const Shape shape = form.shape_of(labels);
    const auto element = [](std::int64_t i) {
      return float_bits(DType::f64, std::sin(static_cast<double>(i)));
    };
    inputs.push_back(tabulate(DType::f64, {0, product(shape)}, element).reshaped(shape));
  }
  const Answer whole = einsum(form, inputs, {0, 60});
  for (const Range range : {Range{0, 1}, Range{7, 0}, Range{5, 44}, Range{59, 1}}) {
    const Answer part = einsum(form, inputs, range);
    CHECK(std::ranges::equal(part.values.bytes(), whole.values.view(range).bytes()));
    CHECK(part.bounds({1, 1, 1}) == whole.part(range).bounds({1, 1, 1}));
  }
}

TEST_CASE("a convolution has groups, padding, strides and either layout") {
  const Tensor weights = floats({2, 1, 2}, {1, 10, 2, 20});
  const Tensor bias = floats({2}, {0.5, 0});
  Convolution form{{{.input = 3, .output = 2, .kernel = 2, .stride = 2, .pad_before = 1}}, 2};
  CHECK(numbers_of(convolve(form, floats({1, 2, 3}, {1, 2, 3, 4, 5, 6}), weights, &bias, {0, 4})) ==
        Numbers{10.5, 32.5, 80, 130});
  form.channels_last = true;
  CHECK(numbers_of(convolve(form, floats({1, 3, 2}, {1, 4, 2, 5, 3, 6}), weights, &bias, {1, 3})) ==
        Numbers{80, 32.5, 130});
}

TEST_CASE("a transposed convolution has no term where no input lies") {
  const Convolution form{.axes = {{.input = 2, .output = 5, .kernel = 2, .stride = 3}}, .transposed = true};
  CHECK(numbers_of(convolve(form, floats({1, 1, 2}, {1, 2}), floats({1, 1, 2}, {3, HUGE_VAL}), nullptr,
                            {0, 5})) == Numbers{3, HUGE_VAL, 0, 6, HUGE_VAL});
}

TEST_CASE("a mean of integers truncates, and never wraps") {
  const auto mean = [](DType type, const std::vector<Bits>& values) {
    Tensor tensor(TensorInfo{type, {std::ssize(values)}});
    for (std::int64_t i = 0; i < std::ssize(values); ++i) tensor.set_bits(i, values[i]);
    return reduce(Reduction::mean, tensor, {tensor.shape(), {0}}, {0, 1}).values.bits(0);
  };
  CHECK(mean(DType::u64, {UINT64_MAX, UINT64_MAX - 3}) == UINT64_MAX - 2);
  CHECK(mean(DType::i32, {0x80000000, 0x80000001}) == 0x80000001);
  CHECK(mean(DType::i8, {0xff, 0}) == 0);
  CHECK(mean(DType::i8, {0xf9, 0xf9, 2}) == 0xfc);
}

TEST_CASE("a normalisation of f64 holds at both ends of the range") {
  for (const double unit : {0x1p-1070, 1.0, 0x1p1022}) {
    const Tensor x = floats({4}, {unit, -unit, 3 * unit, -3 * unit}, DType::f64);
    for (const Normalization& kind : {standardization(0, DType::f64), rms_normalization(0)})
      CHECK(numbers_of(normalize(kind, x, {{4}, {0}}, {}, DType::f64, {2, 1}))[0] ==
            doctest::Approx(3 / std::sqrt(5)));
  }
}

TEST_CASE("an average counts padding only when told to") {
  const Windows windows{{{.input = 3, .output = 2, .kernel = 2, .stride = 2, .pad_before = 1}}};
  const Tensor x = floats({3}, {4, 1, 2});
  CHECK(numbers_of(average_pool(x, windows, false, {0, 2})) == Numbers{4, 1.5});
  CHECK(numbers_of(average_pool(x, windows, true, {0, 2})) == Numbers{2, 1.5});
}

TEST_CASE("a running sum may be exclusive and reversed") {
  const Tensor x = floats({2, 3}, {1, 2, 3, 10, 20, 30});
  CHECK(numbers_of(scan(Reduction::sum, true, true, x, {{2, 3}, {1}}, {1, 4})) == Numbers{3, 0, 50, 30});
  CHECK(numbers_of(scan(Reduction::sum, false, false, x, {{2, 3}, {0}}, {3, 3})) == Numbers{11, 22, 33});
}

TEST_CASE("a linear resize samples at half pixels, and repeats the edge") {
  const Resizing twice{{{.input = 2, .output = 4, .scale_numerator = 2}}, "linear", "half_pixel"};
  CHECK(numbers_of(resize(floats({2}, {4, 8}), twice, {0, 4})) == Numbers{4, 5, 7, 8});
}

TEST_CASE("concat passes over empty inputs") {
  const std::vector inputs{floats({2, 0}, {}), floats({2, 1}, {1, 4}), floats({2, 0}, {}),
                           floats({2, 2}, {2, 3, 5, 6})};
  CHECK(numbers_of(concat(inputs, 1, {2, 3}, {0, 6})) == Numbers{1, 2, 3, 4, 5, 6});
}

}  // namespace
}  // namespace tensorop::reference
