#include "io/archive_writer.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "io/files/folders.hpp"
#include "io/formats/npy.hpp"
#include "io/text/json_text.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

// libzip reads every member's data only when the archive is closed, by when a model's values are gone. So the
// records are written here: stored members, always with ZIP64's sizes, as PKWARE's APPNOTE lays them out.
namespace tensorop {
namespace {

constexpr std::int64_t copy_bytes = 1 << 20;
constexpr std::uint32_t see_zip64 = UINT32_MAX;
constexpr std::uint16_t zip64_version = 45;

std::string extension_of(const std::string& path) {
  return fold_name(std::filesystem::path(path).extension().string());
}

/// Little-endian fields, one after the other.
struct Record {
  std::string bytes;

  template <typename Word>
  Record& put(std::int64_t value) {
    const auto word = static_cast<Word>(value);
    bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
    return *this;
  }
  Record& u16(std::int64_t value) { return put<std::uint16_t>(value); }
  Record& u32(std::int64_t value) { return put<std::uint32_t>(value); }
  Record& u64(std::int64_t value) { return put<std::uint64_t>(value); }
  Record& text(const std::string& more) {
    bytes += more;
    return *this;
  }

  /// What a member's own header and its entry in the directory share.
  Record& member(const std::string& name, std::uint32_t checksum, int extra_bytes) {
    constexpr int name_is_utf8 = 1 << 11;
    constexpr int first_of_1980 = 0x21;
    u16(zip64_version).u16(name_is_utf8).u16(0).u16(0).u16(first_of_1980);
    return u32(checksum).u32(see_zip64).u32(see_zip64).u16(std::ssize(name)).u16(extra_bytes);
  }
};

template <typename Use>
void for_each_stretch(const TensorReader& tensor, const Use& use) {
  const std::int64_t step = copy_bytes / size_of(tensor.dtype());
  for (std::int64_t done = 0; done < tensor.elements(); done += step)
    use(tensor.read({done, std::min(step, tensor.elements() - done)}).bytes());
}

}  // namespace

bool is_archive_name(const std::string& path) {
  return extension_of(path) == ".npz" || extension_of(path) == ".safetensors";
}

ArchiveWriter::ArchiveWriter(OutputFile& file)
    : file_(file), is_zip_(extension_of(file.path()) != ".safetensors") {
  if (is_zip_) return;
  waiting_ = open_temporary_file().file;
  if (!waiting_)
    throw system_failure("no folder takes a temporary file ({}); set TMPDIR to one", errno_text());
}

void ArchiveWriter::append(std::span<const std::byte> bytes) {
  if (is_zip_) {
    file_.write(bytes);
  } else if (!waiting_.write_all(bytes)) {
    throw system_failure("cannot keep the data of {} in a temporary file: {}", file_.path(), errno_text());
  }
  size_ += std::ssize(bytes);
}

void ArchiveWriter::add(const std::string& key, const TensorReader& tensor) {
  const bool fits =
      is_zip_ ? key.size() < 65000 && key.find('\0') == std::string::npos : key != "__metadata__";
  if (!fits || valid_utf8(key) != key)
    throw bad_input("{} cannot have a member named '{}'", file_.path(), printable(key));
  if (!keys_.insert(key).second)
    throw bad_input("{} would have two members named '{}'", file_.path(), printable(key));
  Member member{key, tensor.info(), size_, tensor.info().bytes()};
  if (is_zip_) {
    const std::string header = npy_header(tensor.info());
    const auto add_to_checksum = [&](std::span<const std::byte> bytes) {
      member.checksum = crc32_z(member.checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    };
    add_to_checksum(std::as_bytes(std::span(header)));
    for_each_stretch(tensor, add_to_checksum);
    member.size += std::ssize(header);
    const std::string name = key + ".npy";
    append(Record()
               .u32(0x04034b50)
               .member(name, member.checksum, 20)
               .text(name)
               .u16(1)
               .u16(16)
               .u64(member.size)
               .u64(member.size)
               .text(header)
               .bytes);
  }
  for_each_stretch(tensor, [&](std::span<const std::byte> bytes) { append(bytes); });
  members_.push_back(std::move(member));
}

void ArchiveWriter::finish_zip() {
  Record index;
  for (const Member& member : members_) {
    const std::string name = member.key + ".npy";
    index.u32(0x02014b50).u16(zip64_version).member(name, member.checksum, 28);
    index.u16(0).u16(0).u16(0).u32(0).u32(see_zip64).text(name);
    index.u16(1).u16(24).u64(member.size).u64(member.size).u64(member.offset);
  }
  const auto count = std::ssize(members_);
  const auto length = std::ssize(index.bytes);
  // NumPy knows an empty archive by its starting with the plain record.
  if (count > 0) {
    index.u32(0x06064b50).u64(44).u16(zip64_version).u16(zip64_version).u32(0).u32(0);
    index.u64(count).u64(count).u64(length).u64(size_);
    index.u32(0x07064b50).u32(0).u64(size_ + length).u32(1);
  }
  const std::int64_t short_count = std::min<std::int64_t>(count, UINT16_MAX);
  index.u32(0x06054b50).u16(0).u16(0).u16(short_count).u16(short_count);
  index.u32(std::min<std::int64_t>(length, see_zip64)).u32(std::min<std::int64_t>(size_, see_zip64)).u16(0);
  append(index.bytes);
}

void ArchiveWriter::finish_safetensors() {
  std::vector<std::string> entries;
  for (const Member& member : members_) {
    std::string type(name_of(member.info.dtype));
    std::ranges::transform(type, type.begin(), [](unsigned char letter) { return std::toupper(letter); });
    const Json entry{{"dtype", type},
                     {"shape", member.info.shape},
                     {"data_offsets", {member.offset, member.offset + member.size}}};
    entries.push_back(dump_json(member.key) + ":" + dump_json(entry));
  }
  std::string header = fmt::format("{{{}}}", fmt::join(entries, ","));
  header.resize((header.size() + 7) / 8 * 8, ' ');
  file_.write(Record().u64(std::ssize(header)).text(header).bytes);
  std::vector<std::byte> buffer(copy_bytes);
  for (std::int64_t done = 0; done < size_; done += copy_bytes) {
    const auto part = std::span(buffer).first(std::min(copy_bytes, size_ - done));
    if (waiting_.read_at(done, part) != std::ssize(part))
      throw system_failure("cannot read the data of {} back: {}", file_.path(), errno_text());
    file_.write(part);
  }
  waiting_ = {};
}

void ArchiveWriter::finish() {
  is_zip_ ? finish_zip() : finish_safetensors();
  file_.finish();
}

}  // namespace tensorop
