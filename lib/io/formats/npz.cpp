#include <fcntl.h>
#include <zip.h>

#include <algorithm>
#include <mutex>

#include "io/formats/archive.hpp"
#include "io/formats/npy.hpp"
#include "io/formats/packed_archive.hpp"
#include "io/formats/stored_tensor.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

/// libzip lets one thread at a time use an archive and its members.
struct LockedZip {
  explicit LockedZip(zip_t* opened) : handle(opened, zip_discard) {}

  std::unique_ptr<zip_t, void (*)(zip_t*)> handle;
  std::mutex mutex;
};
using Zip = std::shared_ptr<LockedZip>;

Zip open_zip(InputFile& file) {
  file.size();  // The directory is at the end, so a pipe must be read to there.
  Descriptor copy(fcntl(file.descriptor().get(), F_DUPFD_CLOEXEC, 0));
  int code = 0;
  if (zip_t* zip = zip_fdopen(copy.get(), 0, &code)) {
    static_cast<void>(copy.release());  // libzip has closed it.
    return std::make_shared<LockedZip>(zip);
  }
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string reason = zip_error_strerror(&error);
  zip_error_fini(&error);
  throw bad_input("{} is cut short or damaged: its {} bytes are no whole .npz archive ({})", file.name(),
                  file.size(), reason);
}

/// One member's bytes, from its start. Other threads wait while it lives.
class MemberReader {
 public:
  MemberReader(const Zip& zip, zip_uint64_t index, const std::string& name, zip_flags_t flags = 0)
      : lock_(zip->mutex), file_(zip_fopen_index(zip->handle.get(), index, flags), zip_fclose), name_(name) {
    if (!file_) throw bad_input("cannot read {}: {}", name, zip_strerror(zip->handle.get()));
  }

  /// Fills `bytes` unless the member ends first, and says how far it got.
  std::int64_t read(std::span<std::byte> bytes) {
    std::size_t done = 0;
    while (done < bytes.size()) {
      // zlib counts in 32 bits.
      const std::size_t wanted = std::min(bytes.size() - done, std::size_t{1} << 20);
      const zip_int64_t count = zip_fread(file_.get(), bytes.data() + done, wanted);
      if (count < 0) throw bad_input("{} is damaged: {}", name_, zip_file_strerror(file_.get()));
      if (count == 0) break;
      done += static_cast<std::size_t>(count);
    }
    return static_cast<std::int64_t>(done);
  }

  std::string read_text(std::int64_t count) {
    std::string text(static_cast<std::size_t>(count), '\0');
    text.resize(static_cast<std::size_t>(read(std::as_writable_bytes(std::span(text)))));
    return text;
  }

  /// libzip compares the checksum only at the end.
  void read_to_end() {
    while (!read_text(4096).empty()) {
    }
  }

 private:
  std::scoped_lock<std::mutex> lock_;
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_;
  const std::string& name_;
};

/// What the directory says of a member, once it is known that a file of this size can hold that.
zip_stat_t checked_entry(const Zip& zip, zip_uint64_t index, const std::string& name,
                         std::int64_t file_size) {
  const std::scoped_lock lock(zip->mutex);
  zip_stat_t entry;
  if (zip_stat_index(zip->handle.get(), index, 0, &entry) != 0) {
    throw bad_input("cannot read {}: {}", name, zip_strerror(zip->handle.get()));
  }
  if (entry.comp_method != ZIP_CM_STORE && entry.comp_method != ZIP_CM_DEFLATE) {
    throw bad_input("{} uses zip method {}; members must be stored or deflated, as NumPy writes them", name,
                    entry.comp_method);
  }
  const zip_uint64_t ratio = entry.comp_method == ZIP_CM_STORE ? 1 : max_deflate_ratio;
  if (entry.comp_size > static_cast<zip_uint64_t>(file_size) || entry.size / ratio > entry.comp_size) {
    throw bad_input("{} is damaged: it claims {} bytes, packed into {}, in a file of {}", name, entry.size,
                    entry.comp_size, file_size);
  }
  return entry;
}

