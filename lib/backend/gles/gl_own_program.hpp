#pragma once

#include <set>

#include "backend/gles/gl_program.hpp"
#include "backend/own_kernel.hpp"

namespace tensorop {

/// A user's shader.
class GlOwnProgram final : public Program {
 public:
  /// Throws `bad_input` where it does not compile, or cannot be launched as asked.
  GlOwnProgram(const EglContext& context, std::shared_ptr<const OwnKernel> own);

  void launch(std::span<Buffer* const> buffers, const Arguments& arguments, Range groups) override;

 private:
  void set_arguments();

  const EglContext& context_;
  GlProgram program_;
  std::shared_ptr<const OwnKernel> own_;
  std::vector<const OwnArgument*> buffers_;
  Shape groups_;
  std::set<GLint> measured_;
};

}  // namespace tensorop
