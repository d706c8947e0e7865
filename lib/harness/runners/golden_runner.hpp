#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/cases/case_file.hpp"
#include "harness/cases/case_result.hpp"
#include "harness/cases/failure_store.hpp"
#include "harness/execute/chain.hpp"
#include "harness/execute/execution.hpp"

namespace tensorop {

struct GoldenOptions {
  StatedTolerance tolerance;          ///< Overrides the cases'.
  std::optional<std::uint64_t> seed;  ///< Overrides the cases'.
  bool update = false;                ///< Writes .npy goldens that are missing.
  bool force = false;                 ///< With `update`, also replaces those that differ.
  std::filesystem::path save_failures;
  KernelSelection kernels;
  bool fuse = false;
  std::function<void(std::string_view)> on_note;
};

/// Runs cases on devices that are started once.
class GoldenRunner {
 public:
  /// Throws `unsupported` where a name is no device's.
  GoldenRunner(DeviceChoice devices, GoldenOptions options);

  /// One result for each device. Whatever goes wrong is in the results.
  std::vector<CaseResult> run(const Case& test);

  /// With `auto`, the one that is tried first.
  [[nodiscard]] const DeviceInfo& first_device() const { return targets_.front().info; }
  /// The goldens that `update` has written so far.
  [[nodiscard]] const std::vector<std::filesystem::path>& written() const { return written_; }
  /// The exit code for a golden that could not be written, if there was one.
  [[nodiscard]] std::optional<ExitCode> write_failure() const { return write_failure_; }

 private:
  struct LoadedStep;
  using Step = std::shared_ptr<LoadedStep>;

  [[nodiscard]] Step load(const Case& test, const ChainStep& step) const;
  [[nodiscard]] std::vector<CaseResult> same_on_all(const Case& test, CaseStatus status,
                                                    const std::string& message) const;
  /// The devices share the `first` step.
  CaseResult run_on(const Target& target, const Case& test, const Chain& chain, const Step& first);
  /// Runs and checks one step, and adds to the result.
  CheckResult run_step(const Target& target, const Case& test, LoadedStep& step, CaseResult& result);
  /// The report of each output that is wrong. With `update`, it writes those that it may.
  CheckResult report_or_update(const Case& test, LoadedStep& step, const Findings& found, bool may_update);
  /// Writes an output's golden if `update` may. Returns why it did not, or nothing if it did.
  std::optional<std::string> update(const Case& test, Job& job, int output, const Tensor& result);
  void update_from_reference(const Case& test, Job& job);
  void save_failure_of(LoadedStep& step, CaseResult& result);

  DeviceChoice devices_;
  Sessions sessions_;
  std::vector<Target> targets_;
  GoldenOptions options_;
  std::optional<FailureStore> failures_;
  std::vector<std::filesystem::path> written_;
  std::set<std::filesystem::path> fresh_;  ///< The same, for looking up.
  std::optional<ExitCode> write_failure_;
};

}  // namespace tensorop
