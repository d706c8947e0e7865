#pragma once

#include <span>
#include <string>
#include <string_view>

#include "harness/cases/request.hpp"

namespace tensorop {

/// A small call that is made to run on one kernel, or on the default one.
struct SelfTestCase {
  std::string_view kernel;  ///< Empty for the default.
  std::string call;         ///< The operator, then its rand: inputs and key=value parameters.
  int outputs = 1;
  std::string_view setting;  ///< One that the kernel must have, such as "fixed=1".
  bool in_slices = false;    ///< Whether each group is a dispatch of its own, as under a watchdog.
  bool has_weights = false;  ///< Whether a chain's second input is constant, as in a model.

  [[nodiscard]] std::string name() const;
  [[nodiscard]] OpenRequest open(std::uint64_t seed) const;
};

/// Between them, these reach every optional part of every kernel file, every operator and every type.
std::span<const SelfTestCase> selftest_cases();

}  // namespace tensorop
