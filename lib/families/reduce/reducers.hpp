#pragma once

#include <map>
#include <string>

#include "families/reduce/problem.hpp"
#include "plan/launch_builder.hpp"

namespace tensorop {

/// A Reducer for one type, as the definitions that reducer.cl and reducer.glsl describe.
class ReducerCode {
 public:
  /// `terms` is the most elements that become one. A kernel that `can_rescue` includes window_rescue.cl or
  /// .glsl.
  ReducerCode(const Reducer& reducer, DType type, std::int64_t terms, bool can_rescue = false);

  /// Throws `unsupported` where the device lacks the arithmetic.
  void define(LaunchBuilder& launch, const Limits& limits) const;

  [[nodiscard]] int accumulator_bytes() const { return accumulator_bytes_; }
  [[nodiscard]] DType result() const { return result_; }
  [[nodiscard]] bool rescues() const { return definitions_.contains("RESCUE"); }
  [[nodiscard]] bool gives_position() const { return definitions_.contains("RESULT_IS_POSITION"); }

 private:
  void select(const Reducer& reducer);
  void sum_integers(const Reducer& reducer, std::int64_t terms);
  void sum_floats(const Reducer& reducer, std::int64_t terms);
  void average_floats(std::int64_t terms, bool can_rescue);
  void sum_in_range(Reducer::Kind kind, std::int64_t terms);
  void sum_for_rescue(Reducer::Kind kind, std::int64_t terms);
  void sum_in_levels(const Reducer& reducer);
  void sum_for_truncated_mean(std::int64_t terms);
  void sum_bytes_for_mean(std::int64_t terms);
  /// `lanes` of the type that is computed in. `finish` gives a value, not bits.
  void accumulate(int lanes, const std::string& lift, const std::string& combine, const std::string& finish);
  void set_accumulator(const std::string& scalar, int lanes);

  DType type_;
  DType result_;
  bool selects_ = false;
  int accumulator_bytes_ = 4;
  std::map<std::string, std::string> definitions_;
  std::map<std::string, std::string> in_pairs_;  // In place of those, for 64-bit integers in GLSL.
};

/// A kernel's `count` as a divisor of floats, or a constant where `terms` is beyond a kernel's integers.
std::string real_count(DType type, std::int64_t terms);

/// Formulas over the `acc` of an inverse_deviation or squares_in_range reducer, whose values may be rescaled.
struct Levels {
  Levels(DType data, double given_epsilon);

  /// One of three numbers: for values as they are, divided by `rescale`, and multiplied by it.
  [[nodiscard]] std::string choice(double plain, double down, double up) const;
  [[nodiscard]] std::string rescaled_epsilon() const;
  /// Of the rescaled values.
  [[nodiscard]] std::string inverse_deviation() const;
  /// `acc` with its true count.
  [[nodiscard]] std::string counted() const { return needed ? "without_level(acc)" : "acc"; }

  DType type;
  double epsilon;
  bool needed;     ///< Any sum of f16 squares is within f32's range as it is.
  bool vanishing;  ///< Whether a square that underflows could matter beside epsilon.
  double rescale;
};

/// "make_float2(a, b)" and the like, in the float type that `type` is computed in.
std::string real_vector(DType type, std::initializer_list<std::string> lanes);

/// The definitions that row_lanes.cl and .glsl expect.
void define_row_lanes(LaunchBuilder& launch, int row_threads, int stride);

}  // namespace tensorop
