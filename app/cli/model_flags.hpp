#pragma once

#include "cli/shared_flags.hpp"
#include "cli/terminal.hpp"
#include "harness/models/plain_run.hpp"
#include "model/inputs.hpp"

namespace tensorop {

/// The flags that mean something only for a model.
struct ModelFlags {
  std::vector<std::string>
      inputs;  ///< Each --inputs. Only the last counts, but for a command that takes samples.
  std::map<std::string, std::int64_t> dims;
  MemberForms forms;
  bool draws = false;
  bool only_models = false;  ///< Whether the command takes nothing else, so that its help need not say so.

  /// Adds --inputs, --rename, --layout and --dim.
  void add_to(Command& command, bool draws_inputs);
  /// The arguments MODEL and INPUT, for a command that takes only models, and those flags.
  void add_with_arguments(Command& command, std::string& model, std::vector<std::string>& tensors,
                          bool draws_inputs);
  [[nodiscard]] std::string archive() const { return inputs.empty() ? "" : inputs.back(); }
  /// Adds another flag that is only for models.
  void add(Command& command, Option option);
  [[nodiscard]] bool any_given() const { return !given_.empty(); }
  /// Throws if one was given, for a command that has no model.
  void refuse_any() const;

  [[nodiscard]] InputRequest request(std::vector<std::string> tensors,
                                     std::optional<std::uint64_t> seed) const;
  /// Opens the inputs, and prints the notes on them.
  [[nodiscard]] static ModelInputs open(const Model& model, const InputRequest& request);

 private:
  std::string given_;
};

/// Throws if a flag that is only for operators or case files was given with a model.
void refuse_with_model(bool given, std::string_view flag);

/// --float, which takes f16 or bf16; and f32 for neither.
Option float_option(std::string help, std::optional<DType>& type);
Option keep_option(std::vector<std::string>& globs);

/// Throws if the choice is of several devices.
RunPlace place_on_one(const DeviceChoice& devices, ModelOptions options);

/// With notes and progress on the terminal. `progress` must outlive them.
ModelOptions model_options(const DeviceFlags& device, Progress& progress);

}  // namespace tensorop
