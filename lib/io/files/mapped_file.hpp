#pragma once

#include <memory>
#include <string_view>

#include "io/files/input_file.hpp"
#include "io/files/signals.hpp"

namespace tensorop {

/// A whole file as bytes in memory, of which only the pages that are touched are read.
class MappedFile {
 public:
  explicit MappedFile(std::shared_ptr<InputFile> file);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  [[nodiscard]] const std::shared_ptr<InputFile>& file() const { return file_; }
  [[nodiscard]] const std::string& name() const { return file_->name(); }
  [[nodiscard]] std::string_view bytes() const { return {static_cast<const char*>(pages_), size_}; }

 private:
  std::shared_ptr<InputFile> file_;
  std::size_t size_;
  void* pages_ = nullptr;
  std::unique_ptr<WatchedPages> watch_;
};

}  // namespace tensorop
