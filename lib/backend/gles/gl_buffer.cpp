#include "backend/gles/gl_buffer.hpp"

#include <algorithm>
#include <cstring>

#include "tensor/text.hpp"

namespace tensorop {
namespace {

constexpr std::int64_t staging_bytes = 8 << 20;

}  // namespace

GlBufferName::GlBufferName(const EglContext& context) : context_(context) {
  context.activate();
  glGenBuffers(1, &name_);
}

GlBufferName::~GlBufferName() {
  if (context_.try_activate()) glDeleteBuffers(1, &name_);
}

GlTransfers::GlTransfers(const EglContext& context, bool gpu) : context_(context), staging_(context) {
  if (!gpu || !epoxy_has_gl_extension("GL_EXT_buffer_storage")) return;
  constexpr GLbitfield access =
      GL_MAP_READ_BIT | GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT_EXT | GL_MAP_COHERENT_BIT_EXT;
  glBindBuffer(GL_COPY_READ_BUFFER, staging_.get());
  glBufferStorageEXT(GL_COPY_READ_BUFFER, staging_bytes, nullptr, access | GL_CLIENT_STORAGE_BIT_EXT);
  mapped_ = static_cast<std::byte*>(glMapBufferRange(GL_COPY_READ_BUFFER, 0, staging_bytes, access));
  check_gl("mapping a staging buffer");
}

void GlTransfers::write(GLuint buffer, std::int64_t offset, std::span<const std::byte> data) {
  context_.activate();
  glBindBuffer(GL_COPY_READ_BUFFER, staging_.get());
  glBindBuffer(GL_COPY_WRITE_BUFFER, buffer);
  for (std::int64_t done = 0; done < std::ssize(data); done += staging_bytes) {
    const std::int64_t size = std::min(staging_bytes, std::ssize(data) - done);
    if (mapped_ != nullptr) {
      std::memcpy(mapped_, data.data() + done, size);
      glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, 0, offset + done, size);
    } else {
      glBufferSubData(GL_COPY_WRITE_BUFFER, offset + done, size, data.data() + done);
    }
    glFinish();
    check_gl("uploading");
  }
}

void GlTransfers::read(GLuint buffer, std::int64_t offset, std::span<std::byte> data) {
  context_.activate();
  glBindBuffer(GL_COPY_READ_BUFFER, buffer);
  glBindBuffer(GL_COPY_WRITE_BUFFER, staging_.get());
  for (std::int64_t done = 0; done < std::ssize(data); done += staging_bytes) {
    const std::int64_t size = std::min(staging_bytes, std::ssize(data) - done);
    if (mapped_ != nullptr) {
      glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, offset + done, 0, size);
      glFinish();
      std::memcpy(data.data() + done, mapped_, size);
    } else {
      const void* source = glMapBufferRange(GL_COPY_READ_BUFFER, offset + done, size, GL_MAP_READ_BIT);
      if (source != nullptr) std::memcpy(data.data() + done, source, size);
      if (source == nullptr || glUnmapBuffer(GL_COPY_READ_BUFFER) == GL_FALSE) {
        check_gl("mapping a result");
        throw system_failure("the OpenGL ES driver lost the contents of a result");
      }
    }
    check_gl("downloading");
  }
}

GlBuffer::GlBuffer(const EglContext& context, GlTransfers& transfers, std::int64_t size)
    : transfers_(transfers), name_(std::make_shared<GlBufferName>(context)), size_(size) {
  glBindBuffer(GL_SHADER_STORAGE_BUFFER, name_->get());
  glBufferData(GL_SHADER_STORAGE_BUFFER, size, nullptr, GL_STATIC_COPY);
  check_gl("allocating " + format_bytes(size));
}

void GlBuffer::write(std::int64_t offset, std::span<const std::byte> data) {
  transfers_.write(name_->get(), offset_ + offset, data);
}

void GlBuffer::read(std::int64_t offset, std::span<std::byte> data) {
  transfers_.read(name_->get(), offset_ + offset, data);
}

std::unique_ptr<Buffer> GlBuffer::view(std::int64_t offset, std::int64_t size) {
  auto part = std::make_unique<GlBuffer>(*this);
  part->offset_ += offset;
  part->size_ = size;
  return part;
}

void GlBuffer::bind(GLuint binding) const {
  glBindBufferRange(GL_SHADER_STORAGE_BUFFER, binding, name_->get(), offset_, size_);
}

}  // namespace tensorop
