#pragma once

#include <map>
#include <string>

#include "families/map/formulas.hpp"
#include "families/reduce/problem.hpp"
#include "plan/launch_builder.hpp"

namespace tensorop {

/// Which file in portable/reducers serves a Reducer for one type, and the definitions that it takes.
class ReducerKernel {
 public:
  /// `terms` is the most elements that become one. A kernel that `has_fallback` includes window_fallback.inc.
  ReducerKernel(const Reducer& reducer, DType type, std::int64_t terms, bool has_fallback = false);

  /// Throws `unsupported` where the device lacks the arithmetic.
  void define(LaunchBuilder& launch, const Features& features) const;

  [[nodiscard]] int accumulator_bytes() const { return size_of(computed_type(type_)) * lanes_; }
  [[nodiscard]] DType result() const { return result_; }
  [[nodiscard]] bool needs_fallback() const {
    return flags_.contains("MEAN_FALLBACK") || flags_.contains("ROOT_FALLBACK");
  }
  [[nodiscard]] bool gives_position() const { return flags_.contains("RESULT_IS_POSITION"); }

 private:
  void use(std::string_view file, int lanes);
  void select(const Reducer& reducer);
  void sum_integers(Reducer::Kind kind);
  void sum_floats(const Reducer& reducer, bool has_fallback);
  void scale_sums(Reducer::Kind kind);
  void scale_squares(const Reducer& reducer);
  [[nodiscard]] std::string accumulator_type(bool in_pairs) const;

  DType type_;
  DType result_;
  std::int64_t terms_;
  std::string_view file_;
  int lanes_ = 1;
  bool selects_ = false;
  std::map<std::string_view, int> flags_;
  std::map<std::string_view, double> reals_;
  std::map<std::string_view, Bits> elements_;
};

}  // namespace tensorop
