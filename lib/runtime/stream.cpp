#include "runtime/stream.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "runtime/compiled_plan.hpp"
#include "runtime/device_tensor.hpp"
#include "runtime/planning.hpp"
#include "runtime/transfers.hpp"
#include "tensor/stopwatch.hpp"

namespace tensorop {
namespace {

// The device's buffers, which one shard after another uses.
class Buffers {
 public:
  // By ValueId::Kind, and then by index.
  using Sizes = std::array<std::vector<std::int64_t>, 3>;

  [[nodiscard]] bool hold(const Sizes& sizes) const {
    return std::ranges::equal(sizes, sizes_, [](const auto& wanted, const auto& held) {
      return wanted.size() <= held.size() &&
             std::equal(wanted.begin(), wanted.end(), held.begin(), std::less_equal());
    });
  }

  void replace(Device& device, const Sizes& sizes, bool guarded) {
    tensors_ = {};
    sizes_ = sizes;
    for (const ValueId::Kind kind : {ValueId::Kind::input, ValueId::Kind::output, ValueId::Kind::temporary}) {
      for (const std::int64_t size : sizes[index_of(kind)])
        tensors_[index_of(kind)].emplace_back(device, size, guarded && kind == ValueId::Kind::output);
    }
  }

  [[nodiscard]] Buffer& operator[](ValueId slot) const {
    return tensors_[index_of(slot.kind)][slot.index].buffer();
  }
  [[nodiscard]] bool guards_intact() const {
    return std::ranges::all_of(tensors_[index_of(ValueId::Kind::output)], &DeviceTensor::guards_intact);
  }

 private:
  static std::size_t index_of(ValueId::Kind kind) { return static_cast<std::size_t>(kind); }

  Sizes sizes_;
  std::array<std::vector<DeviceTensor>, 3> tensors_;
};

// An input that no step reads needs no room.
Buffers::Sizes sizes_for(const Shard& shard, const Plan& plan) {
  Buffers::Sizes sizes{std::vector<std::int64_t>(shard.reads.size())};
  auto& [reads, writes, scratches] = sizes;
  for (const Step& step : shard.work.steps) {
    for (const auto [kind, input] : step.reads) reads[input] = shard.reads[input].box.bytes();
  }
  for (const Region& region : shard.writes) writes.push_back(region.box.bytes());
  for (const Temporary& scratch : plan.temporaries) scratches.push_back(scratch.bytes);
  return sizes;
}

std::int64_t traffic_of(const Schedule& schedule) {
  double bytes = 0;
  for (const Stage& stage : schedule.sharding().stages) {
    const Shard shard = stage.sample();
    for (const auto& regions : {shard.reads, shard.writes}) {
      for (const Region& region : regions)
        bytes += static_cast<double>(stage.tiles()) * static_cast<double>(region.box.bytes());
    }
  }
  return static_cast<std::int64_t>(std::min(bytes, 0x1p60));
}

// A shard's results leave the device while the next one's inputs arrive.
class Pipeline {
 public:
  Pipeline(Device& device, const Schedule& schedule, const StreamEnds& ends, Spool& spool,
           const StreamOptions& options)
      : device_(device), schedule_(schedule), ends_(ends), options_(options) {
    Stopwatch watch;
    device_.start();
    transfers_ = make_transfers(device, schedule.device(), traffic_of(schedule), times_.phases);
    for (const std::int64_t bytes : schedule.sharding().temporaries)
      temporaries_.push_back(spool.make(bytes));
    times_.phases.setup += watch.lap();
  }

  StreamTimes run() {
    const FitCheck check = schedule_.fit_check();
    const RegionReader read = [&](const Region& region, std::span<std::byte> bytes) {
      read_box(*source_of(region), region.box, 0, bytes);
    };
    std::int64_t done = 0;
    for (const Stage& stage : schedule_.sharding().stages) {
      for (std::int64_t tile = 0; tile < stage.tiles(); ++tile) {
        for_each_shard(stage, tile, check, read, [&](const Shard& shard) { run(shard, stage.step); });
        if (options_.progress) options_.progress(++done, schedule_.tiles());
      }
      transfers_->exchange(std::exchange(results_, {}), {});
      transfers_->drain();
      resident_.clear();
    }
    if (times_.shards == 0) times_.kernel.timer = Timer::host;
    return times_;
  }

