#pragma once

#include "harness/compare/compare.hpp"
#include "runtime/write_audit.hpp"

namespace tensorop {

/// One output against one expected tensor.
struct Finding {
  enum class Kind { reference, golden, second_draw };

  Kind kind = Kind::reference;
  int output = 0;
  Comparison comparison;
};

/// All that the checks of one run found.
struct Findings {
  std::vector<Finding> comparisons;
  std::vector<WriteFault> write_faults;
  bool has_only_nans = false;  ///< If so, a match shows nothing.

  /// The worst status, and a report of the worst comparison of each kind.
  [[nodiscard]] CheckResult result() const;
};

}  // namespace tensorop
