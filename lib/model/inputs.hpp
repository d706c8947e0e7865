#pragma once

// From the user's words to a model's inputs.

#include "io/archive_cache.hpp"
#include "model/walk.hpp"

namespace tensorop {

/// Tensors under a model's names for them.
using NamedSources = std::map<std::string, TensorSource>;

/// The members of an archive, or the tensor files of a folder as --dump writes them. Adds to `files`.
NamedSources open_named_tensors(const std::string& path, std::vector<std::filesystem::path>& files);

/// The value and the rest of "NAME=REST", if NAME is one of the model's.
std::optional<std::pair<Slot, std::string>> split_named(const Model& model, const std::string& text);

struct InputRequest {
  std::vector<std::string> tensors;  ///< In the graph's order, or as NAME=TENSOR.
  std::string archive;
  const NamedSources* dumped = nullptr;      ///< Where the others are looked for.
  bool may_draw = false;                     ///< Whether those that are still missing are drawn.
  std::map<std::string, std::int64_t> dims;  ///< Symbolic extents of drawn inputs.
  std::uint64_t seed = 0;
};

struct ModelInputs {
  struct Input {
    Port port;
    TensorSource source;
    bool drawn = false;
  };
  std::vector<Input> inputs;  ///< In the graph's order.
  std::vector<std::filesystem::path> files;
  std::vector<std::string> notes;  ///< What was drawn, and which extents were taken as 1.
  std::uint64_t seed = 0;          ///< For random nodes.
};

/// Reads only headers. Throws `bad_input` for an input that is missing, or does not match the model's.
ModelInputs open_inputs(const Model& model, const InputRequest& request);

/// Throws `bad_input` unless the source has the port's type and its fixed extents.
void require_match(const Port& port, const TensorSource& source);

/// A walk that has its inputs.
Walk start_walk(const Model& model, const ModelInputs& inputs, Spool& spool);

}  // namespace tensorop
