#include "io/store.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "tensor/error.hpp"
#include "tensor/parallel.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

class MemoryStore final : public Store {
 public:
  explicit MemoryStore(Tensor tensor) : tensor_(std::move(tensor)) {}

  void read(std::int64_t offset, std::span<std::byte> bytes) const override {
    std::ranges::copy(tensor_.bytes().subspan(offset, bytes.size()), bytes.begin());
  }
  void write(std::int64_t offset, std::span<const std::byte> bytes) override {
    std::ranges::copy(bytes, tensor_.bytes().begin() + offset);
  }
  [[nodiscard]] std::optional<Tensor> held() const override { return tensor_; }

 private:
  Tensor tensor_;
};

// Claiming more than this would fill the disk before it failed.
std::int64_t free_space(const Descriptor& file) {
  struct statvfs status {};
  if (fstatvfs(file.get(), &status) != 0 || status.f_blocks == 0) return INT64_MAX;
  return static_cast<std::int64_t>(std::min<std::uint64_t>(status.f_bfree, INT64_MAX / status.f_frsize) *
                                   status.f_frsize);
}

class FileStore final : public Store {
 public:
  FileStore(Descriptor file, std::int64_t offset, std::int64_t size, std::string name)
      : file_(std::move(file)), offset_(offset), name_(std::move(name)) {
    if (const std::int64_t room = free_space(file_); size > room) {
      throw system_failure("cannot write {}, which takes {}: the disk has {} free", name_, format_bytes(size),
                           format_bytes(room));
    }
    // Not every file system can claim space ahead.
    const bool refused = size > 0 && fallocate(file_.get(), 0, offset, size) != 0 &&
                         (errno == ENOSPC || errno == EDQUOT || errno == EFBIG);
    if (refused || ftruncate(file_.get(), offset + size) != 0)
      throw system_failure("cannot write {}, which takes {}: {}", name_, format_bytes(size), errno_text());
  }

  void read(std::int64_t offset, std::span<std::byte> bytes) const override {
    if (file_.read_at(offset_ + offset, bytes) != std::ssize(bytes))
      throw system_failure("cannot read {} back: {}", name_, errno_text());
  }
  void write(std::int64_t offset, std::span<const std::byte> bytes) override {
    if (!file_.write_at(offset_ + offset, bytes))
      throw system_failure("cannot write {}: {}", name_, errno_text());
  }
  [[nodiscard]] std::optional<FilePlace> place() const override { return FilePlace{file_.get(), offset_}; }

 private:
  Descriptor file_;
  std::int64_t offset_;
  std::string name_;
};

// Calls `move(stretch, runs, packed)` for each stretch of the store that is worth moving as one; `packed` is
// how many of the packed bytes came before it.
template <typename Move>
void for_each_stretch(const Box& box, Range wanted, const Move& move) {
  constexpr std::int64_t longest_stretch = 128 << 10;
  constexpr std::size_t most_runs = 8192;
  std::vector<Range> runs;
  Range stretch;
  std::int64_t packed = 0;
  const auto flush = [&] {
    move(stretch, runs, packed);
    for (const Range& run : runs) packed += run.count;
    runs.clear();
  };
  for_each_run(box, wanted, [&](std::int64_t offset, std::int64_t size) {
    const std::int64_t low = std::min(stretch.first, offset);
    const std::int64_t joined = std::max(stretch.first + stretch.count, offset + size) - low;
    if (!runs.empty() &&
        (joined > std::min(stretch.count + size + seek_bytes, longest_stretch) || runs.size() == most_runs)) {
      flush();
    }
    stretch = runs.empty() ? Range{offset, size} : Range{low, joined};
    runs.push_back({offset, size});
  });
  if (!runs.empty()) flush();
}

const std::string& named_folder() {
  static const std::string folder = [] {
    const char* named = std::getenv("TMPDIR");
    return named == nullptr ? "" : named;
  }();
  return folder;
}

}  // namespace

void Store::write(std::int64_t /*offset*/, std::span<const std::byte> /*bytes*/) {
  throw system_failure("internal error: an input cannot be written");
}

std::shared_ptr<Store> memory_store(Tensor tensor) {
  return std::make_shared<MemoryStore>(std::move(tensor));
}

std::shared_ptr<Store> file_store(Descriptor file, std::int64_t offset, std::int64_t size, std::string name) {
  return std::make_shared<FileStore>(std::move(file), offset, size, std::move(name));
}

