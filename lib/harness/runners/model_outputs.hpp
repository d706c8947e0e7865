#pragma once

#include "io/archive_writer.hpp"
#include "io/folder_writer.hpp"
#include "io/output_files.hpp"
#include "model/inferred_shapes.hpp"
#include "model/inputs.hpp"

namespace tensorop {

/// Where a model's values go: each -o, and --dump. Construct it before the work: that refuses what cannot be
/// written. No file appears before `commit`.
class ModelOutputs {
 public:
  ModelOutputs(const Model& model, std::span<const std::string> outputs, std::string dump, OutputFiles files,
               const InferredShapes& inferred);

  /// Writes it to the files that -o gave it.
  void save(Slot slot, const Value& value, Spool& spool);
  /// Passes over what is no tensor.
  void dump(const std::string& name, const Value& value);
  /// For a value inside a node's subgraphs. If another has its name, the node's goes before it.
  void dump_inner(const Node& outer, Slot slot, const Value& value);
  /// `results` are the model's outputs, for an archive of them.
  void commit(std::span<const NamedValue> results);

  /// The values that have a file of their own.
  [[nodiscard]] std::vector<Slot> slots() const;
  /// Empty if the value is not saved.
  [[nodiscard]] std::string path_of(Slot slot) const;
  [[nodiscard]] std::int64_t dumped() const { return dumped_; }
  [[nodiscard]] bool takes_standard_output() const { return files_.takes_standard_output(); }

 private:
  void open_dump();

  const Model& model_;
  OutputFiles files_;
  std::multimap<Slot, OutputPlace> files_of_;
  std::optional<OutputPlace> archive_;
  std::string dump_path_;
  std::optional<ArchiveWriter> dump_;
  std::optional<FolderWriter> folder_;  ///< In place of `dump_`.
  std::set<std::string> inner_names_;
  std::int64_t dumped_ = 0;
};

}  // namespace tensorop
