#include "io/archive_update.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <map>

#include "io/files/folders.hpp"
#include "io/formats/file_kind.hpp"
#include "io/formats/packed_archive.hpp"

namespace tensorop {
namespace {

PackedArchive open_for_update(const OutputFile& target) try {
  if (!target.can_seek()) throw bad_input("it is not a regular file");
  if (!target.replaced()) return {};
  const auto file = std::make_shared<InputFile>(target.path());
  if (file->size() == 0) return {};
  const bool is_zip = !is_safetensors_name(target.path());
  if (recognise(*file) != (is_zip ? FileKind::npz : FileKind::safetensors))
    throw bad_input("it is not a {} file", is_zip ? ".npz" : "safetensors");
  return is_zip ? open_packed_npz(file) : open_packed_safetensors(file);
} catch (const Error& error) {
  throw Error(error.code(), fmt::format("cannot add to {}: {}", target.path(), error.what()));
}

std::string key_of(const PackedMember& member, const OutputFile& file) {
  const bool has_suffix = !is_safetensors_name(file.path()) && member.name.ends_with(".npy");
  return member.name.substr(0, member.name.size() - (has_suffix ? 4 : 0));
}

}  // namespace

std::vector<std::string> keys_before_update(const OutputFile& file) {
  std::vector<std::string> keys;
  for (const PackedMember& member : open_for_update(file).members) keys.push_back(key_of(member, file));
  return keys;
}

std::vector<Descriptor> lock_for_update(std::span<const OutputFile* const> files) {
  // Each folder once, and in the same order for every command, so that none waits for ever.
  std::map<FileId, std::filesystem::path> folders;
  for (const OutputFile* file : files) {
    const std::filesystem::path path = std::filesystem::path(file->destination()).parent_path();
    struct stat status {};
    if (stat(path.c_str(), &status) != 0)
      throw system_failure("cannot lock the folder of {}: {}", file->path(), errno_text());
    folders.try_emplace({status.st_dev, status.st_ino}, path);
  }
  std::vector<Descriptor> locks;
  locks.reserve(folders.size());
  for (const auto& [id, folder] : folders) locks.push_back(lock_folder(folder));
  return locks;
}

void write_updated(OutputFile& file, std::span<const NamedTensor> members) {
  PackedArchive before = open_for_update(file);
  ArchiveWriter writer(file);
  writer.set_metadata(before.metadata);
  std::set<std::string> written;
  const auto add = [&](const NamedTensor& member) {
    if (written.insert(member.key).second) writer.add(member.key, member.tensor);
  };
  for (PackedMember& old : before.members) {
    const auto replacement = std::ranges::find(members, key_of(old, file), &NamedTensor::key);
    replacement == members.end() ? writer.add_packed(std::move(old)) : add(*replacement);
  }
  std::ranges::for_each(members, add);
  writer.finish();
  file.sync();
}

}  // namespace tensorop
