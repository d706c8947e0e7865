#pragma once

#include "backend/device.hpp"
#include "backend/gles/egl_context.hpp"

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

/// Moves data between the host and buffer objects.
/// On a GPU it goes through a staging buffer where it can: that is several times as fast, and a driver may
/// move a buffer that was mapped out of the GPU's memory for good.
class GlTransfers {
 public:
  GlTransfers(const EglContext& context, bool gpu);

  void write(GLuint buffer, std::int64_t offset, std::span<const std::byte> data);
  void read(GLuint buffer, std::int64_t offset, std::span<std::byte> data);

 private:
  const EglContext& context_;
  GlBufferName staging_;
  std::byte* mapped_ = nullptr;
};

class GlBuffer final : public Buffer {
 public:
  GlBuffer(const EglContext& context, GlTransfers& transfers, std::int64_t size);

  void write(std::int64_t offset, std::span<const std::byte> data) override;
  void read(std::int64_t offset, std::span<std::byte> data) override;
  std::unique_ptr<Buffer> view(std::int64_t offset, std::int64_t size) override;

  void bind(GLuint binding) const;

 private:
  GlTransfers& transfers_;
  std::shared_ptr<GlBufferName> name_;
  std::int64_t offset_ = 0;
  std::int64_t size_;
};

}  // namespace tensorop
