#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "io/formats/archive.hpp"
#include "io/formats/inline_tensor.hpp"
#include "io/formats/packed_archive.hpp"
#include "io/formats/stored_tensor.hpp"
#include "io/text/json_text.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

constexpr std::int64_t length_bytes = 8;

TensorSource open_member(const std::shared_ptr<InputFile>& file, std::int64_t data_offset, const Json& entry,
                         const std::string& name) {
  for (const char* key : {"dtype", "shape", "data_offsets"}) {
    if (!entry.contains(key)) throw bad_input("{} is damaged: its header entry has no \"{}\"", name, key);
  }
  const Json& type_name = entry["dtype"];
  const auto* const type = std::ranges::find_if(all_dtypes, [&](DType known) {
    return type_name.is_string() && safetensors_name(known) == type_name.get<std::string>();
  });
  if (type == all_dtypes.end())
    throw bad_input("{} has the type {}, which is not supported", name, brief_json(type_name));
  const TensorInfo info{*type, extents_from_json(entry["shape"], name + ": shape")};
  check_shape(info, name);

  const Shape offsets = extents_from_json(entry["data_offsets"], name + ": data_offsets");
  if (offsets.size() != 2 || offsets[1] - offsets[0] != info.packed_bytes()) {
    throw bad_input("{} is damaged: {} takes {} bytes, but its data_offsets are {}", name, describe(info),
                    info.packed_bytes(), brief_json(entry["data_offsets"]));
  }
  const std::int64_t present = file->size() - data_offset;
  if (offsets[1] > present) {
    throw bad_input("{} is cut short by {} bytes: it ends at byte {} of the data, and {} are there", name,
                    offsets[1] - present, offsets[1], present);
  }
  return with_packed_data({.name = name, .format = "safetensors", .info = info}, file,
                          data_offset + offsets[0]);
}

/// The header, and where the data starts.
std::pair<Json, std::int64_t> read_safetensors_header(const std::shared_ptr<InputFile>& file) {
  std::uint64_t length = 0;
  const std::string start = file->prefix(length_bytes);
  std::memcpy(&length, start.data(), start.size());
  if (length > max_json_bytes) {
    throw bad_input("{} claims a header of {} bytes; the limit is {}", file->name(), length, max_json_bytes);
  }
  const std::int64_t data_offset = length_bytes + static_cast<std::int64_t>(length);
  const std::string bytes = file->prefix(data_offset);
  if (std::ssize(bytes) < data_offset) {
    throw bad_input("{} is cut short by at least {} bytes: it ends inside its header", file->name(),
                    data_offset - std::ssize(bytes));
  }
  return {parse_json(std::string_view(bytes).substr(length_bytes), "the header of " + file->name()),
          data_offset};
}

}  // namespace

std::optional<std::string> safetensors_name(DType type) {
  if (is_narrow(type) && is_integer(type)) return std::nullopt;
  if (type == DType::f4e2m1) return "F4";
  std::string name(type == DType::f8e4m3fn ? "f8e4m3" : name_of(type));
  if (is_narrow(type)) name.insert(2, "_");
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::toupper(letter); });
  return name;
}

Archive open_safetensors(const std::shared_ptr<InputFile>& file) {
  auto [header, data_offset] = read_safetensors_header(file);
  Archive archive{.format = "safetensors"};
  const auto entries = std::make_shared<std::vector<Json>>();
  for (const auto& item : header.items()) {
    if (item.key() == "__metadata__") continue;
    archive.keys.push_back(item.key());
    entries->push_back(std::move(item.value()));
  }
  archive.open = [file, start = data_offset, entries](std::size_t index, const std::string& name) {
    return open_member(file, start, entries->at(index), name);
  };
  return archive;
}

PackedArchive open_packed_safetensors(const std::shared_ptr<InputFile>& file) {
  const auto [header, data_offset] = read_safetensors_header(file);
  PackedArchive archive;
  for (const auto& item : header.items()) {
    if (item.key() == "__metadata__") {
      archive.metadata = dump_json(item.value());
      continue;
    }
    const std::string name = fmt::format("{}:{}", file->name(), printable(item.key(), 200));
    const Shape offsets = item.value().contains("data_offsets")
                              ? extents_from_json(item.value()["data_offsets"], name + ": data_offsets")
                              : Shape();
    if (offsets.size() != 2 || offsets[0] > offsets[1] || offsets[1] > file->size() - data_offset)
      throw bad_input("{} is cut short or damaged: its data_offsets do not lie in the file", name);
    const std::int64_t size = offsets[1] - offsets[0];
    const auto copy = [file, size, start = data_offset + offsets[0]](const auto& use) {
      std::vector<std::byte> buffer(std::min<std::int64_t>(size, 1 << 20));
      for (std::int64_t done = 0; done < size; done += std::ssize(buffer)) {
        const auto part = std::span(buffer).first(std::min<std::int64_t>(std::ssize(buffer), size - done));
        file->read(start + done, part);
        use(part);
      }
    };
    archive.members.push_back({item.key(), size, copy, dump_json(item.value())});
  }
  return archive;
}

}  // namespace tensorop
