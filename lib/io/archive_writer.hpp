#pragma once

#include <functional>
#include <set>

#include "io/files/output_file.hpp"
#include "io/tensor_reader.hpp"

namespace tensorop {

/// Whether the name ends in .npz or .safetensors.
bool is_archive_name(const std::string& path);
bool is_safetensors_name(const std::string& path);

/// Refuses a key that the archive's format cannot hold.
void check_member_name(const std::string& path, const std::string& key);

/// A member as it lies in an archive, whether or not it is a tensor that can be read.
struct PackedMember {
  std::string name;  ///< In a .npz, with its ".npy".
  std::int64_t size = 0;
  /// Passes the `size` bytes on, a block at a time.
  std::function<void(const std::function<void(std::span<const std::byte>)>&)> copy;

  std::string entry;  ///< For safetensors: its JSON object in the header, but for the offsets.

  int method = 0;  ///< For zip, as are the next two.
  std::uint32_t checksum = 0;
  std::int64_t unpacked_size = 0;
};

/// Writes tensors to a .npz or .safetensors file as they come, a block at a time, at any size.
class ArchiveWriter {
 public:
  /// The file must outlive this, and appears when its owner commits it.
  explicit ArchiveWriter(OutputFile& file);

  /// Refuses a key that it has had, or that the format cannot hold.
  void add(const std::string& key, const TensorReader& tensor);
  /// Takes a member of another archive of the same format. It may be copied as late as `finish`.
  void add_packed(PackedMember member);
  /// The JSON of a safetensors file's "__metadata__".
  void set_metadata(std::string json) { metadata_ = std::move(json); }
  /// Writes the index, and finishes the file.
  void finish();

 private:
  struct Member : PackedMember {
    std::int64_t offset = 0;
  };

  void append(std::span<const std::byte> bytes);
  void append(const std::string& text) { append(std::as_bytes(std::span(text))); }
  void add_to_zip(const std::string& key, const TensorReader& tensor);
  void add_to_safetensors(const std::string& key, const TensorReader& tensor);
  void finish_zip();
  void finish_safetensors();

  OutputFile& file_;
  bool is_zip_;
  /// A safetensors file starts with its index, so the data waits here.
  Descriptor waiting_;
  std::int64_t size_ = 0;
  std::vector<Member> members_;
  std::set<std::string> keys_;
  std::string metadata_;
};

}  // namespace tensorop
