#include "io/output_files.hpp"

#include <unistd.h>

#include <algorithm>

#include "io/source.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

/// Each argument, and what follows any NAME= or NAME=@ in it.
std::vector<std::string> tensor_arguments(std::vector<std::string> texts) {
  for (std::size_t i = 0, count = texts.size(); i < count; ++i) {
    const std::string text = texts[i];
    const std::size_t equals = text.find('=');
    if (equals != std::string::npos) texts.push_back(text.substr(equals + (text[equals + 1] == '@' ? 2 : 1)));
  }
  return texts;
}

/// False only where the command line shows that just other members of the archive are read.
bool may_read_member(const std::vector<std::string>& arguments, const OutputFile& archive,
                     const std::string& key) {
  bool is_named = false;
  for (const std::string& text : tensor_arguments(arguments)) {
    const auto file = source_file(text);
    const auto version = file ? version_of(*file) : std::nullopt;
    if (!version || version->id != archive.replaced()) continue;
    if (text.ends_with(file->string()) || text.ends_with(":" + key) || text.ends_with(":" + key + ".npy"))
      return true;
    is_named = true;
  }
  return !is_named;
}

void note_unknown_extension(const OutputFile& file, const OutputOptions& options) {
  const std::string extension = std::filesystem::path(file.path()).extension().string();
  const std::string folded = fold_name(extension);
  if (extension.empty() || folded == ".npy" || folded == ".png" || folded == ".bin") return;
  options.on_note(
      fmt::format("{} gets the bytes of a .npy file; the other formats are .npz, .safetensors, .png and .bin",
                  file.path()));
}

}  // namespace

OutputName::OutputName(const std::string& text) : path(text) {
  // As for an input, a file of the whole name wins. So does a folder with such a name.
  std::error_code error;
  if (std::filesystem::exists(text, error)) return;
  for (auto colon = text.find(':'); colon != std::string::npos; colon = text.find(':', colon + 1)) {
    const std::size_t slash = text.find('/', colon);
    if (!is_archive_name(text.substr(0, colon)) ||
        (slash != std::string::npos && std::filesystem::is_directory(text.substr(0, slash), error)))
      continue;
    path = text.substr(0, colon);
    key = text.substr(colon + 1);
    // NumPy reads both "x" and "x.npy" from one entry.
    if (key->ends_with(".npy") && fold_name(path).ends_with(".npz")) key->resize(key->size() - 4);
    return;
  }
}

std::size_t OutputFiles::open_file(const std::string& path, Contents::Kind kind) {
  OutputFile file(path);
  const bool keeps_others = kind == Contents::Kind::some_members;
  if (!options_.force && !keeps_others) read_.refuse_to_replace(file);
  if (file.is_standard_output() && isatty(STDOUT_FILENO) != 0 && !options_.dry_run) {
    throw bad_input(
        "-o {} would write binary data to the terminal; redirect it, or leave out -o for a summary", path);
  }
  const auto same = std::ranges::find(files_, file.destination(), &OutputFile::destination);
  if (same != files_.end() && !file.destination().empty()) {
    const std::size_t index = same - files_.begin();
    if (keeps_others && contents_[index].kind == kind) return index;
    throw bad_input("{} and {} are the same file", same->path(), path);
  }
  files_.push_back(std::move(file));
  contents_.push_back({kind});
  return files_.size() - 1;
}

OutputPlace OutputFiles::open_member(const std::string& path, const std::string& key) {
  if (key.empty()) throw bad_input("-o {0}: names no member; write {0}:KEY, or {0} for all outputs", path);
  check_member_name(path, key);
  const std::size_t index = open_file(path, Contents::Kind::some_members);
  if (!contents_[index].keys.insert(key).second)
    throw bad_input("{} would have two members named '{}'", path, printable(key));
  const OutputFile& file = files_[index];
  const bool is_there = std::ranges::count(keys_before_update(file), key) > 0;
  if (is_there && !options_.force && may_read_member(options_.arguments, file, key))
    read_.refuse_to_replace(file, fmt::format("--force allows replacing its member '{}'", printable(key)));
  return {index, key};
}

OutputPlace OutputFiles::open(const std::string& text) {
  const OutputName name(text);
  if (name.key) return open_member(name.path, *name.key);
  if (name.is_whole_archive()) return {open_file(text, Contents::Kind::archive)};
  for (const std::string_view other : {".onnx:", ".index.json:", ".npy:"}) {
    // Such a file would hide that member from then on.
    if (std::filesystem::path(text).filename().string().find(other) != std::string::npos &&
        !fold_name(text).ends_with(".npy"))
      throw bad_input("-o {}: a member can be written only to a .npz or a .safetensors file", text);
  }
  const std::size_t index = open_file(text, Contents::Kind::plain);
  note_unknown_extension(files_[index], options_);
  return {index};
}

OutputFile& OutputFiles::open_last(const std::string& path) {
  return files_[open_file(path, Contents::Kind::plain)];
}

TensorOutput OutputFiles::start(const OutputPlace& place, const TensorInfo& info, Spool& spool) {
  TensorOutput output(info, place.key ? nullptr : &files_[place.file], spool);
  if (place.key) add(place, output.reader());
  return output;
}

void OutputFiles::add(const OutputPlace& place, const TensorReader& tensor) {
  contents_[place.file].members.push_back({place.key.value(), tensor});
}

void OutputFiles::commit() {
  std::vector<const OutputFile*> updated;
  for (std::size_t i = 0; i < files_.size(); ++i) {
    if (contents_[i].kind == Contents::Kind::some_members) updated.push_back(&files_[i]);
    if (contents_[i].kind != Contents::Kind::archive) continue;
    ArchiveWriter writer(files_[i]);
    for (const NamedTensor& member : contents_[i].members) writer.add(member.key, member.tensor);
    writer.finish();
  }
  const std::vector<Descriptor> locks = lock_for_update(updated);
  for (std::size_t i = 0; i < files_.size(); ++i) {
    if (contents_[i].kind == Contents::Kind::some_members) write_updated(files_[i], contents_[i].members);
  }
  OutputFile::commit_together(files_);
}

std::string OutputFiles::name_of(const OutputPlace& place) const {
  return files_[place.file].path() + (place.key ? ":" + *place.key : "");
}

bool OutputFiles::takes_standard_output() const {
  return std::ranges::any_of(files_, &OutputFile::is_standard_output);
}

}  // namespace tensorop
