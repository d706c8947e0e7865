#include "runtime/job.hpp"

#include "plan/if_supported.hpp"
#include "runtime/engine.hpp"
#include "runtime/planning.hpp"
#include "runtime/reference_stream.hpp"
#include "runtime/schedule.hpp"
#include "tensor/stopwatch.hpp"

namespace tensorop {
namespace {

class ReferenceEngine final : public Job::Engine {
 public:
  ReferenceEngine(const Operation& what, std::span<const Tensor> inputs)
      : inputs_(inputs.begin(), inputs.end()) {
    operation = what;
    kernels = {"reference"};
    for (const TensorInfo& output : operation.outputs) outputs_.emplace_back(output);
  }

  void retune(const std::string& /*candidate*/) override {}

  KernelTime run() override {
    const Stopwatch watch;
    for (int output = 0; output < std::ssize(outputs_); ++output)
      stream_reference(operation, inputs_, output, *memory_store(outputs_[output]));
    const double seconds = watch.seconds();
    return {seconds, Timer::host, seconds};
  }

  Tensor download(int output, Range range) override { return outputs_.at(output).view(range); }

 private:
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
};

bool fits_whole(const DeviceInfo& device, const Operation& operation, std::span<const Tensor> inputs,
                const std::string& tuning) {
  const Lowering lowering = lower(operation, inputs);
  return is_supported([&] { make_plan(device, operation, lowering, tuning); });
}

}  // namespace

std::vector<std::string> planned_kernels(const DeviceInfo& device, const Operation& operation,
                                         std::span<const Tensor> inputs, const std::string& tuning) {
  if (device.backend == Backend::ref) return {"reference"};
  return Schedule(device, operation, inputs, tuning, Schedule::Cut::if_needed).kernels();
}

std::vector<std::string> tuning_candidates(const DeviceInfo& device, const Operation& operation,
                                           std::span<const Tensor> inputs) {
  if (device.backend == Backend::ref) return {};
  const Lowering lowering = lower(operation, inputs);
  if (lowering.steps.empty() || Schedule(device, operation, inputs, "", Schedule::Cut::if_needed).is_cut())
    return {};
  return candidate_names(lowering, device.limits);
}

JobPhases& JobPhases::operator+=(const JobPhases& more) {
  for (const auto phase :
       {&JobPhases::setup, &JobPhases::compile, &JobPhases::upload, &JobPhases::download, &JobPhases::load,
        &JobPhases::save, &JobPhases::background_load, &JobPhases::background_save}) {
    this->*phase += more.*phase;
  }
  return *this;
}

Job::Job(const Target& target, const Operation& operation, std::span<const Tensor> inputs,
         const JobOptions& options) {
  if (target.device == nullptr) {
    engine_ = std::make_unique<ReferenceEngine>(operation, inputs);
  } else if (fits_whole(target.info, operation, inputs, options.tuning)) {
    engine_ = make_device_engine(target, operation, inputs, options);
  } else {
    engine_ = make_windowed_engine(target, operation, inputs, options);
  }
}

Job::Job(Job&& other) noexcept = default;
Job& Job::operator=(Job&& other) noexcept = default;
Job::~Job() = default;

void Job::retune(const std::string& tuning) {
  engine_->retune(tuning);
}

KernelTime Job::run() {
  return engine_->run();
}

Tensor Job::download(int output) {
  const TensorInfo& info = engine_->operation.outputs.at(output);
  return download(output, {0, info.elements()}).reshaped(info.shape);
}

Tensor Job::download(int output, Range range) {
  const Stopwatch watch;
  Tensor result = engine_->download(output, range);
  engine_->phases.download += watch.seconds();
  return result;
}

const std::vector<std::string>& Job::kernels() const {
  return engine_->kernels;
}

const std::string& Job::tuning() const {
  return engine_->tuning;
}

const JobPhases& Job::phases() const {
  return engine_->phases;
}

}  // namespace tensorop
