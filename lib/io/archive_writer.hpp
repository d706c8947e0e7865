#pragma once

#include <set>

#include "io/files/output_file.hpp"
#include "io/tensor_reader.hpp"

namespace tensorop {

/// Whether the name ends in .npz or .safetensors.
bool is_archive_name(const std::string& path);

/// Writes tensors to a .npz or .safetensors file as they come, a block at a time, at any size.
class ArchiveWriter {
 public:
  /// The file must outlive this, and appears when its owner commits it.
  explicit ArchiveWriter(OutputFile& file);

  /// Refuses a key that it has had, or that the format cannot hold.
  void add(const std::string& key, const TensorReader& tensor);
  /// Writes the index, and finishes the file.
  void finish();

 private:
  struct Member {
    std::string key;
    TensorInfo info;
    std::int64_t offset = 0;
    std::int64_t size = 0;
    std::uint32_t checksum = 0;
  };

  void append(std::span<const std::byte> bytes);
  void append(const std::string& text) { append(std::as_bytes(std::span(text))); }
  void finish_zip();
  void finish_safetensors();

  OutputFile& file_;
  bool is_zip_;
  /// A safetensors file starts with its index, so the data waits here.
  Descriptor waiting_;
  std::int64_t size_ = 0;
  std::vector<Member> members_;
  std::set<std::string> keys_;
};

}  // namespace tensorop
