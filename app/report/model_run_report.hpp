#pragma once

#include "cli/shared_flags.hpp"
#include "cli/terminal.hpp"
#include "harness/models/device_run.hpp"
#include "model/inputs.hpp"

namespace tensorop {

/// What `run` did with a model, or with --dry-run would do.
struct ModelRunReport {
  struct Output {
    std::string name;
    std::optional<TensorInfo> info;  ///< Nothing where a dry run cannot tell.
    std::string path;
    std::optional<TensorReader> values;
    std::optional<Closeness> to_reference;  ///< Against a whole run of the reference.
  };
  struct Check {
    std::string output;
    std::string against;
    Comparison comparison;
    Closeness closeness;
  };

  const Model& model;
  const ModelInputs& inputs;
  std::vector<Output> outputs;
  std::optional<DeviceInfo> device;
  bool dry_run = false;  ///< If so, the rest is empty.
  bool verified = false;
  std::vector<CaseResult> nodes;
  std::vector<Check> checks;
  std::optional<DType> narrow;
  std::vector<NarrowLoss> losses;
  std::string dump;
  std::int64_t dumped = 0;
  std::int64_t peak_bytes = 0;
  Phases phases;
  double total_seconds = 0;

  [[nodiscard]] std::int64_t count(CaseStatus status) const;
  /// The worst status of any check. A node that ran on ref in place of the device is none.
  [[nodiscard]] CaseStatus verdict() const;
};

void print_model_run_report(const Console& console, const ModelRunReport& report, const ReportFlags& flags);

}  // namespace tensorop
