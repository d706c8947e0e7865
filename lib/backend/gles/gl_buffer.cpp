#include "backend/gles/gl_buffer.hpp"

#include <algorithm>
#include <cstring>

#include "tensor/text.hpp"

namespace tensorop {
namespace {

constexpr std::int64_t staging_bytes = 8 << 20;
constexpr std::int64_t least_staging_bytes = 64 << 10;

}  // namespace

GlBufferName::GlBufferName(const EglContext& context) : context_(context) {
  context.activate();
  glGenBuffers(1, &name_);
}

GlBufferName::~GlBufferName() {
  if (context_.try_activate()) glDeleteBuffers(1, &name_);
}

GlStaging::GlStaging(const EglContext& context, std::int64_t size) : name(context) {
  constexpr GLbitfield access =
      GL_MAP_READ_BIT | GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT_EXT | GL_MAP_COHERENT_BIT_EXT;
  glBindBuffer(GL_COPY_READ_BUFFER, name.get());
  glBufferStorageEXT(GL_COPY_READ_BUFFER, size, nullptr, access | GL_CLIENT_STORAGE_BIT_EXT);
  void* mapped = glMapBufferRange(GL_COPY_READ_BUFFER, 0, size, access);
  check_gl("mapping a staging buffer");
  if (mapped == nullptr) throw system_failure("the OpenGL ES driver could not map a staging buffer");
  bytes = {static_cast<std::byte*>(mapped), static_cast<std::size_t>(size)};
}

GlTransfers::GlTransfers(const EglContext& context, bool gpu)
    : context_(context),
      gpu_(gpu),
      can_stage_(context.try_activate() && epoxy_has_gl_extension("GL_EXT_buffer_storage")) {}

void GlTransfers::copy(GLuint source, std::int64_t from, GLuint target, std::int64_t to,
                       std::size_t size) const {
  context_.activate();
  glBindBuffer(GL_COPY_READ_BUFFER, source);
  glBindBuffer(GL_COPY_WRITE_BUFFER, target);
  glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, from, to, static_cast<GLsizeiptr>(size));
  glFinish();
  check_gl("moving data");
}

GlStaging& GlTransfers::at_least(std::unique_ptr<GlStaging>& staging, std::int64_t size) const {
  if (!staging || std::ssize(staging->bytes) < size) {
    staging.reset();
    staging = std::make_unique<GlStaging>(context_, size);
  }
  return *staging;
}

std::span<std::byte> GlTransfers::lend_staging(std::int64_t size) {
  if (can_stage_) return at_least(lent_, size).bytes.first(size);
  lent_plain_.resize(size);
  return lent_plain_;
}

std::optional<std::int64_t> GlTransfers::lent_offset(std::span<const std::byte> data) const {
  if (!lent_) return std::nullopt;
  const std::uintptr_t offset =
      reinterpret_cast<std::uintptr_t>(data.data()) - reinterpret_cast<std::uintptr_t>(lent_->bytes.data());
  return offset < lent_->bytes.size() ? std::optional(static_cast<std::int64_t>(offset)) : std::nullopt;
}

void GlTransfers::write(GLuint buffer, std::int64_t offset, std::span<const std::byte> data) {
  context_.activate();
  if (const auto lent = lent_offset(data)) return copy(lent_->name.get(), *lent, buffer, offset, data.size());
  for (std::int64_t done = 0; done < std::ssize(data); done += staging_bytes) {
    const std::int64_t size = std::min(staging_bytes, std::ssize(data) - done);
    if (gpu_ && can_stage_) {
      const GlStaging& staging = at_least(own_, std::max(size, least_staging_bytes));
      std::memcpy(staging.bytes.data(), data.data() + done, size);
      copy(staging.name.get(), 0, buffer, offset + done, size);
    } else {
      glBindBuffer(GL_COPY_WRITE_BUFFER, buffer);
      glBufferSubData(GL_COPY_WRITE_BUFFER, offset + done, size, data.data() + done);
      glFinish();
      check_gl("uploading");
    }
  }
}

