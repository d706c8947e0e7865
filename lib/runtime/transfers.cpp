#include "runtime/transfers.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <shared_mutex>

#include "runtime/memory.hpp"
#include "runtime/workers.hpp"
#include "tensor/parallel.hpp"
#include "tensor/stopwatch.hpp"

namespace tensorop {
namespace {

// libc++ has no += for it before 18.
void add_to(std::atomic<double>& total, double more) {
  for (double seen = total; !total.compare_exchange_weak(seen, seen + more);) {
  }
}

// Several threads may write at once, but for a box with gaps: that rewrites the gaps too.
class BoxWriter {
 public:
  void write(const Download& download, std::int64_t first, std::span<std::byte> bytes) {
    for (std::size_t at = 0; download.rebase && at < bytes.size(); at += sizeof(std::int64_t)) {
      std::int64_t position = 0;
      std::memcpy(&position, &bytes[at], sizeof position);
      position = download.rebase(position);
      std::memcpy(&bytes[at], &position, sizeof position);
    }
    std::shared_lock beside_others(mutex_, std::defer_lock);
    std::unique_lock alone(mutex_, std::defer_lock);
    download.box.axes.empty() ? beside_others.lock() : alone.lock();
    write_box(*download.store, download.box, first, bytes);
  }

 private:
  std::shared_mutex mutex_;
};

// For a device that shares the host's memory: stores are read into its buffers, and written from them.
class MappedTransfers final : public Transfers {
 public:
  explicit MappedTransfers(Phases& phases) : phases_(phases) {}

  void exchange(const std::vector<Download>& downloads, const std::vector<Upload>& uploads) override {
    for (const Download& download : downloads) {
      in_blocks(
          *download.buffer, download.box, Buffer::Access::update, phases_.download, phases_.save,
          [&](std::int64_t first, std::span<std::byte> bytes) { writer_.write(download, first, bytes); });
    }
    for (const Upload& upload : uploads) {
      in_blocks(*upload.buffer, upload.box, Buffer::Access::fill, phases_.upload, phases_.load,
                [&](std::int64_t first, std::span<std::byte> bytes) {
                  read_box(*upload.store, upload.box, first, bytes);
                });
    }
  }

  void drain() override {}

 private:
  template <typename Move>
  static void in_blocks(Buffer& buffer, const Box& box, Buffer::Access access, double& mapping_seconds,
                        double& moving_seconds, const Move& move) {
    Stopwatch watch;
    buffer.map(box.bytes(), access, [&](std::span<std::byte> bytes) {
      mapping_seconds += watch.lap();
      for_each_block(std::ssize(bytes), 1 << 20,
                     [&](Range block) { move(block.first, bytes.subspan(block.first, block.count)); });
      moving_seconds += watch.lap();
    });
    mapping_seconds += watch.lap();
  }

  Phases& phases_;
  BoxWriter writer_;
};

// Workers read stores into one ring of staging slots and write them from another, while the calling thread
// copies between the slots and the device.
class StagedTransfers final : public Transfers {
 public:
  static constexpr std::size_t read_slots = 10;
  static constexpr std::size_t write_slots = 6;
  static constexpr std::int64_t slots = read_slots + write_slots;

  StagedTransfers(std::span<std::byte> staging, int workers, Phases& phases)
      : staging_(staging), slot_bytes_(std::ssize(staging) / slots), phases_(phases), workers_(workers) {}

  void exchange(const std::vector<Download>& downloads, const std::vector<Upload>& uploads) override {
    const auto down = blocks_of(downloads);
    const auto up = blocks_of(uploads);
    std::array<std::future<void>, read_slots> reads;
    std::size_t started = 0;
    std::size_t uploaded = 0;
    std::size_t downloaded = 0;
    while (uploaded < up.size() || downloaded < down.size()) {
      for (; started < std::min(up.size(), uploaded + read_slots); ++started)
        reads[started % read_slots] = start_read(up[started], slot(started % read_slots, up[started].bytes));
      // Whichever is ready, or else whichever is behind.
      std::future<void>& read = reads[uploaded % read_slots];
      const bool may_download =
          downloaded < down.size() && (uploaded == up.size() || is_ready(writes_[next_write_]) ||
                                       (!is_ready(read) && downloaded * up.size() <= uploaded * down.size()));
      if (may_download) {
        download(down[downloaded++]);
      } else {
        upload(up[uploaded], read, slot(uploaded % read_slots, up[uploaded].bytes));
        ++uploaded;
      }
    }
  }

  void drain() override {
    for (std::future<void>& write : writes_) wait_for_write(write);
    phases_.background_load += reading_seconds_.exchange(0);
    phases_.background_save += writing_seconds_.exchange(0);
  }

 private:
  template <typename Parcel>
  struct Block {
    std::shared_ptr<const Parcel> parcel;  // A worker may outlast the call that it came with.
    Range bytes;
  };

