#pragma once

// ONNX's test folders: a model.onnx beside test_data_set_N/input_N.pb and output_N.pb.

#include "harness/runners/golden_runner.hpp"
#include "model/model.hpp"

namespace tensorop {

/// One set of data of one folder.
struct FolderCase {
  std::string name;  ///< The folder's, and the set's if there are several.
  std::filesystem::path folder;
  std::filesystem::path data_set;
};

/// Those of `path` itself; or if it is no test folder, of all below it, in a fixed order.
std::vector<FolderCase> find_folder_cases(const std::filesystem::path& path);

/// Runs whole models on devices that are started once, and checks their outputs.
class FolderRunner {
 public:
  FolderRunner(const DeviceChoice& devices, GoldenOptions options);

  /// One result for each device. Whatever goes wrong is in the results.
  std::vector<CaseResult> run(const FolderCase& test);

  /// Whether a model or its data was damaged, which is bad input and no mere failure.
  [[nodiscard]] bool met_bad_input() const { return met_bad_input_; }

 private:
  struct Loaded;
  /// Whether the bounds that are carried through the model allow for one tensor of an output.
  bool earlier_nodes_explain(const Loaded& loaded, std::pair<Slot, std::size_t> element, const Value& actual,
                             const Tensor& golden);
  void run_on(const Target& target, const Loaded& loaded, CaseResult& result);

  GoldenOptions options_;
  Sessions sessions_;
  std::vector<Target> targets_;
  Target host_;
  std::optional<FailureStore> failures_;
  bool met_bad_input_ = false;
};

}  // namespace tensorop
