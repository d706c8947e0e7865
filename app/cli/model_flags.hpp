#pragma once

#include "cli/shared_flags.hpp"
#include "cli/terminal.hpp"
#include "harness/models/model_runner.hpp"
#include "model/inputs.hpp"

namespace tensorop {

/// The flags that mean something only for a model.
struct ModelFlags {
  std::string inputs;
  std::map<std::string, std::int64_t> dims;
  Renames renames;
  bool draws = false;

  /// Adds --inputs, --rename and --dim.
  void add_to(Command& command, bool draws_inputs);
  /// Adds another flag that is only for models.
  void add(Command& command, Option option);
  /// Throws if one was given, for a command that has no model.
  void refuse_any() const;

  /// Opens the inputs, and prints the notes on them.
  [[nodiscard]] ModelInputs open(const Model& model, std::vector<std::string> tensors,
                                 std::optional<std::uint64_t> seed,
                                 const NamedSources* dumped = nullptr) const;

 private:
  std::string given_;
};

/// Throws if a flag that is only for operators or case files was given with a model.
void refuse_with_model(bool given, std::string_view flag);

/// With notes and progress on the terminal. `progress` must outlive them.
ModelOptions model_options(const DeviceFlags& device, Progress& progress);

}  // namespace tensorop
