#pragma once

#include "harness/models/device_run.hpp"
#include "harness/runners/model_expectations.hpp"
#include "harness/runners/run_options.hpp"

namespace tensorop {

/// What `run` takes only for a model.
struct ModelRunOptions {
  ModelOptions nodes;
  std::string dump;
  std::optional<double> min_snr;
  bool fuse = false;
  bool keeps_values = true;  ///< Whether the report gets the outputs that go to no file.
  MemberForms forms;         ///< For --expect.
};

/// What `run` did with a model, or with --dry-run would do.
struct ModelRunReport {
  struct Output {
    std::string name;
    std::optional<TensorInfo> info;  ///< Nothing where a dry run cannot tell.
    std::string path;
    std::optional<TensorReader> values;
    std::optional<Closeness> to_reference;  ///< Against a whole run of the reference.
  };

  const Model& model;
  const ModelInputs& inputs;
  std::vector<Output> outputs;
  bool takes_standard_output = false;
  std::optional<DeviceInfo> device;
  bool dry_run = false;  ///< If so, the rest is empty.
  bool verified = false;
  std::vector<CaseResult> nodes;
  std::vector<OutputCheck> checks;
  std::vector<MemberRecord> archives;  ///< Those of --expect.
  std::optional<DType> narrow;
  std::vector<NarrowLoss> losses;
  std::shared_ptr<const FusedModel> fused;  ///< Whose nodes those are, under --fuse.
  std::string dump;
  std::int64_t dumped = 0;
  std::int64_t peak_bytes = 0;
  Phases phases;
  double total_seconds = 0;

  [[nodiscard]] std::int64_t count(CaseStatus status) const;
  [[nodiscard]] CaseStatus nodes_verdict() const;
  /// The worst status of any check. A node that ran on ref in place of the device is none.
  [[nodiscard]] CaseStatus verdict() const;
};

/// Runs a model on one device, and checks it. `request` has the words that named the inputs.
ModelRunReport run_model(const Model& model, const ModelInputs& inputs, const Request& request,
                         const DeviceChoice& devices, const RunOptions& options, const ModelRunOptions& more);

}  // namespace tensorop
