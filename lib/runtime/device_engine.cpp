#include <fmt/format.h>

#include "runtime/compiled_plan.hpp"
#include "runtime/device_tensor.hpp"
#include "runtime/engine.hpp"
#include "runtime/planning.hpp"
#include "tensor/stopwatch.hpp"

namespace tensorop {
namespace {

struct BufferSet {
  std::vector<std::optional<DeviceTensor>> inputs;  // Only those that a kernel reads.
  std::vector<DeviceTensor> outputs;
};

class DeviceEngine final : public Job::Engine {
 public:
  DeviceEngine(const Target& target, const Operation& what, std::span<const Tensor> inputs,
               const JobOptions& options)
      : device_(*target.device), info_(target.info), guarded_(options.guard_outputs) {
    operation = what;
    Stopwatch watch;
    lowering_ = lower(operation, inputs);
    for (const Preset& preset : lowering_.presets) preset_data_.push_back(inputs[preset.input]);
    Plan plan = plan_for(options.tuning);
    device_.start();
    phases.setup += watch.lap();
    compile(std::move(plan));
    phases.compile += watch.lap();
    for (int set = 0; set < options.buffer_sets; ++set) sets_.push_back(upload(inputs));
    upload_scratch();
    phases.upload += watch.lap();
    compiled_.warm_up(latest_buffers());
    phases.compile += watch.lap();
  }

  void retune(const std::string& candidate) override {
    compile(plan_for(candidate));
    upload_scratch();
    for (BufferSet& set : sets_) {
      for (DeviceTensor& output : set.outputs) output.poison();
      upload_presets(set);
    }
    compiled_.warm_up(latest_buffers());
  }

  KernelTime run() override {
    latest_ = (latest_ + 1) % sets_.size();
    return compiled_.run(latest_buffers());
  }

  Tensor download(int output, Range range) override {
    const DeviceTensor& source = sets_[latest_].outputs.at(output);
    if (!source.guards_intact()) {
      throw system_failure("{} wrote outside output {}", fmt::join(kernels, " or "), output + 1);
    }
    const DType type = operation.outputs[output].dtype;
    Tensor result(TensorInfo{type, {range.count}});
    source.buffer().read(range.first * size_of(type), result.bytes());
    return result;
  }

 private:
  Plan plan_for(const std::string& candidate) {
    TunedPlan tuned = make_plan(info_, operation, lowering_, candidate);
    tuning = std::move(tuned.tuning);
    return std::move(tuned.plan);
  }

  void compile(Plan plan) {
    compiled_ = CompiledPlan(device_, std::move(plan));
    kernels.clear();
    add_kernel_names(compiled_.plan(), kernels);
  }

  BufferSet upload(std::span<const Tensor> inputs) {
    BufferSet set;
    set.inputs.resize(inputs.size());
    for (const Step& step : lowering_.steps) {
      for (const auto [kind, input] : step.reads) {
        if (set.inputs[input]) continue;
        const Tensor& data = inputs[input];
        set.inputs[input].emplace(device_, data.info().bytes(), false).buffer().write(0, data.bytes());
      }
    }
    for (const TensorInfo& output : operation.outputs)
      set.outputs.emplace_back(device_, output.bytes(), guarded_);
    upload_presets(set);
    return set;
  }

  void upload_presets(BufferSet& set) const {
    for (std::size_t i = 0; i < preset_data_.size(); ++i) {
      set.outputs[lowering_.presets[i].output].buffer().write(0, preset_data_[i].bytes());
    }
  }

  void upload_scratch() {
    scratch_.clear();
    for (const Temporary& scratch : compiled_.plan().temporaries) {
      scratch_.emplace_back(device_, scratch.bytes, false).buffer().write(0, scratch.contents);
    }
  }

  [[nodiscard]] CompiledPlan::BufferFinder latest_buffers() const {
    return [this](ValueId slot) -> Buffer& {
      if (slot.kind == ValueId::Kind::temporary) return scratch_[slot.index].buffer();
      const BufferSet& set = sets_[latest_];
      return slot.kind == ValueId::Kind::input ? set.inputs[slot.index].value().buffer()
                                               : set.outputs[slot.index].buffer();
    };
  }

  Device& device_;
  DeviceInfo info_;
  bool guarded_;
  Lowering lowering_;
  std::vector<Tensor> preset_data_;
  CompiledPlan compiled_{device_, {}};
  std::vector<BufferSet> sets_;
  std::vector<DeviceTensor> scratch_;
  std::size_t latest_ = 0;
};

}  // namespace

std::unique_ptr<Job::Engine> make_device_engine(const Target& target, const Operation& operation,
                                                std::span<const Tensor> inputs, const JobOptions& options) {
  return std::make_unique<DeviceEngine>(target, operation, inputs, options);
}

}  // namespace tensorop
