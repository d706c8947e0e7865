#pragma once

// Operators that work along some axes of a tensor.

#include <cstdint>
#include <type_traits>
#include <vector>

#include "reference/sum.hpp"
#include "tensor/tensor.hpp"

namespace tensorop::reference {

template <typename Element>
class Line;

/// The elements that differ only along the chosen axes form a line. Lines are numbered in C order.
class Lines {
 public:
  Lines(const Shape& shape, const std::vector<std::size_t>& axes);

  [[nodiscard]] std::int64_t length() const { return product(along_.extents); }
  /// The flat index of an element of a line.
  [[nodiscard]] std::int64_t index(std::int64_t line, std::int64_t position) const {
    return across_.offset(line) + along_.offset(position);
  }
  /// The line that a flat index is in, and its position there.
  [[nodiscard]] std::int64_t line_of(std::int64_t index) const { return across_.number(index); }
  [[nodiscard]] std::int64_t position_of(std::int64_t index) const { return along_.number(index); }
  /// Up to here, the indices after this one lie in its line too.
  [[nodiscard]] std::int64_t end_of_run(std::int64_t index) const {
    if (along_.extents.empty() || along_.strides.back() != 1) return index + 1;
    return (index / along_.extents.back() + 1) * along_.extents.back();
  }

  [[nodiscard]] Line<Bits> bits(const Tensor& tensor, std::int64_t line) const;
  [[nodiscard]] Line<double> values(const Tensor& tensor, std::int64_t line) const;

 private:
  template <typename Element>
  friend class Line;

  struct Axes {
    Shape extents;
    Shape strides;

    [[nodiscard]] std::int64_t offset(std::int64_t number) const {
      std::int64_t result = 0;
      for (std::size_t axis = extents.size(); axis-- > 1;) {
        result += number % extents[axis] * strides[axis];
        number /= extents[axis];
      }
      return extents.empty() ? 0 : result + number * strides[0];
    }
    [[nodiscard]] std::int64_t number(std::int64_t index) const;
  };

  Axes along_;
  Axes across_;
};

/// One line's elements, as Bits or as doubles. It copies none, since a line may be larger than the memory.
template <typename Element>
class Line {
 public:
  struct Iterator {
    const Line* line;
    std::int64_t position;

    Element operator*() const { return (*line)[position]; }
    void operator++() { ++position; }
    bool operator==(const Iterator&) const = default;
  };

  Line(const Tensor& tensor, const Lines& lines, std::int64_t line)
      : tensor_(tensor), along_(lines.along_), start_(lines.across_.offset(line)), size_(lines.length()) {}

  [[nodiscard]] DType dtype() const { return tensor_.dtype(); }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] Iterator begin() const { return {this, 0}; }
  [[nodiscard]] Iterator end() const { return {this, size_}; }

  Element operator[](std::int64_t position) const {
    const std::int64_t index = start_ + along_.offset(position);
    if constexpr (std::is_same_v<Element, double>) {
      return tensor_.value(index);
    } else {
      return tensor_.bits(index);
    }
  }

 private:
  const Tensor& tensor_;
  const Lines::Axes& along_;
  std::int64_t start_;
  std::int64_t size_;
};

template <typename Term>
[[gnu::flatten]] Sum sum_of(const Line<double>& values, const Term& term) {
  Sum sum;
  for (const double value : values) sum.add(term(value));
  return sum;
}

/// The power of two by which to divide the values, and `least`, so that their squares and sums are in range.
double unit_of(const Line<double>& values, double least = 0);

/// A sum as so many `units`, which stay in range where the sum itself would not.
struct ScaledSum {
  double unit = 1;
  Estimate units;
};

/// The 1-norm or the 2-norm.
ScaledSum norm_of(const Line<double>& values, int p);

/// The greatest value, or NaN if there is one; -inf of none.
double greatest_of(const Line<double>& values);

/// The terms of a softmax, as value - `greatest`. Other tools round the two apart, as they scale them or add
/// to them.
Estimate below_greatest(double value, double greatest);

}  // namespace tensorop::reference
