#pragma once

#include "fusion/fused_model.hpp"
#include "harness/execute/device_choice.hpp"
#include "harness/models/model_runner.hpp"
#include "model/inputs.hpp"

namespace tensorop {

/// Takes a model and its inputs to where its first node can run, for `run`, `test` and `bench`.
class ModelSetup {
 public:
  /// Opens the inputs and infers the shapes, without a driver. Throws for the first node that is not valid.
  /// The model, the inputs and the devices must outlive this.
  ModelSetup(const Model& model, const ModelInputs& inputs, DeviceChoice devices);
  ModelSetup(const ModelSetup&) = delete;
  ModelSetup& operator=(const ModelSetup&) = delete;

  /// From here on the model is one of groups, which suit the first device. It still makes the `kept` values.
  /// With `for_narrowing`, a group can run in another float type.
  void fuse(const std::set<Slot>& kept = {}, bool for_narrowing = false);
  /// Null without that.
  [[nodiscard]] const std::shared_ptr<const FusedModel>& fused() const { return fused_; }
  [[nodiscard]] const Model& model() const { return fused_ ? fused_->model : original_; }

  /// The model of the file on the reference, for the checks that go back to its nodes.
  ModelRunner& original_runner();
  Interpreter original_interpreter() { return interpreter_for(original_); }
  /// For a model that has the same inputs.
  Interpreter interpreter_for(const Model& model) {
    return start_interpreter(model, given_, readers_, spool_);
  }

  [[nodiscard]] const InferredShapes& shapes() const { return shapes_; }
  [[nodiscard]] const std::vector<TensorReader>& inputs() const { return readers_; }
  Spool& spool() { return spool_; }
  /// It stands at the first node, until someone drives it.
  Interpreter& interpreter() { return interpreter_; }
  /// One that shares no buffer on a device with that.
  Interpreter another_interpreter() { return interpreter_for(model()); }

  /// Throws `unsupported` with all the nodes that the devices cannot run, unless the options allow those.
  ModelRunner& choose_devices(ModelOptions options, IfNoneCan otherwise = IfNoneCan::refuse);
  /// The same, and compiles the programs that no cache has.
  ModelRunner& start(ModelOptions options, IfNoneCan otherwise = IfNoneCan::refuse);

  /// Ends the runner, and frees what it has on the devices.
  void stop();

 private:
  const Model& original_;
  std::shared_ptr<const FusedModel> fused_;
  const ModelInputs& given_;
  DeviceChoice devices_;
  Spool spool_;
  std::vector<TensorReader> readers_;
  Interpreter interpreter_;
  InferredShapes shapes_;
  std::optional<ModelRunner> runner_;
  std::optional<ModelRunner> original_runner_;
};

}  // namespace tensorop
