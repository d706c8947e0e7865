#pragma once

// What `compare` of tensors and `compare` of models share.

#include "cli/model_flags.hpp"

namespace tensorop {

struct CompareArguments {
  std::string actual;
  std::string expected;
  std::string heatmap;
  bool force = false;
  bool common = false;
  std::optional<double> min_snr;
  std::optional<std::uint64_t> seed;
  StatedTolerance tolerance;
  ReportFlags report;
  std::string plot;

  std::vector<std::string> tensors;
  ModelFlags model;
  DeviceFlags device;
};

/// All of `compare`, where both are models that are given inputs.
ExitCode compare_as_models(const CompareArguments& arguments);

}  // namespace tensorop
