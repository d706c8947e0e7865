#include "harness/models/model_setup.hpp"

#include "runtime/memory.hpp"

namespace tensorop {

ModelSetup::ModelSetup(const Model& model, const ModelInputs& inputs, DeviceChoice devices)
    : original_(model),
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

void ModelSetup::fuse(const std::set<Slot>& kept, bool for_narrowing) {
  fusion::Options options =
      fusion::Options::for_device(devices_.targets(IfNoneCan::take_reference).front().info.features);
  options.with_literals = !for_narrowing;
  fused_ = std::make_shared<const FusedModel>(tensorop::fuse(original_, interpreter_, kept, options));
  interpreter_ = another_interpreter();
  shapes_ = infer_shapes(model(), interpreter_);
}

ModelRunner& ModelSetup::original_runner() {
  if (original_runner_) return *original_runner_;
  return original_runner_.emplace(original_, std::vector{devices_.reference()}, devices_.reference(),
                                  ModelOptions{.allow_unsupported = true});
}

ModelRunner& ModelSetup::choose_devices(ModelOptions options, IfNoneCan otherwise) {
  ModelRunner& runner =
      runner_.emplace(model(), devices_.targets(otherwise), devices_.reference(), std::move(options));
  runner.require_support(shapes_);
  return runner;
}

ModelRunner& ModelSetup::start(ModelOptions options, IfNoneCan otherwise) {
  ModelRunner& runner = choose_devices(std::move(options), otherwise);
  runner.compile(shapes_);
  return runner;
}

void ModelSetup::stop() {
  interpreter_ = another_interpreter();
  runner_.reset();
}

}  // namespace tensorop
