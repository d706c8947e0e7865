#pragma once

#include "harness/cases/tuning_store.hpp"

namespace tensorop {

/// Who chose the candidate that an operation ran with.
enum class Chosen { by_default, from_store, by_search, by_user };

constexpr std::string_view name_of(Chosen chosen) {
  if (chosen == Chosen::by_default) return "default";
  if (chosen == Chosen::from_store) return "stored";
  return chosen == Chosen::by_search ? "searched" : "forced";
}

/// Which candidate operations run with: the user's, else the stored one, else the default.
struct KernelSelection {
  std::string candidate;  ///< As --candidate takes it, so "default" passes over the store.
  TuningStore store;      ///< By default it holds nothing.

  /// Whether no other candidate may stand in. A user's kernel has none.
  [[nodiscard]] bool forces(const Operation& operation) const {
    return !candidate.empty() && candidate != "default" && !operation.own_kernel;
  }
  /// Empty for the default.
  [[nodiscard]] std::string candidate_for(const DeviceInfo& device, const Operation& operation) const {
    if (forces(operation)) return candidate;
    return candidate.empty() && device.api != Api::ref ? store.find(device, operation) : "";
  }
};

}  // namespace tensorop
