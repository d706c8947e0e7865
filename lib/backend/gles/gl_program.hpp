#pragma once

#include "backend/device.hpp"
#include "backend/gles/egl_context.hpp"

namespace tensorop {

class GlProgram final : public Program {
 public:
  explicit GlProgram(const EglContext& context);
  GlProgram(const GlProgram&) = delete;
  GlProgram& operator=(const GlProgram&) = delete;
  ~GlProgram() override;

  void build(const Kernel& kernel, const DeviceInfo& device, const ProgramStore& store);
  void launch(std::span<Buffer* const> buffers, const Arguments& arguments, Range groups) override;

  /// Returns the driver's log if it fails.
  [[nodiscard]] std::optional<std::string> compile(const std::string& source) const;
  [[nodiscard]] GLuint name() const { return program_; }

 private:
  [[nodiscard]] bool linked() const;
  [[nodiscard]] bool load(const std::string& binary) const;
  [[nodiscard]] std::string binary() const;

  const EglContext& context_;
  GLuint program_ = 0;
  GLint arguments_location_ = -1;
  GLint first_group_location_ = -1;
};

}  // namespace tensorop
