#pragma once

#include <string>
#include <vector>

#include "io/files/output_file.hpp"
#include "io/source.hpp"

namespace tensorop {

/// A Protocol Buffers message that is being made. Large tensors in it are read only as it is written, so it
/// takes little memory, and its size is known beforehand.
class ProtoMessage {
 public:
  ProtoMessage& add(std::uint32_t field, std::int64_t number);
  ProtoMessage& add(std::uint32_t field, std::string_view text);
  ProtoMessage& add(std::uint32_t field, const ProtoMessage& nested);
  /// Bytes that are encoded already.
  ProtoMessage& append(std::string_view bytes);
  /// A tensor's bare elements, with several to a byte where they fit.
  ProtoMessage& append(const TensorSource& tensor);

  [[nodiscard]] std::int64_t size() const { return size_; }
  /// Its bytes, unless it has a large tensor.
  [[nodiscard]] std::optional<std::string> bytes() const;
  void write_to(OutputFile& file, Spool& spool) const;

 private:
  /// Each tensor follows its bytes.
  std::vector<std::pair<std::string, TensorSource>> parts_;
  std::string tail_;
  std::int64_t size_ = 0;
};

}  // namespace tensorop
