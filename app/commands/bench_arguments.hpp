#pragma once

#include "cli/model_flags.hpp"
#include "harness/models/profile.hpp"

namespace tensorop {

struct BenchArguments {
  std::string subject;
  std::vector<std::string> rest;
  std::vector<std::string> params;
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