void GlTransfers::read(GLuint buffer, std::int64_t offset, std::span<std::byte> data) {
  context_.activate();
  if (const auto lent = lent_offset(data)) return copy(buffer, offset, lent_->name.get(), *lent, data.size());
  for (std::int64_t done = 0; done < std::ssize(data); done += staging_bytes) {
    const std::int64_t size = std::min(staging_bytes, std::ssize(data) - done);
    const auto take = [&](std::span<std::byte> source) {
      std::memcpy(data.data() + done, source.data(), size);
    };
    if (gpu_ && can_stage_) {
      const GlStaging& staging = at_least(own_, std::max(size, least_staging_bytes));
      copy(buffer, offset + done, staging.name.get(), 0, size);
      take(staging.bytes);
    } else {
      map(buffer, {offset + done, size}, GL_MAP_READ_BIT, take);
    }
  }
}

void GlTransfers::map(GLuint buffer, Range range, GLbitfield access,
                      const std::function<void(std::span<std::byte>)>& use) {
  if (range.count == 0) return;
  context_.activate();
  glBindBuffer(GL_COPY_READ_BUFFER, buffer);
  void* mapped = glMapBufferRange(GL_COPY_READ_BUFFER, range.first, range.count, access);
  try {
    if (mapped != nullptr) use({static_cast<std::byte*>(mapped), static_cast<std::size_t>(range.count)});
  } catch (...) {
    glUnmapBuffer(GL_COPY_READ_BUFFER);
    throw;
  }
  const bool kept = mapped != nullptr && glUnmapBuffer(GL_COPY_READ_BUFFER) == GL_TRUE;
  check_gl("mapping a buffer");
  if (!kept) throw system_failure("the OpenGL ES driver lost the contents of a buffer");
}

GlBuffer::GlBuffer(const EglContext& context, GlTransfers& transfers, std::int64_t size)
    : transfers_(transfers), name_(std::make_shared<GlBufferName>(context)), size_(size), whole_size_(size) {
  glBindBuffer(GL_SHADER_STORAGE_BUFFER, name_->get());
  glBufferData(GL_SHADER_STORAGE_BUFFER, size, nullptr, GL_STATIC_COPY);
  check_gl("allocating " + format_bytes(size));
}

void GlBuffer::write(std::int64_t offset, std::span<const std::byte> data) {
  if (!data.empty()) ++transfers_.counts.uploads;
  transfers_.write(name_->get(), offset_ + offset, data);
}

void GlBuffer::read(std::int64_t offset, std::span<std::byte> data) {
  if (!data.empty()) ++transfers_.counts.downloads;
  transfers_.read(name_->get(), offset_ + offset, data);
}

void GlBuffer::map(std::int64_t size, Access access, const std::function<void(std::span<std::byte>)>& use) {
  if (size > 0) ++(access == Access::fill ? transfers_.counts.uploads : transfers_.counts.downloads);
  // Without the bit for reading, even what `use` has just written could not be read.
  transfers_.map(name_->get(), {offset_, size}, GL_MAP_READ_BIT | GL_MAP_WRITE_BIT, use);
}

void GlBuffer::copy_from(const Buffer& source, std::int64_t size) {
  const auto& from = static_cast<const GlBuffer&>(source);
  if (size > 0) transfers_.copy(from.name_->get(), from.offset_, name_->get(), offset_, size);
}

std::unique_ptr<Buffer> GlBuffer::view(std::int64_t offset, std::int64_t size) {
  auto part = std::make_unique<GlBuffer>(*this);
  part->offset_ += offset;
  part->size_ = size;
  return part;
}

void GlBuffer::bind(GLuint binding, std::int64_t size) const {
  glBindBufferRange(GL_SHADER_STORAGE_BUFFER, binding, name_->get(), offset_, size);
}

}  // namespace tensorop
