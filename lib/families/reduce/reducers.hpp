#pragma once

#include <map>
#include <string>

#include "families/reduce/problem.hpp"
#include "plan/launch_builder.hpp"

namespace tensorop {

/// A Reducer for one type, as the definitions that reducer.cl and reducer.glsl describe.
class ReducerCode {
 public:
  /// `terms` is the most elements that become one.
  ReducerCode(const Reducer& reducer, DType type, std::int64_t terms);

  /// Throws `unsupported` where the device lacks the arithmetic.
  void define(LaunchBuilder& launch, const Limits& limits) const;

  [[nodiscard]] int accumulator_bytes() const { return accumulator_bytes_; }
  [[nodiscard]] DType result() const { return result_; }
  [[nodiscard]] bool gives_position() const { return definitions_.contains("RESULT_IS_POSITION"); }

 private:
  void select(const Reducer& reducer);
  void sum_integers(const Reducer& reducer, std::int64_t terms);
  void sum_floats(const Reducer& reducer, std::int64_t terms);
  void sum_in_range(Reducer::Kind kind);
  void sum_bytes_for_mean(std::int64_t terms);
  /// `lanes` of the type that is computed in. `finish` gives a value, not bits.
  void accumulate(int lanes, const std::string& lift, const std::string& combine, const std::string& finish);
  void set_accumulator(const std::string& scalar, int lanes);

  DType type_;
  DType result_;
  bool selects_ = false;
  int accumulator_bytes_ = 4;
  std::map<std::string, std::string> definitions_;
};

/// A kernel's `count` as a divisor of floats, or a constant where `terms` is beyond a kernel's integers.
std::string real_count(DType type, std::int64_t terms);

/// "make_float2(a, b)" and the like, in the float type that `type` is computed in.
std::string real_vector(DType type, std::initializer_list<std::string> lanes);

/// The definitions that row_lanes.cl and .glsl expect.
void define_row_lanes(LaunchBuilder& launch, int row_threads, int stride);

}  // namespace tensorop
