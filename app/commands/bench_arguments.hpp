#pragma once

#include "cli/model_flags.hpp"
#include "harness/bench/profile.hpp"

namespace tensorop {

struct BenchArguments {
  std::vector<Request> earlier;  ///< The steps of a chain but the last.
  Request request;               ///< In place of an operator and its inputs, it may name suites or a model.
  std::vector<std::string> filters;
  std::vector<std::string> sweeps;
  std::string csv;
  std::string plot;
  std::string baseline;
  std::string max_slowdown;
  std::string candidate;
  bool strict = false;
  bool hot = false;
  bool tune = false;
  bool show_candidates = false;
  std::optional<std::uint64_t> seed;
  StatedTolerance tolerance;
  DeviceFlags device;
  ReportFlags report;

  ModelFlags model;
  bool allow_unsupported = false;
};

/// A case for each step, on the tensors that the steps before it give on the first device.
std::vector<BenchCase> chain_cases(const BenchArguments& arguments, Devices& devices);

/// A model that is valid as far as its shapes tell.
class BenchedModel {
 public:
  explicit BenchedModel(const BenchArguments& arguments);

  [[nodiscard]] const std::vector<std::filesystem::path>& files() const { return inputs_.files; }
  /// Runs it once, on the first device.
  ModelProblems problems(Devices& devices) const;

 private:
  const BenchArguments& arguments_;
  Model model_;
  ModelInputs inputs_;
};

}  // namespace tensorop
