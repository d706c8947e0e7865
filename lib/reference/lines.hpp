#pragma once

// Operators that work along some axes of a tensor.

#include <cstdint>
#include <vector>

#include "tensor/tensor.hpp"

namespace tensorop::reference {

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

  [[nodiscard]] std::vector<Bits> bits(const Tensor& tensor, std::int64_t line) const;
  [[nodiscard]] std::vector<double> values(const Tensor& tensor, std::int64_t line) const;

 private:
  struct Axes {
    Shape extents;
    Shape strides;

    [[nodiscard]] std::int64_t offset(std::int64_t number) const;
    [[nodiscard]] std::int64_t number(std::int64_t index) const;
  };

  Axes along_;
  Axes across_;
};

/// A sum in more than double's precision, so that it can judge f64 kernels too.
class PreciseSum {
 public:
  void add(double term);
  [[nodiscard]] double total() const;

 private:
  double sum_ = 0;
  double lost_ = 0;
};

template <typename Term>
double sum_of(const std::vector<double>& values, const Term& term) {
  PreciseSum sum;
  for (const double value : values) sum.add(term(value));
  return sum.total();
}

/// The Euclidean norm, whatever the values' size.
double norm_of(const std::vector<double>& values);

/// The greatest value, or NaN if there is one; -inf of none.
double greatest_of(const std::vector<double>& values);

}  // namespace tensorop::reference
