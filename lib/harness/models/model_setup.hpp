#pragma once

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

  [[nodiscard]] const InferredShapes& shapes() const { return shapes_; }
  [[nodiscard]] const std::vector<TensorReader>& inputs() const { return readers_; }
  Spool& spool() { return spool_; }
  /// It stands at the first node, until someone drives it.
  Interpreter& interpreter() { return interpreter_; }
  /// One that shares no buffer on a device with that.
  Interpreter another_interpreter() { return start_interpreter(model_, given_, readers_, spool_); }

  /// Throws `unsupported` with all the nodes that the devices cannot run, unless the options allow those.
  ModelRunner& choose_devices(ModelOptions options, IfNoneCan otherwise = IfNoneCan::refuse);
  /// The same, and compiles the programs that no cache has.
  ModelRunner& start(ModelOptions options, IfNoneCan otherwise = IfNoneCan::refuse);

 private:
  const Model& model_;
  const ModelInputs& given_;
  DeviceChoice devices_;
  Spool spool_;
  std::vector<TensorReader> readers_;
  Interpreter interpreter_;
  InferredShapes shapes_;
  std::optional<ModelRunner> runner_;
};

}  // namespace tensorop