  template <typename Parcel>
  [[nodiscard]] std::vector<Block<Parcel>> blocks_of(const std::vector<Parcel>& parcels) const {
    std::vector<Block<Parcel>> blocks;
    for (const Parcel& parcel : parcels) {
      const auto shared = std::make_shared<const Parcel>(parcel);
      const std::int64_t size = parcel.box.bytes();
      for (std::int64_t first = 0; first < size; first += slot_bytes_)
        blocks.push_back({shared, {first, std::min(slot_bytes_, size - first)}});
    }
    return blocks;
  }

  static bool is_ready(const std::future<void>& task) {
    return !task.valid() || task.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

  [[nodiscard]] std::span<std::byte> slot(std::size_t number, Range bytes) const {
    return staging_.subspan(number * slot_bytes_, bytes.count);
  }

  std::future<void> start_read(const Block<Upload>& block, std::span<std::byte> bytes) {
    return workers_.give([this, block, bytes] {
      const Stopwatch watch;
      read_box(*block.parcel->store, block.parcel->box, block.bytes.first, bytes);
      add_to(reading_seconds_, watch.seconds());
    });
  }

  void upload(const Block<Upload>& block, std::future<void>& read, std::span<std::byte> bytes) {
    Stopwatch watch;
    read.get();
    phases_.load += watch.lap();
    block.parcel->buffer->write(block.bytes.first, bytes);
    phases_.upload += watch.lap();
  }

  void wait_for_write(std::future<void>& write) {
    const Stopwatch watch;
    if (write.valid()) write.get();
    phases_.save += watch.seconds();
  }

  void download(const Block<Download>& block) {
    wait_for_write(writes_[next_write_]);
    const Stopwatch watch;
    const std::span<std::byte> bytes = slot(read_slots + next_write_, block.bytes);
    block.parcel->buffer->read(block.bytes.first, bytes);
    phases_.download += watch.seconds();
    writes_[next_write_] = workers_.give([this, block, bytes] {
      const Stopwatch writing;
      writer_.write(*block.parcel, block.bytes.first, bytes);
      add_to(writing_seconds_, writing.seconds());
    });
    next_write_ = (next_write_ + 1) % write_slots;
  }

  std::span<std::byte> staging_;
  std::int64_t slot_bytes_;
  Phases& phases_;
  BoxWriter writer_;
  std::array<std::future<void>, write_slots> writes_;
  std::size_t next_write_ = 0;
  std::atomic<double> reading_seconds_ = 0;
  std::atomic<double> writing_seconds_ = 0;
  Workers workers_;  // Last, so that its tasks end before the rest goes.
};

// For so little data that pinning memory and starting threads would take longer than moving it.
class PlainTransfers final : public Transfers {
 public:
  explicit PlainTransfers(Phases& phases) : phases_(phases) {}

  void exchange(const std::vector<Download>& downloads, const std::vector<Upload>& uploads) override {
    Stopwatch watch;
    for (const Download& download : downloads) {
      std::vector<std::byte> bytes(download.box.bytes());
      download.buffer->read(0, bytes);
      phases_.download += watch.lap();
      writer_.write(download, 0, bytes);
      phases_.save += watch.lap();
    }
    for (const Upload& upload : uploads) {
      std::vector<std::byte> bytes(upload.box.bytes());
      read_box(*upload.store, upload.box, 0, bytes);
      phases_.load += watch.lap();
      upload.buffer->write(0, bytes);
      phases_.upload += watch.lap();
    }
  }

  void drain() override {}

 private:
  Phases& phases_;
  BoxWriter writer_;
};

}  // namespace

std::unique_ptr<Transfers> make_transfers(Device& device, const DeviceInfo& info, std::int64_t traffic,
                                          Phases& phases) {
  constexpr std::int64_t most_plain_traffic = 4 << 20;
  constexpr std::int64_t largest_slot = 2 << 20;
  constexpr std::int64_t slot_alignment = 64;
  if (info.shares_host_memory) return std::make_unique<MappedTransfers>(phases);
  const std::int64_t share = MemoryShares(info.max_memory).staging;
  if (traffic <= std::min(most_plain_traffic, share)) return std::make_unique<PlainTransfers>(phases);

  // Pinning a byte takes as long as moving several, so each slot should be used several times.
  const std::int64_t wanted = std::min(share, traffic / 8) / StagedTransfers::slots;
  const std::int64_t slot =
      std::clamp(wanted / slot_alignment * slot_alignment, slot_alignment, largest_slot);
  const auto workers =
      std::clamp<std::int64_t>(std::thread::hardware_concurrency(), 2, StagedTransfers::slots);
  return std::make_unique<StagedTransfers>(device.staging(slot * StagedTransfers::slots), workers, phases);
}

}  // namespace tensorop
