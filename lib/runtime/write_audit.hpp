#pragma once

// Where a user's kernel writes, whatever it writes there.

#include "ops/operation.hpp"
#include "runtime/compiled_plan.hpp"

namespace tensorop {

/// A loop without its bound goes much further than the usual guards.
inline constexpr std::int64_t wide_guard_bytes = 4 << 20;

/// Some elements of an output, by flat index.
struct StrayElements {
  enum class Fault { never_written, written_before, written_past };

  Fault fault = Fault::never_written;
  int output = 0;
  std::int64_t count = 0;
  std::vector<std::int64_t> first;  ///< A few.
  std::int64_t last = 0;
};

/// "never_written".
std::string_view name_of(StrayElements::Fault fault);

/// "3 of 24 elements of output 1 were never written: [0, 7], [1, 7], [2, 7]".
std::string describe(const StrayElements& stray, const Operation& operation);

/// Runs twice, over outputs and guards that are filled in two ways, so that no value can pass for unwritten.
std::vector<StrayElements> audit_writes(const Operation& operation, const Frame& frame,
                                        const std::function<void()>& run);

}  // namespace tensorop
