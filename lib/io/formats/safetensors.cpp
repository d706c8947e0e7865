#include <cstring>
#include <nlohmann/json.hpp>

#include "io/formats/archive.hpp"
#include "io/formats/inline_tensor.hpp"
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
  // Its names are ours in capitals.
  const auto type =
      type_name.is_string() ? parse_dtype(fold_name(type_name.get<std::string>())) : std::nullopt;
  if (!type) throw bad_input("{} has the type {}, which is not supported", name, brief_json(type_name));
  const TensorInfo info{*type, extents_from_json(entry["shape"], name + ": shape")};
  check_shape(info, name);

  const Shape offsets = extents_from_json(entry["data_offsets"], name + ": data_offsets");
  if (offsets.size() != 2 || offsets[1] - offsets[0] != info.bytes()) {
    throw bad_input("{} is damaged: {} takes {} bytes, but its data_offsets are {}", name, describe(info),
                    info.bytes(), brief_json(entry["data_offsets"]));
  }
  const std::int64_t present = file->size() - data_offset;
  if (offsets[1] > present) {
    throw bad_input("{} is cut short by {} bytes: it ends at byte {} of the data, and {} are there", name,
                    offsets[1] - present, offsets[1], present);
  }
  return with_data({.name = name, .format = "safetensors", .info = info}, file, data_offset + offsets[0]);
}

}  // namespace

Archive open_safetensors(const std::shared_ptr<InputFile>& file) {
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
  Json header = parse_json(std::string_view(bytes).substr(length_bytes), "the header of " + file->name());

  Archive archive{.format = "safetensors"};
  const auto entries = std::make_shared<std::vector<Json>>();
  for (const auto& item : header.items()) {
    if (item.key() == "__metadata__") continue;
    archive.keys.push_back(item.key());
    entries->push_back(std::move(item.value()));
  }
  archive.open = [file, data_offset, entries](std::size_t index, const std::string& name) {
    return open_member(file, data_offset, entries->at(index), name);
  };
  return archive;
}

}  // namespace tensorop
