#pragma once

#include "backend/gles/gl_program.hpp"
#include "backend/own_kernel.hpp"

namespace tensorop {

/// A user's shader.
class GlOwnProgram final : public Program {
 public:
  /// Throws `bad_input` where it does not compile, or cannot be launched as asked.
  GlOwnProgram(const EglContext& context, std::shared_ptr<const OwnKernel> own);

  void launch(std::span<Buffer* const> buffers, const Arguments& arguments, Range groups) override;
  [[nodiscard]] bool stores_whole_words(std::size_t /*buffer*/) const override { return true; }

 private:
  void compile(const std::string& source);
  void compile_watched(const std::string& source);
  void check_arguments() const;
  void set_uniforms() const;

  const EglContext& context_;
  std::optional<GlProgram> program_;
  std::shared_ptr<const OwnKernel> own_;
  Shape groups_;
};

}  // namespace tensorop