void unpack(MemberReader reader, const NpyHeader& header, const std::string& name, Store& store) {
  reader.read_text(header.data_offset);
  const std::int64_t size = header.info.bytes();
  std::vector<std::byte> buffer(std::min<std::int64_t>(size, 1 << 20));
  for (std::int64_t done = 0; done < size; done += std::ssize(buffer)) {
    const auto part = std::span(buffer).first(std::min<std::int64_t>(std::ssize(buffer), size - done));
    if (const std::int64_t count = reader.read(part); count < std::ssize(part))
      require_data(name, header.info, done + count);
    make_native(header.info.dtype, header.order.big_endian, part);
    store.write(done, part);
  }
  reader.read_to_end();
}

TensorSource open_member(const Zip& zip, zip_uint64_t index, const std::string& name,
                         std::int64_t file_size) {
  const zip_stat_t entry = checked_entry(zip, index, name, file_size);
  const NpyHeader header = read_npy_header(
      [&](std::int64_t count) { return MemberReader(zip, index, name).read_text(count); }, name);
  require_data(name, header.info,
               std::max<std::int64_t>(static_cast<std::int64_t>(entry.size) - header.data_offset, 0));
  return {.name = name,
          .format = entry.comp_method == ZIP_CM_STORE ? "npz, stored" : "npz, deflated",
          .info = header.info,
          .order = header.order,
          .is_untyped = header.is_untyped,
          .load =
              [zip, index, name, header] {
                MemberReader reader(zip, index, name);
                reader.read_text(header.data_offset);
                Tensor tensor(header.info);
                require_data(name, header.info, reader.read(tensor.bytes()));
                reader.read_to_end();
                return to_native(std::move(tensor), header.order);
              },
          .unpack = [zip, index, name,
                     header](Store& store) { unpack(MemberReader(zip, index, name), header, name, store); }};
}

}  // namespace

Archive open_npz(const std::shared_ptr<InputFile>& file) {
  const Zip zip = open_zip(*file);
  Archive archive{.format = "npz"};
  std::vector<zip_uint64_t> entries;
  for (zip_int64_t entry = 0; entry < zip_get_num_entries(zip->handle.get(), 0); ++entry) {
    const char* name = zip_get_name(zip->handle.get(), static_cast<zip_uint64_t>(entry), 0);
    std::string_view key = name == nullptr ? "" : name;
    if (key.ends_with("/data.pkl")) {
      throw bad_input(
          "{} was written by torch.save, and pickled objects are never loaded; use "
          "numpy.save(path, tensor.detach().cpu().numpy()) or safetensors",
          file->name());
    }
    if (key.ends_with('/')) continue;
    if (key.ends_with(".npy")) key.remove_suffix(4);
    archive.keys.emplace_back(key);
    entries.push_back(static_cast<zip_uint64_t>(entry));
  }
  archive.open = [zip, entries, size = file->size()](std::size_t index, const std::string& name) {
    return open_member(zip, entries.at(index), name, size);
  };
  return archive;
}

PackedArchive open_packed_npz(const std::shared_ptr<InputFile>& file) {
  const Zip zip = open_zip(*file);
  PackedArchive archive;
  const auto count = static_cast<zip_uint64_t>(zip_get_num_entries(zip->handle.get(), 0));
  for (zip_uint64_t index = 0; index < count; ++index) {
    const zip_stat_t entry = checked_entry(zip, index, "a member of " + file->name(), file->size());
    const std::string name = fmt::format("{}:{}", file->name(), printable(entry.name, 200));
    if (entry.encryption_method != ZIP_EM_NONE) throw bad_input("{} is encrypted", name);
    const auto size = static_cast<std::int64_t>(entry.comp_size);
    const auto copy = [zip, index, name, size](const auto& use) {
      MemberReader reader(zip, index, name, ZIP_FL_COMPRESSED);
      std::vector<std::byte> buffer(std::min<std::int64_t>(size, 1 << 20));
      for (std::int64_t done = 0; done < size; done += std::ssize(buffer)) {
        const auto part = std::span(buffer).first(std::min<std::int64_t>(std::ssize(buffer), size - done));
        if (reader.read(part) < std::ssize(part)) throw bad_input("{} is cut short", name);
        use(part);
      }
    };
    archive.members.push_back({.name = entry.name,
                               .size = size,
                               .copy = copy,
                               .method = entry.comp_method,
                               .checksum = entry.crc,
                               .unpacked_size = static_cast<std::int64_t>(entry.size)});
  }
  return archive;
}

}  // namespace tensorop
