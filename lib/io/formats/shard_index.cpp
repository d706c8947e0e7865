#include "io/formats/shard_index.hpp"

#include <algorithm>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>

#include "io/files/file_identity.hpp"
#include "io/formats/file_kind.hpp"
#include "io/named_archive.hpp"
#include "io/text/json_text.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

namespace fs = std::filesystem;

struct ShardEntry {
  std::string key;
  fs::path shard;
};

std::vector<ShardEntry> read_weight_map(InputFile& file) {
  if (file.size_up_to(max_json_bytes + 1) > max_json_bytes)
    throw bad_input("{} is longer than the limit of {} bytes", file.name(), max_json_bytes);
  const Json index = parse_json(file.prefix(file.size()), file.name());
  if (!index.contains("weight_map") || !index["weight_map"].is_object())
    throw bad_input(R"({} is not a checkpoint's index: it has no object "weight_map")", file.name());
  // Never empty, or a shard named "-" would be standard input.
  const fs::path path = file.name();
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  std::vector<ShardEntry> entries;
  for (const auto& item : index["weight_map"].items()) {
    const std::string name = item.value().is_string() ? item.value().get<std::string>() : "";
    // By the name alone, since Hugging Face's cache keeps each shard as a link to another folder.
    const fs::path shard = name;
    if (name.empty() || name.find('\0') != std::string::npos || shard.is_absolute() ||
        std::ranges::count(shard, fs::path("..")) > 0) {
      throw bad_input("{} puts '{}' in {}; a shard must be a file within the index's folder", file.name(),
                      printable(item.key()), brief_json(item.value()));
    }
    entries.push_back({item.key(), folder / shard});
  }
  return entries;
}

class OpenShards {
 public:
  const NamedArchive& operator[](const fs::path& path) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = shards_.find(path); found != shards_.end()) return found->second;
    if (!version_of(path)) throw bad_input("its shard {} is missing", printable(path.string(), 400));
    const auto file = std::make_shared<InputFile>(path);
    if (recognise(*file) != FileKind::safetensors)
      throw bad_input("its shard {} is not a safetensors file", file->name());
    return shards_.try_emplace(path, open_safetensors(file), file->name()).first->second;
  }

 private:
  std::mutex mutex_;
  std::map<fs::path, NamedArchive> shards_;
};

}  // namespace

bool is_shard_index_name(std::string_view name) {
  return fold_name(name).ends_with(".index.json");
}

Archive open_shard_index(const std::shared_ptr<InputFile>& file) {
  std::vector<ShardEntry> entries = read_weight_map(*file);
  Archive archive{.format = "sharded safetensors"};
  for (const ShardEntry& entry : entries) archive.keys.push_back(entry.key);
  archive.open = [entries = std::move(entries), shards = std::make_shared<OpenShards>()](
                     std::size_t index, const std::string& name) {
    try {
      TensorSource source = (*shards)[entries.at(index).shard].select(entries[index].key);
      source.name = name;
      return source;
    } catch (const Error& error) {
      throw Error(error.code(), fmt::format("{}: {}", name, error.what()));
    }
  };
  return archive;
}

std::vector<fs::path> shards_of(const fs::path& index) {
  InputFile file(index);
  std::set<fs::path> shards;
  for (const ShardEntry& entry : read_weight_map(file)) shards.insert(entry.shard);
  return {shards.begin(), shards.end()};
}

}  // namespace tensorop
