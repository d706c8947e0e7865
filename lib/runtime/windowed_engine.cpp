#include "runtime/engine.hpp"
#include "runtime/stream.hpp"
#include "tensor/stopwatch.hpp"

namespace tensorop {
namespace {

// Every run moves all the data, since the device cannot keep it.
class WindowedEngine final : public Job::Engine {
 public:
  WindowedEngine(const Target& target, const Operation& what, std::span<const Tensor> inputs,
                 const JobOptions& options)
      : device_(*target.device),
        schedule_(target.info, what, inputs, options.tuning, Schedule::Cut::if_needed),
        options_{.guard_outputs = options.guard_outputs} {
    operation = what;
    kernels = schedule_.kernels();
    for (const Tensor& input : inputs) ends_.inputs.push_back(memory_store(input));
  }

  void retune(const std::string& /*candidate*/) override {}

  KernelTime run() override {
    // Callers may still hold the last run's.
    outputs_.clear();
    ends_.outputs.clear();
    for (const TensorInfo& output : operation.outputs)
      ends_.outputs.push_back(memory_store(outputs_.emplace_back(output)));
    Spool spool(INT64_MAX);
    const Stopwatch watch;
    StreamTimes times = stream(device_, schedule_, ends_, spool, options_);
    phases = times.phases;
    times.kernel.other_seconds = watch.seconds() - times.kernel.host_seconds;
    kernels = times.kernels;
    return times.kernel;
  }

  Tensor download(int output, Range range) override { return outputs_.at(output).view(range); }

 private:
  Device& device_;
  Schedule schedule_;
  StreamOptions options_;
  StreamEnds ends_;
  std::vector<Tensor> outputs_;
};

}  // namespace

std::unique_ptr<Job::Engine> make_windowed_engine(const Target& target, const Operation& operation,
                                                  std::span<const Tensor> inputs, const JobOptions& options) {
  return std::make_unique<WindowedEngine>(target, operation, inputs, options);
}

}  // namespace tensorop
