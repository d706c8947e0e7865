#include "editing/test_folder_writer.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "io/files/folders.hpp"

namespace tensorop {
namespace {

std::vector<std::filesystem::path> entries_like(const std::filesystem::path& folder,
                                                std::initializer_list<const char*> patterns) {
  std::vector<std::filesystem::path> found;
  std::error_code error;
  for (const std::filesystem::path& entry : std::filesystem::directory_iterator(folder, error)) {
    const auto matches = [&](const char* pattern) {
      return fnmatch(pattern, entry.filename().c_str(), 0) == 0;
    };
    if (std::ranges::any_of(patterns, matches)) found.push_back(entry);
  }
  return found;
}

std::vector<std::filesystem::path> data_sets_in(const std::filesystem::path& folder) {
  return entries_like(folder, {"test_data_set_[0-9]*"});
}

std::vector<std::filesystem::path> test_files_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files = entries_like(folder, {"model.onnx", "model.onnx.data"});
  for (const std::filesystem::path& set : data_sets_in(folder))
    std::ranges::move(entries_like(set, {"input_[0-9]*.pb", "output_[0-9]*.pb"}), std::back_inserter(files));
  return files;
}

}  // namespace

void require_room_for_test(const std::filesystem::path& folder, const FilesRead& read, bool may_replace) {
  require_writable_folder(folder / "test_data_set_0");
  const std::vector<std::filesystem::path> files = test_files_in(folder);
  for (const std::filesystem::path& file : files)
    read.refuse_to_replace(OutputFile(file.string()), "name another folder");
  if (!files.empty() && !may_replace)
    throw bad_input("{} is there already; name another folder, or give --force", files.front().string());
}

void write_test_folder(const std::filesystem::path& folder, const FolderFiles& files, Spool& spool) {
  const NewFolder set(folder / "test_data_set_0");
  std::vector<std::filesystem::path> stale = test_files_in(folder);
  std::vector<OutputFile> outputs;
  for (const auto& [name, message] : files) {
    OutputFile& output = outputs.emplace_back((folder / name).string());
    message.write_to(output, spool);
    output.give_hidden_name();
    std::erase(stale, folder / name);
  }
  const DeferredSignals deferred;
  OutputFile::commit_together(outputs);
  for (const std::filesystem::path& file : stale) std::filesystem::remove(file);
  std::error_code error;
  for (const std::filesystem::path& other : data_sets_in(folder)) {
    if (is_directory(symlink_status(other, error))) remove(other, error);
  }
}

}  // namespace tensorop
