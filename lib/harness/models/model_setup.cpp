#include "harness/models/model_setup.hpp"

#include "runtime/memory.hpp"

namespace tensorop {

ModelSetup::ModelSetup(const Model& model, const ModelInputs& inputs, DeviceChoice devices)
    : model_(model),
      given_(inputs),
      devices_(std::move(devices)),
      spool_(MemoryShares(devices_.reference().info.max_memory).spool),
      readers_(open_readers(inputs, spool_)),
      interpreter_(another_interpreter()),
      shapes_(infer_shapes(model, interpreter_)) {
  for (const Error& error : shapes_.errors) {
    if (error.code() != ExitCode::unsupported)
      throw Error(error.code(), fmt::format("{}: {}", model.path, error.what()));
  }
}

ModelRunner& ModelSetup::choose_devices(ModelOptions options, IfNoneCan otherwise) {
  ModelRunner& runner =
      runner_.emplace(model_, devices_.targets(otherwise), devices_.reference(), std::move(options));
  runner.require_support(shapes_);
  return runner;
}

ModelRunner& ModelSetup::start(ModelOptions options, IfNoneCan otherwise) {
  ModelRunner& runner = choose_devices(std::move(options), otherwise);
  runner.compile(shapes_);
  return runner;
}

}  // namespace tensorop
