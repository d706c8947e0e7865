#include "io/archive_writer.hpp"

#include <fmt/ranges.h>
#include <zlib.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "io/files/folders.hpp"
#include "io/formats/npy.hpp"
#include "io/formats/packed_archive.hpp"
#include "io/text/json_text.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

// libzip reads every member's data only when the archive is closed, by when a model's values are gone.
// libarchive cannot copy a compressed member as it is, so adding to an archive would deflate it all again. So
// the records are written here: new members stored, always with ZIP64's sizes, as PKWARE's APPNOTE lays them
// out.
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
  Record& member(const PackedMember& packed, int extra_bytes) {
    constexpr int name_is_utf8 = 1 << 11;
    constexpr int first_of_1980 = 0x21;
    u16(zip64_version).u16(name_is_utf8).u16(packed.method).u16(0).u16(first_of_1980);
    return u32(packed.checksum).u32(see_zip64).u32(see_zip64).u16(std::ssize(packed.name)).u16(extra_bytes);
  }
};

template <typename Use>
void read_in_blocks(const TensorReader& tensor, const Use& use) {
  const std::int64_t step = copy_bytes / size_of(tensor.dtype());
  for (std::int64_t done = 0; done < tensor.elements(); done += step)
    use(tensor.read({done, std::min(step, tensor.elements() - done)}).bytes());
}

}  // namespace

bool is_archive_name(const std::string& path) {
  return extension_of(path) == ".npz" || is_safetensors_name(path);
}

bool is_safetensors_name(const std::string& path) {
  return extension_of(path) == ".safetensors";
}

void check_member_name(const std::string& path, const std::string& key) {
  const bool fits = is_safetensors_name(path) ? key != "__metadata__"
                                              : key.size() < 65000 && key.find('\0') == std::string::npos;
  if (!fits || valid_utf8(key) != key)
    throw bad_input("{} cannot have a member named '{}'", path, printable(key));
}

ArchiveWriter::ArchiveWriter(OutputFile& file) : file_(file), is_zip_(!is_safetensors_name(file.path())) {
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
  check_member_name(file_.path(), key);
  if (!keys_.insert(key).second)
    throw bad_input("{} would have two members named '{}'", file_.path(), printable(key));
  is_zip_ ? add_to_zip(key, tensor) : add_to_safetensors(key, tensor);
}

void ArchiveWriter::add_to_zip(const std::string& key, const TensorReader& tensor) {
  const std::string header = npy_header(tensor.info());
  const std::int64_t size = std::ssize(header) + tensor.info().bytes();
  PackedMember member{.name = key + ".npy", .size = size, .unpacked_size = size};
  member.copy = [&](const auto& use) {
    use(std::as_bytes(std::span(header)));
    read_in_blocks(tensor, use);
  };
  member.copy([&](std::span<const std::byte> bytes) {
    member.checksum = crc32_z(member.checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  });
  add_packed(std::move(member));
}

void ArchiveWriter::add_to_safetensors(const std::string& key, const TensorReader& tensor) {
  const std::optional<std::string> type = safetensors_name(tensor.dtype());
  const bool in_pairs = tensor.dtype() == DType::f4e2m1;
  if (!type || (in_pairs && tensor.elements() % 2 != 0)) {
    throw bad_input("{} cannot hold '{}', which is {}; name a .npz instead", file_.path(), printable(key),
                    describe(tensor.info()));
  }
  const std::int64_t size = tensor.info().packed_bytes();
  const auto read_back = [this, size, start = size_](const auto& use) {
    std::vector<std::byte> buffer(std::min(copy_bytes, size));
    for (std::int64_t done = 0; done < size; done += copy_bytes) {
      const auto part = std::span(buffer).first(std::min(copy_bytes, size - done));
      if (waiting_.read_at(start + done, part) != std::ssize(part))
        throw system_failure("cannot read the data of {} back: {}", file_.path(), errno_text());
      use(part);
    }
  };
  read_in_blocks(tensor, [&](std::span<const std::byte> bytes) {
    std::vector<std::byte> pairs;
    for (std::size_t i = 0; in_pairs && i < bytes.size(); i += 2)
      pairs.push_back(bytes[i] | bytes[i + 1] << 4);
    append(in_pairs ? pairs : bytes);
  });
  add_packed({key, size, read_back, dump_json({{"dtype", *type}, {"shape", tensor.shape()}})});
}

void ArchiveWriter::add_packed(PackedMember member) {
  Member& added = members_.emplace_back(Member{std::move(member), size_});
  if (!is_zip_) return;
  Record header;
  header.u32(0x04034b50).member(added, 20).text(added.name);
  append(header.u16(1).u16(16).u64(added.unpacked_size).u64(added.size).bytes);
  std::exchange(added.copy, {})([&](std::span<const std::byte> bytes) { append(bytes); });
}

void ArchiveWriter::finish_zip() {
  Record index;
  for (const Member& member : members_) {
    index.u32(0x02014b50).u16(zip64_version).member(member, 28);
    index.u16(0).u16(0).u16(0).u32(0).u32(see_zip64).text(member.name);
    index.u16(1).u16(24).u64(member.unpacked_size).u64(member.size).u64(member.offset);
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
  // The format has no padding, so only this order keeps every element aligned for readers that map the file.
  std::vector<Member*> in_file;
  for (Member& member : members_) in_file.push_back(&member);
  std::ranges::stable_sort(in_file, std::greater(),
                           [](const Member* member) { return std::gcd(member->size, 8); });
  for (std::int64_t offset = 0; Member * member : in_file) {
    member->offset = offset;
    offset += member->size;
  }
  std::vector<std::string> entries;
  if (!metadata_.empty()) entries.push_back(R"("__metadata__":)" + metadata_);
  for (const Member& member : members_) {
    Json entry = Json::parse(member.entry);
    entry["data_offsets"] = {member.offset, member.offset + member.size};
    entries.push_back(dump_json(member.name) + ":" + dump_json(entry));
  }
  std::string header = fmt::format("{{{}}}", fmt::join(entries, ","));
  header.resize((header.size() + 7) / 8 * 8, ' ');
  file_.write(Record().u64(std::ssize(header)).text(header).bytes);
  for (const Member* member : in_file)
    member->copy([&](std::span<const std::byte> bytes) { file_.write(bytes); });
  waiting_ = {};
}

void ArchiveWriter::finish() {
  is_zip_ ? finish_zip() : finish_safetensors();
  file_.finish();
}

}  // namespace tensorop
