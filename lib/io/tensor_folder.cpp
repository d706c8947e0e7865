#include "io/tensor_folder.hpp"

#include <algorithm>
#include <charconv>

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

}  // namespace

std::string member_file_name(std::string_view key) {
  std::string name;
  for (const unsigned char letter : key) {
    const bool special = letter == '/' || letter == '%' || letter < ' ' || (letter == '.' && name.empty());
    name += special ? fmt::format("%{:02X}", letter) : std::string(1, static_cast<char>(letter));
  }
  return name + ".npy";
}

SourceListing list_folder(const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  std::vector<fs::path> files;
  try {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      const std::string extension = fold_name(entry.path().extension().string());
      // macOS leaves a "._x.npy" of metadata beside each file that it copies.
      const bool hidden = entry.path().filename().string().starts_with("._");
      if ((extension == ".npy" || extension == ".pb") && !hidden && entry.is_regular_file())
        files.push_back(entry.path());
    }
  } catch (const fs::filesystem_error& error) {
    throw bad_input("cannot read {}: {}", folder.string(), error.code().message());
  }
  std::ranges::sort(files);
  SourceListing listing{.archive_format = "folder"};
  for (const fs::path& file : files) {
    SourceListing::Entry& entry = listing.entries.emplace_back();
    entry.key = unescaped(file.lexically_relative(folder).replace_extension().string());
    try {
      entry.source = open_source(file.string());
    } catch (const Error& error) {
      entry.error = error.what();
    }
  }
  return listing;
}

}  // namespace tensorop
