#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backend/device_info.hpp"
#include "backend/kernel.hpp"
#include "backend/kernel_source.hpp"
#include "backend/program_cache.hpp"
#include "tensor/tensor.hpp"

namespace tensorop {

/// Kernels read whole aligned vectors, so every buffer is a whole number of them, and at least one.
inline constexpr std::int64_t vector_bytes = 16;

/// A multiple of the alignment that any driver asks of a view into a buffer.
inline constexpr std::int64_t view_alignment = 4096;

/// Device memory. Transfers wait until they are done, and for the launches before them.
class Buffer {
 public:
  virtual ~Buffer() = default;
  virtual void write(std::int64_t offset, std::span<const std::byte> data) = 0;
  virtual void read(std::int64_t offset, std::span<std::byte> data) = 0;
  /// Lets `use` work on the first `size` bytes, which are undefined if it is to `fill` them. Copies nothing
  /// on a device that shares the host's memory, and is slow on others.
  enum class Access { fill, update };
  virtual void map(std::int64_t size, Access access,
                   const std::function<void(std::span<std::byte>)>& use) = 0;
  /// Copies the start of another buffer of the same device, which does not involve the host.
  virtual void copy_from(const Buffer& source, std::int64_t size) = 0;

  /// A part of this buffer, which must outlive it. `offset` is a multiple of view_alignment.
  virtual std::unique_ptr<Buffer> view(std::int64_t offset, std::int64_t size) = 0;
};

class Program {
 public:
  virtual ~Program() = default;
  /// Queues at least these work groups, after all earlier launches. Kernels ignore the surplus. Only a kernel
  /// with IN_SLICES defined can begin beyond group 0, and up to max_slice_groups have no surplus.
  virtual void launch(std::span<Buffer* const> buffers, const Arguments& arguments, Range groups) = 0;
  /// Whether a user's kernel has no store narrower than a word for that buffer, and so may fill its last one.
  [[nodiscard]] virtual bool stores_whole_words(std::size_t /*buffer*/) const { return false; }
};

/// The least that OpenGL ES 3.1 allows along one axis.
inline constexpr std::int64_t max_slice_groups = 65535;

/// A shader's groups along three axes. More than one axis allows are folded into a second.
inline Shape folded_grid(std::int64_t groups) {
  const std::int64_t rows = (groups + max_slice_groups - 1) / max_slice_groups;
  return {(groups + rows - 1) / rows, rows, 1};
}

/// As the driver built it, a kernel cannot have its group or its local memory. It may with smaller ones.
class KernelTooLarge : public Error {
 public:
  /// `group_size` is the largest that it can have.
  KernelTooLarge(const Error& cause, int group_size, bool local_memory_fits)
      : Error(cause), group_size_(group_size), local_memory_fits_(local_memory_fits) {}

  /// Lowers the limits to plan again with. False if they are as low as is worth trying.
  bool narrow(Features& features) const;

 private:
  int group_size_;
  bool local_memory_fits_;
};

/// How often data has moved between the host and a device's buffers.
struct TransferCounts {
  std::int64_t uploads = 0;
  std::int64_t downloads = 0;
};

/// All that the rest of the program knows of a driver. It outlives its buffers and programs.
class Device {
 public:
  virtual ~Device() = default;
  [[nodiscard]] virtual const DeviceInfo& info() const = 0;

  /// The same hardware, where a store outside a buffer is contained as far as the API offers that. It may be
  /// slower, and shares no buffer with this one unless it is this one.
  virtual Device& robust_device() { return *this; }

  /// Makes the device ready for the calls below. Cheap after the first time.
  virtual void start() = 0;
  virtual std::unique_ptr<Buffer> allocate(std::int64_t size) = 0;
  /// Host memory that buffers are written from and read to at the bus's full speed. Any thread may use it,
  /// until the next call.
  virtual std::span<std::byte> staging(std::int64_t size) = 0;
  /// Compiles each kernel once, and keeps it. May throw KernelTooLarge.
  virtual Program& program(const Kernel& kernel) = 0;

  /// Whether `program` would run the driver's compiler, and leave the result in the cache for other
  /// processes.
  [[nodiscard]] virtual bool would_cache(const Kernel& /*kernel*/) const { return false; }
  [[nodiscard]] virtual TransferCounts transfer_counts() const = 0;

  /// Has the launches so far begin, as a job of their own.
  virtual void flush() {}

  /// Times the next so many launches, from the start of the first to the end of the last.
  virtual void start_timer(std::size_t launches) = 0;
  /// Waits for the launches since start_timer. Returns the seconds that the device says they took, if it
  /// says.
  virtual std::optional<double> finish() = 0;
};

/// Where a device gets its programs.
struct ProgramStore {
  KernelSources sources;
  ProgramCache cache;
};

struct Discovery {
  std::vector<std::unique_ptr<Device>> devices;
  std::string why_none;
};

/// Loads a back end's drivers. One that is missing or broken gives a reason, not an error.
Discovery discover(Api api, const ProgramStore& store);

}  // namespace tensorop
