#include "io/tensor_folder.hpp"

#include <algorithm>
#include <charconv>

#include "io/files/input_file.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

std::string unescaped(std::string_view name) {
  std::string key;
  for (std::size_t i = 0; i < name.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = name.data() + i + 1;
    const bool escape = name[i] == '%' && i + 2 < name.size() &&
                        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    key += escape ? static_cast<char>(byte) : name[i];
    if (escape) i += 2;
  }
  return key;
}

/// Orders names as text, but each run of digits as a number.
std::vector<std::pair<std::size_t, std::string>> natural_order(std::string_view name) {
  std::vector<std::pair<std::size_t, std::string>> parts;
  while (!name.empty()) {
    const std::size_t text = std::min(name.find_first_of("0123456789"), name.size());
    parts.emplace_back(0, name.substr(0, text));
    name.remove_prefix(text);
    name.remove_prefix(std::min(name.find_first_not_of('0'), name.size()));
    const std::size_t digits = std::min(name.find_first_not_of("0123456789"), name.size());
    parts.emplace_back(digits, name.substr(0, digits));
    name.remove_prefix(digits);
  }
  return parts;
}

bool is_raw_name(const std::filesystem::path& file) {
  const std::string extension = fold_name(file.extension().string());
  return extension == ".raw" || extension == ".bin";
}

TensorSource open_as_bytes(const std::filesystem::path& file) {
  TensorSource source = open_raw_file(file, {DType::u8, {InputFile(file).size()}});
  source.format = bare_bytes_format;
  return source;
}

}  // namespace

std::string member_file_name(std::string_view key) {
  std::string name;
  for (const unsigned char letter : key) {
    const bool special = letter == '/' || letter == '%' || letter < ' ' || (letter == '.' && name.empty());
    name += special ? fmt::format("%{:02X}", letter) : std::string(1, static_cast<char>(letter));
  }
  return name + ".npy";
}

std::vector<FolderMember> folder_members(const std::filesystem::path& folder, bool with_raw) {
  namespace fs = std::filesystem;
  if (std::error_code error; fs::exists(folder / unfinished_mark, error)) {
    throw bad_input("{} may mix two runs, since the --dump that wrote it was killed; write it again",
                    folder.string());
  }
  std::vector<fs::path> files;
  try {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      const std::string extension = fold_name(entry.path().extension().string());
      // macOS leaves a "._x.npy" of metadata beside each file that it copies.
      const bool hidden = entry.path().filename().string().starts_with("._");
      const bool is_tensor = extension == ".npy" || extension == ".pb" || (with_raw && is_raw_name(entry));
      if (is_tensor && !hidden && entry.is_regular_file()) files.push_back(entry.path());
    }
  } catch (const fs::filesystem_error& error) {
    throw bad_input("cannot read {}: {}", folder.string(), error.code().message());
  }
  std::ranges::sort(files);
  std::vector<FolderMember> members;
  for (const fs::path& file : files)
    members.push_back({unescaped(file.lexically_relative(folder).replace_extension().string()), file});
  std::ranges::stable_sort(members, {}, [](const FolderMember& member) { return natural_order(member.key); });
  return members;
}

SourceListing list_folder(const std::filesystem::path& folder) {
  SourceListing listing{.archive_format = "folder"};
  for (const auto& [key, file] : folder_members(folder, true)) {
    SourceListing::Entry& entry = listing.entries.emplace_back();
    entry.key = key;
    try {
      entry.source =
          is_raw_name(file) ? open_as_bytes(file) : list_sources(file.string()).entries.at(0).source;
    } catch (const Error& error) {
      entry.error = error.what();
    }
  }
  return listing;
}

}  // namespace tensorop
