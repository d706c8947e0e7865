#include "runtime/job.hpp"

#include "runtime/engine.hpp"
#include "runtime/planning.hpp"
#include "runtime/reference_stream.hpp"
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
    return checked_time(std::nullopt, watch.seconds());
  }

  Tensor download(int output, Range range) override { return outputs_.at(output).view(range); }

 private:
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
};

}  // namespace

JobPhases& JobPhases::operator+=(const JobPhases& more) {
  for (const auto phase :
       {&JobPhases::setup, &JobPhases::compile, &JobPhases::upload, &JobPhases::download, &JobPhases::load,
        &JobPhases::save, &JobPhases::background_load, &JobPhases::background_save}) {
    this->*phase += more.*phase;
  }
  return *this;
}

KernelTime checked_time(std::optional<double> device_seconds, double host_seconds) {
  // No launch is this quick: a timer that says so is not measuring (llvmpipe's reports about 1 ns).
  constexpr double shortest_launch = 200e-9;
  // What submitting and waiting may add on the host's side.
  constexpr double longest_overhead = 5e-3;
  const bool believable = device_seconds && *device_seconds >= shortest_launch &&
                          *device_seconds <= 1.05 * host_seconds + 2e-6 &&
                          *device_seconds >= (host_seconds - longest_overhead) / 4;
  if (believable) return {*device_seconds, Timer::device, host_seconds};
  return {host_seconds, Timer::host, host_seconds};
}

Job::Job(const Target& target, const Operation& operation, std::span<const Tensor> inputs,
         const JobOptions& options) {
  if (target.device == nullptr) {
    engine_ = std::make_unique<ReferenceEngine>(operation, inputs);
  } else if (fits_whole(target.info, operation, lower(operation, inputs), options.tuning)) {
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
