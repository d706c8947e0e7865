#pragma once

// What the parts of `run` share: its arguments, and the files that they name.

#include <optional>
#include <string>
#include <vector>

#include "cli/model_flags.hpp"
#include "harness/cases/request.hpp"
#include "io/output_files.hpp"
#include "report/run_report.hpp"

namespace tensorop {

struct RunArguments {
  std::vector<Request> earlier;  ///< The steps of a chain but the last.
  Request request;
  std::vector<std::string> outputs;
  std::vector<std::string> expect;
  std::string candidate;
  bool verify = false;
  bool dry_run = false;
  bool force = false;
  std::optional<std::uint64_t> seed;
  StatedTolerance tolerance;
  DeviceFlags device;
  ReportFlags report;

  ModelFlags model;
  std::string dump;
  std::optional<DType> narrow;
  std::optional<double> min_snr;
  bool allow_unsupported = false;
};

/// Everything that can be refused from headers alone has been.
struct CheckedRun {
  OpenRequest request;
  std::vector<TensorSource> expected;
  OutputFiles files;
  std::vector<OutputPlace> places;  ///< May be fewer than the outputs.

  /// Room for an output, whether or not it is saved.
  TensorOutput start_output(std::size_t index, const TensorInfo& info, Spool& spool) {
    return index < places.size() ? files.start(places[index], info, spool)
                                 : TensorOutput(info, nullptr, spool);
  }
  [[nodiscard]] std::vector<std::string> output_paths() const;
};

/// Opens the goldens and the outputs of a request, or of a chain's last step, which also reads `other_files`.
CheckedRun check_run(const RunArguments& arguments, const std::optional<TensorSource>& first = {},
                     const std::vector<std::filesystem::path>& other_files = {});

/// All of `run`, for an operator after any `earlier` steps.
ExitCode run_chain(const RunArguments& arguments);

/// Prints the report, and returns the verdict.
ExitCode finish_run(const RunArguments& arguments, const CheckedRun& run, const RunReport& report);

/// All of `run`, where `request.op` is a model.
ExitCode run_model(const RunArguments& arguments);

}  // namespace tensorop
