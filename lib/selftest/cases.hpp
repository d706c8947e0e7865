#pragma once

#include <span>
#include <string>
#include <string_view>

#include "harness/request.hpp"

namespace tensorop {

/// A small call that is made to run on one kernel.
struct SelfTestCase {
  std::string_view kernel;
  std::string_view call;  ///< The operator, then its rand: inputs and key=value parameters.
  int outputs = 1;

  [[nodiscard]] std::string name() const;
  [[nodiscard]] Request request(std::uint64_t seed) const;
};

/// Between them, these reach every kernel file, every group of operators and every type.
std::span<const SelfTestCase> selftest_cases();

}  // namespace tensorop
