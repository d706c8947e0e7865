#pragma once

#include "backend/device.hpp"
#include "backend/gles/egl_context.hpp"
#include "tensor/tensor.hpp"

namespace tensorop {

/// Owns one buffer object.
class GlBufferName {
 public:
  explicit GlBufferName(const EglContext& context);
  GlBufferName(const GlBufferName&) = delete;
  GlBufferName& operator=(const GlBufferName&) = delete;
  ~GlBufferName();

  [[nodiscard]] GLuint get() const { return name_; }

 private:
  const EglContext& context_;
  GLuint name_ = 0;
};

/// A buffer object that stays mapped. Needs GL_EXT_buffer_storage.
struct GlStaging {
  GlStaging(const EglContext& context, std::int64_t size);

  GlBufferName name;
  std::span<std::byte> bytes;
};

/// Moves data between the host and buffer objects.
/// On a GPU it goes through a staging buffer where it can: that is several times as fast, and a driver may
/// move a buffer that was mapped out of the GPU's memory for good.
class GlTransfers {
 public:
  GlTransfers(const EglContext& context, bool gpu);

  void write(GLuint buffer, std::int64_t offset, std::span<const std::byte> data);
  void read(GLuint buffer, std::int64_t offset, std::span<std::byte> data);
  void map(GLuint buffer, Range range, GLbitfield access,
           const std::function<void(std::span<std::byte>)>& use);
  void copy(GLuint source, std::int64_t from, GLuint target, std::int64_t to, std::size_t size) const;

  /// As Device::staging.
  std::span<std::byte> lend_staging(std::int64_t size);

  TransferCounts counts;

 private:
  GlStaging& at_least(std::unique_ptr<GlStaging>& staging, std::int64_t size) const;
  /// Where `data` starts in the lent buffer, if it lies there.
  [[nodiscard]] std::optional<std::int64_t> lent_offset(std::span<const std::byte> data) const;

  const EglContext& context_;
  bool gpu_;
  bool can_stage_;
  std::unique_ptr<GlStaging> own_;
  std::unique_ptr<GlStaging> lent_;
  std::vector<std::byte> lent_plain_;  ///< Where nothing can stay mapped.
};

class GlBuffer final : public Buffer {
 public:
  GlBuffer(const EglContext& context, GlTransfers& transfers, std::int64_t size);

  void write(std::int64_t offset, std::span<const std::byte> data) override;
  void read(std::int64_t offset, std::span<std::byte> data) override;
  void map(std::int64_t size, Access access, const std::function<void(std::span<std::byte>)>& use) override;
  void copy_from(const Buffer& source, std::int64_t size) override;
  std::unique_ptr<Buffer> view(std::int64_t offset, std::int64_t size) override;

  void bind(GLuint binding) const { bind(binding, size_); }
  void bind(GLuint binding, std::int64_t size) const;
  /// The bytes from its start to the end of the buffer that it is a view of.
  [[nodiscard]] std::int64_t room() const { return whole_size_ - offset_; }

 private:
  GlTransfers& transfers_;
  std::shared_ptr<GlBufferName> name_;
  std::int64_t offset_ = 0;
  std::int64_t size_;
  std::int64_t whole_size_;
};

}  // namespace tensorop
