#include "io/files_read.hpp"

#include "io/data_files.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {

FilesRead::FilesRead(std::span<const std::filesystem::path> files) {
  for (const std::filesystem::path& file : files) {
    const auto version = version_of(file);
    if (!version || !names_.try_emplace(version->id, file == "-" ? "standard input" : file.string()).second)
      continue;
    for (const std::filesystem::path& data : data_files_of(file)) {
      if (const auto its = version_of(data))
        names_.try_emplace(its->id,
                           fmt::format("{}, the data of {}", printable(data.string(), 400), file.string()));
    }
  }
}

void FilesRead::refuse_to_replace(const OutputFile& output, std::string_view advice) const {
  const std::optional<FileId> replaced = output.replaced();
  const auto read = replaced ? names_.find(*replaced) : names_.end();
  if (read == names_.end()) return;
  throw bad_input("writing {} would replace {}, which this command reads; {}", output.path(), read->second,
                  advice);
}

}  // namespace tensorop
