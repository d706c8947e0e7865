#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "reference/elementwise.hpp"

namespace tensorop::reference {

/// From an element of each input, and then the constants, to one of the result's type. Surplus high bits
/// of the result are dropped.
class ElementFunction {
 public:
  /// Of `Bits formula(std::span<const Element> x, DType result)`, which is compiled into a loop of its own.
  template <typename Formula>
  // NOLINTNEXTLINE(google-explicit-constructor): tables list bare formulas.
  ElementFunction(Formula formula)
      : loop_([formula](std::span<const Element> x, DType type, std::span<Bits> results) {
          const std::size_t operands = x.size() / results.size();
          for (std::size_t i = 0; i < results.size(); ++i)
            results[i] = formula(x.subspan(i * operands, operands), type);
        }) {}

  /// `x` has the operands of one result after those of the other.
  void operator()(std::span<const Element> x, DType type, std::span<Bits> results) const {
    loop_(x, type, results);
  }

  Bits operator()(std::span<const Element> x, DType type) const {
    Bits result = 0;
    loop_(x, type, {&result, 1});
    return result;
  }

 private:
  std::function<void(std::span<const Element>, DType, std::span<Bits>)> loop_;
};

const ElementFunction& element_function(std::string_view name);

}  // namespace tensorop::reference
