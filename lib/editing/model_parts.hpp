#pragma once

// Cutting a model's main graph. The pieces are the file's own nodes, so a call of a function, an If or a Loop
// is taken whole or not at all.

#include <set>

#include "model/model_file.hpp"

namespace tensorop {

/// Places among the main graph's nodes in the file.
using NodePlaces = std::set<std::size_t>;

struct ModelPart {
  NodePlaces nodes;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  /// Values of other nodes that it has as initialisers. The rest of what it reads are the file's own.
  std::vector<Slot> folded;
};

class ModelParts {
 public:
  /// `given` are the model's inputs that have been given values. The file must outlive this.
  ModelParts(const ModelFile& file, std::set<Slot> given);

  [[nodiscard]] const ModelFile& file() const { return file_; }
  [[nodiscard]] const FileNode& node(std::size_t place) const { return file_.main().nodes[place]; }
  /// With what its subgraphs read.
  [[nodiscard]] const std::vector<Slot>& reads(std::size_t place) const { return reads_[place]; }
  [[nodiscard]] std::optional<std::size_t> maker_of(Slot slot) const;
  [[nodiscard]] bool is_constant(std::size_t place) const;
  /// The node that is, or holds, the model's node of that name.
  [[nodiscard]] std::optional<std::size_t> holder_of(const std::string& name) const;
  /// The nodes that feed one, or that it feeds, but for Constants.
  [[nodiscard]] NodePlaces neighbours(std::size_t place) const;

  /// Throws `bad_input` for a name that is no value of the main graph.
  [[nodiscard]] Slot slot_of(const std::string& name) const;
  /// The nodes that some values depend on, back to those that are known.
  [[nodiscard]] NodePlaces ancestors(std::span<const Slot> values,
                                     const std::function<bool(Slot)>& is_known) const;

  /// Those nodes, with the Constants that they read. Its outputs are what the rest of the model takes from
  /// them. `is_input` makes an input of a constant too.
  [[nodiscard]] ModelPart part_of(NodePlaces nodes, const std::function<bool(Slot)>& is_input = {}) const;
  /// Throws `bad_input` unless each of `from` is an input of the part, and a node makes each of `to`.
  [[nodiscard]] ModelPart part_between(std::span<const Slot> from, std::span<const Slot> to) const;

 private:
  [[nodiscard]] std::string quoted(Slot slot) const;

  const ModelFile& file_;
  std::set<Slot> given_;
  std::vector<std::vector<Slot>> reads_;
  std::unordered_map<Slot, std::size_t> makers_;
  std::unordered_multimap<Slot, std::size_t> readers_;
  std::unordered_map<std::string_view, std::size_t> holders_;
};

}  // namespace tensorop
