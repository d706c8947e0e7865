#pragma once

// From the user's words to a model's inputs.

#include "io/archive_cache.hpp"
#include "model/interpreter.hpp"
#include "model/member_forms.hpp"
#include "model/members.hpp"

namespace tensorop {

/// The value and the rest of "NAME=REST", if NAME is one of the model's.
std::optional<std::pair<Slot, std::string>> split_named(const Model& model, const std::string& text);

/// The tensors of an input or an output: one, or a sequence's. Nothing for an optional value that is absent.
using PortSources = std::optional<std::vector<TensorSource>>;

/// Those of the port's name; for a sequence NAME.0, NAME.1 and so on. Nothing if there are none.
PortSources members_for(const Port& port, const NamedSources& members);

/// One of ONNX's .pb files, for such a port.
PortSources open_sequence_or_optional(const std::filesystem::path& file, const Port& port);

struct InputRequest {
  std::vector<std::string> tensors;  ///< In the graph's order, or as NAME=TENSOR.
  std::string archive;
  const NamedSources* dumped = nullptr;  ///< Where the others are looked for.
  bool may_draw =
      false;  ///< Whether those that are still missing are drawn, and not only those without elements.
  std::map<std::string, std::int64_t> dims;  ///< Symbolic extents of drawn inputs.
  std::uint64_t seed = 0;
  MemberForms forms;      ///< Of the archive, and of what is dumped.
  bool converts = false;  ///< Whether `tensors` may have another float type, as members always may.
};

struct ModelInputs {
  /// A sequence has one for each element, whose name its port has. An optional value that is absent has one
  /// of TensorInfo::none().
  struct Input {
    Port port;
    TensorSource source;
    bool drawn = false;
    bool is_dumped = false;
    Channels channels = Channels::in_place;  ///< Where its file has them.
    std::optional<DType> stored_as;          ///< Its file's type, if that is another.
  };
  std::vector<Input> inputs;  ///< In the graph's order.
  std::vector<std::filesystem::path> files;
  std::vector<std::string> notes;  ///< What was drawn or fitted, and which extents were taken as 1.
  std::uint64_t seed = 0;          ///< For random nodes.

  /// Throws `bad_input` unless the sources have the port's type and its fixed extents.
  void add(const Port& port, const PortSources& sources, bool drawn = false);
};

/// Reads only headers. Throws `bad_input` for an input that is missing, or does not match the model's.
ModelInputs open_inputs(const Model& model, const InputRequest& request);

/// The same tensors for another model, in its float types. Its inputs go by name, or by place if no name is
/// the same.
ModelInputs same_inputs(const ModelInputs& inputs, const Model& other);

/// The data of each of `inputs.inputs`.
std::vector<TensorReader> open_readers(const ModelInputs& inputs, Spool& spool);

/// An interpreter that has its inputs.
Interpreter start_interpreter(const Model& model, const ModelInputs& inputs, Spool& spool);
/// The same from open readers. Two such interpreters share no buffer on a device.
Interpreter start_interpreter(const Model& model, const ModelInputs& inputs,
                              std::span<const TensorReader> readers, Spool& spool);

}  // namespace tensorop
