#pragma once

#include <string>

#include "families/launch_builder.hpp"
#include "families/problem.hpp"

namespace tensorop {

/// A Reducer for one type, as the definitions that reducer.cl and reducer.glsl describe.
class ReducerCode {
 public:
  /// `terms` is the most elements that become one.
  ReducerCode(const Reducer& reducer, DType type, std::int64_t terms);

  /// Throws `unsupported` where the device lacks the arithmetic.
  void define(LaunchBuilder& launch, const Limits& limits) const;

  [[nodiscard]] int accumulator_bytes() const { return accumulator_bytes_; }

 private:
  void use_maximum(bool with_index);
  void use_byte_mean(std::int64_t terms);
  void use_sum(const std::string& term, const std::string& result);
  void use_scaled_norm(double p);

  DType type_;
  bool selects_ = false;
  std::string accumulator_;
  int accumulator_bytes_ = 4;
  std::string neutral_ = "0u";
  std::string lift_;
  std::string combine_;
  std::string finish_;
  std::string power_;
};

}  // namespace tensorop