void read_box(const Store& store, const Box& box, std::int64_t first, std::span<std::byte> bytes) {
  std::vector<std::byte> buffer;
  for_each_stretch(box, {first, std::ssize(bytes)},
                   [&](Range stretch, std::span<const Range> runs, std::int64_t packed) {
                     if (runs.size() == 1)
                       return store.read(stretch.first, bytes.subspan(packed, stretch.count));
                     buffer.resize(stretch.count);
                     store.read(stretch.first, buffer);
                     for (const Range& run : runs) {
                       std::memcpy(&bytes[packed], &buffer[run.first - stretch.first], run.count);
                       packed += run.count;
                     }
                   });
}

void write_box(Store& store, const Box& box, std::int64_t first, std::span<const std::byte> bytes) {
  std::vector<std::byte> buffer;
  for_each_stretch(box, {first, std::ssize(bytes)},
                   [&](Range stretch, std::span<const Range> runs, std::int64_t packed) {
                     if (runs.size() == 1)
                       return store.write(stretch.first, bytes.subspan(packed, stretch.count));
                     buffer.resize(stretch.count);
                     store.read(stretch.first, buffer);
                     for (const Range& run : runs) {
                       std::memcpy(&buffer[run.first - stretch.first], &bytes[packed], run.count);
                       packed += run.count;
                     }
                     store.write(stretch.first, buffer);
                   });
}

std::pair<Descriptor, std::string> open_temporary_file() {
  // /tmp comes last because it is often memory.
  for (const std::string& folder : {named_folder(), std::string("/var/tmp"), std::string("/tmp")}) {
    if (folder.empty()) continue;
    Descriptor file(open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (std::string name = folder + "/tensorop-XXXXXX"; !file) {
      file = Descriptor(mkostemp(name.data(), O_CLOEXEC));
      if (file) unlink(name.c_str());
    }
    if (file) return {std::move(file), fmt::format("a temporary file in {} (TMPDIR moves it)", folder)};
  }
  return {};
}

Spool::Spool(std::int64_t memory) : memory_(memory) {
  // Now, since a driver that starts beside a later call may be changing the environment.
  named_folder();
}

std::shared_ptr<Store> Spool::make(std::int64_t bytes) {
  if (take(bytes)) return memory_store(Tensor(TensorInfo{DType::u8, {bytes}}));
  auto [file, name] = open_temporary_file();
  if (!file) {
    throw system_failure("no folder takes a temporary file of {} ({}); set TMPDIR to one",
                         format_bytes(bytes), errno_text());
  }
  if (const std::int64_t room = free_space(file); bytes > room) {
    throw system_failure("a tensor of {} fits neither in memory nor in {}, where {} are free",
                         format_bytes(bytes), name, format_bytes(room));
  }
  return file_store(std::move(file), 0, bytes, std::move(name));
}

bool Spool::take(std::int64_t bytes) {
  if (bytes > memory_) return false;
  memory_ -= bytes;
  return true;
}

void read_ahead(const TensorReader& reader, const std::stop_token& stop) {
  // Linux reads no more than a device's window for one piece of advice.
  constexpr std::int64_t step = 128 << 10;
  constexpr std::int64_t most = 256 << 20;
  const std::optional<FilePlace> place = reader.store()->place();
  const std::int64_t size = place ? std::min(reader.info().bytes(), most) : 0;
  for (std::int64_t done = 0; place && done < size && !stop.stop_requested(); done += step)
    posix_fadvise(place->descriptor, place->offset + done, step, POSIX_FADV_WILLNEED);
}

Tensor TensorReader::read(Range range) const {
  const int size = size_of(dtype());
  if (std::optional<Tensor> held = store_->held()) {
    const auto owner = std::make_shared<Tensor>(std::move(*held));
    return {{dtype(), {range.count}}, {owner, owner->bytes().data() + range.first * size}};
  }
  Tensor part(TensorInfo{dtype(), {range.count}});
  parallel_for({0, range.count}, (4 << 20) / size, [&](Range share) {
    store_->read((range.first + share.first) * size, part.view(share).bytes());
  });
  return part;
}

Tensor TensorReader::read_all() const {
  return read({0, elements()}).reshaped(shape());
}

}  // namespace tensorop