 private:
  [[nodiscard]] std::shared_ptr<const Store> source_of(const Region& region) const {
    if (region.table) return memory_store(*region.table);
    if (region.store.kind == ValueId::Kind::input) return ends_.inputs[region.store.index];
    return target_of(region);
  }

  [[nodiscard]] std::shared_ptr<Store> target_of(const Region& region) const {
    return (region.store.kind == ValueId::Kind::output ? ends_.outputs : temporaries_)[region.store.index];
  }

  void run(const Shard& shard, std::size_t step) {
    Stopwatch watch;
    Plan plan = schedule_.plan(shard, step);
    times_.phases.setup += watch.lap();
    CompiledPlan compiled(device_, std::move(plan));
    add_kernel_names(compiled.plan(), times_.kernels);
    times_.phases.compile += watch.lap();

    upload(shard, compiled.plan());
    const auto buffer_in = [this](ValueId slot) -> Buffer& { return buffers_[slot]; };
    watch.lap();
    const std::size_t warm_programs = launched_.size();
    launched_.insert(compiled.programs().begin(), compiled.programs().end());
    if (launched_.size() > warm_programs) compiled.warm_up(buffer_in);
    times_.phases.compile += watch.lap();
    const KernelTime time = compiled.run(buffer_in);
    times_.kernel = {times_.kernel.seconds + time.seconds,
                     time.timer == Timer::host ? Timer::host : times_.kernel.timer,
                     times_.kernel.host_seconds + time.host_seconds};
    ++times_.shards;

    if (!buffers_.guards_intact())
      throw system_failure("{} wrote outside an output", fmt::join(schedule_.kernels(), " or "));
    for (int i = 0; i < std::ssize(shard.writes); ++i) {
      const Region& region = shard.writes[i];
      results_.push_back(
          {target_of(region), region.box, &buffers_[{ValueId::Kind::output, i}], region.rebase});
    }
  }

  void upload(const Shard& shard, const Plan& plan) {
    const Buffers::Sizes sizes = sizes_for(shard, plan);
    if (options_.guard_outputs || !buffers_.hold(sizes)) {
      transfers_->exchange(std::exchange(results_, {}), {});
      const Stopwatch watch;
      buffers_.replace(device_, sizes, options_.guard_outputs);
      resident_.clear();
      times_.phases.upload += watch.seconds();
    }
    std::vector<Upload> uploads;
    resident_.resize(shard.reads.size());
    for (int i = 0; i < std::ssize(shard.reads); ++i) {
      const Upload wanted{source_of(shard.reads[i]), shard.reads[i].box,
                          &buffers_[{ValueId::Kind::input, i}]};
      // What is broadcast, or is a weight, may be there already.
      if (sizes.front()[i] == 0 || (wanted.store == resident_[i].store && wanted.box == resident_[i].box))
        continue;
      uploads.push_back(resident_[i] = wanted);
    }
    for (const Preset& preset : shard.work.presets) {
      const Region& region = shard.reads[preset.input];
      uploads.push_back({source_of(region), region.box, &buffers_[{ValueId::Kind::output, preset.output}]});
    }
    transfers_->exchange(std::exchange(results_, {}), uploads);
    const Stopwatch watch;
    for (int i = 0; i < std::ssize(plan.temporaries); ++i)
      buffers_[{ValueId::Kind::temporary, i}].write(0, plan.temporaries[i].contents);
    times_.phases.upload += watch.seconds();
  }

  Device& device_;
  const Schedule& schedule_;
  const StreamEnds& ends_;
  const StreamOptions& options_;
  StreamTimes times_;
  std::vector<std::shared_ptr<Store>> temporaries_;
  Buffers buffers_;
  std::vector<Upload> resident_;   // What each input buffer holds.
  std::vector<Download> results_;  // Of the last shard, and still on the device.
  std::set<Program*> launched_;
  std::unique_ptr<Transfers> transfers_;
};

}  // namespace

StreamTimes stream(Device& device, const Schedule& schedule, const StreamEnds& ends, Spool& spool,
                   const StreamOptions& options) {
  return Pipeline(device, schedule, ends, spool, options).run();
}

}  // namespace tensorop
