#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "io/files/descriptor.hpp"

namespace tensorop {

/// Bytes that can be read in any order. A pipe is spooled as far as someone has asked: its start in memory,
/// and all of it on disk once it is longer.
class InputFile {
 public:
  /// "-" is standard input.
  explicit InputFile(const std::filesystem::path& path);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Descriptor& descriptor() const { return data_; }

  /// The file's size, or `limit` if that is less.
  std::int64_t size_up_to(std::int64_t limit);
  std::int64_t size() { return size_up_to(INT64_MAX); }
  /// Of a pipe that has not ended, only what has been read.
  [[nodiscard]] std::int64_t size_so_far() const { return size_; }
  [[nodiscard]] bool size_is_known() const { return !pipe_; }

  /// The first `count` bytes, or as many as there are.
  std::string prefix(std::int64_t count);

  /// Reads bytes that `size_up_to` has shown to be there. Safe from several threads.
  void read(std::int64_t offset, std::span<std::byte> bytes) const;

 private:
  void spool_up_to(std::int64_t limit);
  void move_to_disk();
  void append(std::span<const std::byte> bytes);

  std::string name_;
  std::string spool_name_ = "memory";
  Descriptor data_;
  Descriptor pipe_;  ///< Open until it has ended.
  std::int64_t size_ = 0;
};

}  // namespace tensorop
