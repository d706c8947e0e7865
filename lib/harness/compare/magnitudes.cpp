#include "harness/compare/magnitudes.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "harness/compare/float_layout.hpp"
#include "plan/arithmetic.hpp"
#include "tensor/parallel.hpp"

namespace tensorop {
namespace {

double greatest_over(std::int64_t count, std::int64_t grain,
                     const std::function<double(Range)>& greatest_in) {
  double greatest = 0;
  std::mutex mutex;
  parallel_for({0, count}, grain, [&](Range range) {
    const double found = greatest_in(range);
    const std::scoped_lock lock(mutex);
    greatest = std::max(greatest, found);
  });
  return greatest;
}

double largest_in(const Tensor& tensor, Range range) {
  const DType type = tensor.dtype();
  const std::int64_t end = range.first + range.count;
  if (!is_float(type)) {
    double largest = 0;
    for (std::int64_t i = range.first; i < end; ++i) largest = std::max(largest, std::abs(tensor.value(i)));
    return largest;
  }
  const FloatLayout layout(type);
  return with_word_of(type, [&]<typename Word>(Word) {
    Bits largest = 0;
    for (std::int64_t i = range.first; i < end; ++i) {
      const Bits magnitude = layout.magnitude(word_at<Word>(tensor.bytes().data(), i));
      if (magnitude < layout.infinity) largest = std::max(largest, magnitude);
    }
    return to_double(type, largest);
  });
}

double largest_finite(const Tensor& tensor) {
  return greatest_over(tensor.elements(), 1 << 20, [&](Range range) { return largest_in(tensor, range); });
}

// A task is a band of neighbouring lines, which are read side by side.
double largest_norm(const Tensor& tensor, std::int64_t length, std::int64_t inner) {
  // Divided by this, no square overflows.
  const double scale = largest_finite(tensor);
  if (scale == 0) return 0;
  const std::int64_t width = std::min<std::int64_t>(inner, 256);
  const std::int64_t bands = divide_up(inner, width);
  const auto greatest_in = [&](Range tasks) {
    double greatest = 0;
    std::vector<double> sums;
    for (std::int64_t task = tasks.first; task < tasks.first + tasks.count; ++task) {
      const std::int64_t first = task / bands * length * inner + task % bands * width;
      sums.assign(std::min(width, inner - task % bands * width), 0);
      for (std::int64_t position = 0; position < length; ++position) {
        for (std::int64_t line = 0; line < std::ssize(sums); ++line) {
          const double value = tensor.value(first + position * inner + line) / scale;
          if (std::isfinite(value)) sums[line] += value * value;
        }
      }
      greatest = std::max(greatest, std::ranges::max(sums));
    }
    return greatest;
  };
  return scale * std::sqrt(greatest_over(tensor.elements() / length / inner * bands,
                                         (1 << 18) / length / width, greatest_in));
}

}  // namespace

Magnitudes magnitudes_of(std::span<const Tensor> inputs) {
  return {[=](int input) { return largest_finite(inputs[input]); },
          [=](int input, std::int64_t length, std::int64_t inner) {
            return largest_norm(inputs[input], length, inner);
          }};
}

}  // namespace tensorop
