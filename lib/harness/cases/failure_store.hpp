#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "harness/cases/case_result.hpp"
#include "harness/cases/request.hpp"
#include "harness/compare/tolerance.hpp"

namespace tensorop {

struct Failure {
  const CaseResult& result;
  const OpenRequest& request;
  const StatedTolerance& tolerance;
  std::span<const Tensor> inputs;
  std::span<const Tensor> actual;  ///< Empty where the device gave no result.
  std::span<const std::optional<Tensor>> expected;
};

/// Keeps each failure in a folder of its own, which reproduces it wherever it is copied.
class FailureStore {
 public:
  /// Refuses a folder that could not be written, and creates nothing.
  explicit FailureStore(std::filesystem::path folder);

  /// The path for one more failure.
  std::filesystem::path add_folder(const CaseResult& result);
  /// Returns the new case file.
  std::filesystem::path save(const Failure& failure);

 private:
  std::filesystem::path folder_;
  std::map<std::string, int> uses_of_name_;
};

}  // namespace tensorop
