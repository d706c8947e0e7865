#pragma once

#include <span>
#include <string>
#include <vector>

#include "harness/bench/sweep.hpp"
#include "harness/cases/case_file.hpp"
#include "harness/execute/chain.hpp"

namespace tensorop {

/// One problem to time: a case at one point of its sweeps.
struct BenchCase {
  std::string name;  ///< The case's, followed by the point's values.
  std::vector<Binding> sweep;
  StatedTolerance tolerance;
  OpenRequest request;
  std::vector<TensorSource> expected;  ///< The goldens of the first outputs. A sweep has none.
  std::string refusal;  ///< Why this point of a sweep is no valid call. If so, `request` has only a name.
  std::vector<std::string> nodes;  ///< In a model, those that have this problem.
  std::string module;              ///< Of the first of those, as in Node.
  std::int64_t count = 1;          ///< How often they run, which in a loop is more than once each.
  /// Of a user's kernel, for its own rows and for that of the built-in one beside them.
  std::optional<Api> api;
  /// Where the case has several steps, each of which gets a row. `request` is then the first.
  std::shared_ptr<const Chain> chain;
  std::vector<std::string>
      chain_goldens;  ///< In place of `expected`, since the last step may not be open yet.

  /// Those that headers alone can open.
  [[nodiscard]] std::span<const OpenRequest> requests() const {
    return chain ? chain->opened() : std::span(&request, 1);
  }
};

/// Expands the sweeps, and validates every call from headers alone, so that a mistake shows before anything
/// is timed. A sweep may cross invalid points, as long as it has a valid one.
std::vector<BenchCase> open_bench_cases(std::span<const Case> cases, std::span<const Sweep> sweeps);

}  // namespace tensorop
