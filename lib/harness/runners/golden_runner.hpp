#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/cases/case_file.hpp"
#include "harness/cases/case_result.hpp"
#include "harness/cases/failure_store.hpp"
#include "harness/cases/tuning_store.hpp"
#include "runtime/session.hpp"

namespace tensorop {

struct GoldenOptions {
  StatedTolerance tolerance;          ///< Overrides the cases'.
  std::optional<std::uint64_t> seed;  ///< Overrides the cases'.
  bool update = false;                ///< Writes .npy goldens that are missing.
  bool force = false;                 ///< With `update`, also replaces those that differ.
  std::filesystem::path save_failures;
  TuningStore tuning;  ///< By default it holds nothing.
  std::function<void(std::string_view)> on_note;
};

/// Runs cases on devices that are started once.
class GoldenRunner {
 public:
  /// `device_names` are as -d takes them. Throws `unsupported` where one names no device.
  GoldenRunner(Devices& devices, const std::vector<std::string>& device_names, GoldenOptions options);

  /// One result for each device. Whatever goes wrong is in the results.
  std::vector<CaseResult> run(const Case& test);

  /// With `auto`, the one that is tried first.
  [[nodiscard]] const DeviceInfo& first_device() const { return targets_.front().info; }
  /// The goldens that `update` has written so far.
  [[nodiscard]] const std::vector<std::filesystem::path>& written() const { return written_; }
  /// The exit code for a golden that could not be written, if there was one.
  [[nodiscard]] std::optional<ExitCode> write_failure() const { return write_failure_; }

 private:
  struct LoadedCase;

  [[nodiscard]] LoadedCase load(const Case& test, const Request& request) const;
  [[nodiscard]] std::vector<CaseResult> same_on_all(const Case& test, CaseStatus status,
                                                    const std::string& message) const;
  CaseResult run_on(const Target& named, const Case& test, LoadedCase& loaded);
  /// The report of each output that is wrong; empty if all are right.
  CheckResult check(const Case& test, LoadedCase& loaded, const std::vector<Tensor>& actual);
  /// Writes an output's golden if `update` may. Returns why it did not, or nothing if it did.
  std::optional<std::string> update(const Case& test, LoadedCase& loaded, int output, const Tensor& result);
  void update_from_reference(const Case& test, LoadedCase& loaded);

  Devices& devices_;
  Sessions sessions_;
  std::vector<Target> targets_;
  bool automatic_ = false;  ///< Another device may stand in, where the one target cannot do a case.
  GoldenOptions options_;
  std::optional<FailureStore> failures_;
  std::vector<std::filesystem::path> written_;
  std::set<std::filesystem::path> fresh_;  ///< The same, for looking up.
  std::optional<ExitCode> write_failure_;
};

}  // namespace tensorop
