#pragma once

// Parts of a model as ONNX's test folders, with the reference's values.

#include "harness/cases/failure_store.hpp"
#include "harness/porting/part_values.hpp"

namespace tensorop {

/// What a written folder holds, for a report.
struct PartSummary {
  struct End {
    std::string name;
    TensorInfo info;  ///< TensorInfo::none() for a sequence, or an optional value that holds nothing.
  };

  std::filesystem::path folder;
  std::vector<const FileNode*> nodes;  ///< But for Constants.
  std::vector<End> inputs;
  std::vector<End> outputs;
};

PartSummary summary_of(const ModelParts& parts, const ModelPart& part, const PartValues& values,
                       const std::filesystem::path& folder);

/// With no `from`, the part starts at the model's inputs, and with no `to` it ends at its outputs.
PartSummary extract_part(const ModelFile& file, const ModelInputs& inputs, std::span<const std::string> from,
                         std::span<const std::string> to, const std::filesystem::path& folder,
                         const RunPlace& place);

/// Adds a folder for each failed node, from the last values that the goldens have; with none, from the node's
/// own inputs. If that fails, the result's message says why.
void save_failed_parts(const ModelFile& file, const ModelInputs& inputs, const NamedSources& goldens,
                       std::span<CaseResult> results, FailureStore& store, const RunPlace& place);

}  // namespace tensorop
