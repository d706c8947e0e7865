#include "runtime/shard_stream.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "tensor/stopwatch.hpp"

namespace tensorop {
namespace {

using Sizes = std::vector<std::int64_t>;

// An input that no step reads needs no room.
Sizes read_sizes(const Shard& shard) {
  Sizes sizes(shard.reads.size());
  for (const Step& step : shard.work.steps) {
    for (const ValueId id : step.reads) {
      if (id.kind == ValueId::Kind::input) sizes[id.index] = shard.reads[id.index].box.bytes();
    }
  }
  return sizes;
}

bool holds(const Frame::Tensors& tensors, const Sizes& sizes) {
  return sizes.size() <= tensors.size() &&
         std::equal(sizes.begin(), sizes.end(), tensors.begin(),
                    [](std::int64_t size, const auto& tensor) { return size <= tensor->size(); });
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
class ShardStream {
 public:
  ShardStream(Driver& driver, const Schedule& schedule, const StreamEnds& ends, const StreamOptions& options)
      : driver_(driver), schedule_(schedule), ends_(ends), options_(options) {
    // Shards are planned to have the device to themselves.
    driver.memory.make_room(INT64_MAX / 2);
    transfers_ = driver.memory.transfers(traffic_of(schedule));
  }

  StreamResult run() {
    const FitCheck check = schedule_.fit_check();
    const RegionReader read = [&](const Region& region, std::span<std::byte> bytes) {
      read_box(*source_of(region), region.box, 0, bytes);
    };
    std::int64_t done = 0;
    for (const Stage& stage : schedule_.sharding().stages) {
      for (std::int64_t tile = 0; tile < stage.tiles(); ++tile) {
        for_each_shard(stage, tile, check, read, [&](const Shard& shard) { run(shard, stage); });
        if (options_.progress) options_.progress(++done, schedule_.tiles());
      }
      transfers_->exchange(std::exchange(results_, {}), {});
      transfers_->drain();
      uploaded_.clear();
    }
    return result_;
  }

 private:
  [[nodiscard]] std::shared_ptr<const Store> source_of(const Region& region) const {
    if (region.table) return memory_store(*region.table);
    if (region.store.kind == ValueId::Kind::input) return ends_.inputs[region.store.index];
    return target_of(region);
  }

  [[nodiscard]] std::shared_ptr<Store> target_of(const Region& region) const {
    return (region.store.kind == ValueId::Kind::output ? ends_.outputs
                                                       : ends_.temporaries)[region.store.index];
  }

  void run(const Shard& shard, const Stage& stage) {
    Phases& phases = driver_.phases;
    Stopwatch watch;
    Plan plan = schedule_.sliced_plan(shard, stage);
    phases.setup += watch.lap();
    const CompiledPlan compiled(driver_.programs, std::move(plan));
    add_kernel_names(compiled.plan(), result_.kernels);
    phases.compile += watch.lap();

    bind(shard, compiled.plan());
    watch.lap();
    compiled.write_tables(frame_);
    phases.upload += watch.lap();
    const std::size_t warm_programs = launched_.size();
    launched_.insert(compiled.programs().begin(), compiled.programs().end());
    if (options_.timed && launched_.size() > warm_programs) compiled.warm_up(driver_.timer, frame_);
    phases.compile += watch.lap();

    const KernelTime time = compiled.run(driver_.timer, frame_, options_.timed);
    result_.shards++ == 0 ? result_.time = time : result_.time += time;
    compiled.require_guards_intact(frame_);
    for (int i = 0; i < std::ssize(shard.writes); ++i) {
      const Region& region = shard.writes[i];
      results_.push_back({target_of(region), region.box, &frame_[ValueId::output(i)], region.rebase});
    }
  }

  void bind(const Shard& shard, const Plan& plan) {
    const Sizes reads = read_sizes(shard);
    Sizes writes;
    Sizes temporaries;
    for (const Region& region : shard.writes) writes.push_back(region.box.bytes());
    for (const Temporary& temporary : plan.temporaries) temporaries.push_back(temporary.bytes);
    if (options_.guard_outputs || !holds(frame_.inputs, reads) || !holds(frame_.outputs, writes) ||
        !holds(frame_.temporaries, temporaries)) {
      transfers_->exchange(std::exchange(results_, {}), {});
      frame_ = {};
      frame_ = {allocate(reads, false), allocate(writes, options_.guard_outputs),
                allocate(temporaries, false)};
      uploaded_.clear();
    }

    std::vector<Upload> uploads;
    uploaded_.resize(shard.reads.size());
    for (int i = 0; i < std::ssize(shard.reads); ++i) {
      const Upload wanted{source_of(shard.reads[i]), shard.reads[i].box, &frame_[ValueId::input(i)]};
      // What is broadcast, or is a weight, may be there already.
      if (reads[i] == 0 || (wanted.store == uploaded_[i].store && wanted.box == uploaded_[i].box)) continue;
      uploads.push_back(uploaded_[i] = wanted);
    }
    transfers_->exchange(std::exchange(results_, {}), uploads);
  }

  [[nodiscard]] Frame::Tensors allocate(const Sizes& sizes, bool guarded) const {
    Frame::Tensors tensors;
    for (const std::int64_t size : sizes) tensors.push_back(driver_.memory.allocate(size, guarded));
    return tensors;
  }

  Driver& driver_;
  const Schedule& schedule_;
  const StreamEnds& ends_;
  const StreamOptions& options_;
  StreamResult result_;
  Frame frame_;                    // One shard after another uses it.
  std::vector<Upload> uploaded_;   // What each input buffer holds.
  std::vector<Download> results_;  // Of the last shard, and still on the device.
  std::set<Program*> launched_;
  std::unique_ptr<Transfers> transfers_;
};

}  // namespace

StreamResult stream_shards(Driver& driver, const Schedule& schedule, const StreamEnds& ends,
                           const StreamOptions& options) {
  return ShardStream(driver, schedule, ends, options).run();
}

}  // namespace tensorop
