#pragma once

#include <array>
#include <string>

#include "backend/gles/gl_program.hpp"

namespace tensorop {

/// The blocks, their members or the uniforms that a linked shader uses.
struct Resources {
  GLuint program;
  GLenum interface;

  [[nodiscard]] GLuint count() const {
    GLint active = 0;
    glGetProgramInterfaceiv(program, interface, GL_ACTIVE_RESOURCES, &active);
    return active;
  }
  [[nodiscard]] GLint property(GLuint index, GLenum which) const {
    GLint value = 0;
    glGetProgramResourceiv(program, interface, index, 1, &which, 1, nullptr, &value);
    return value;
  }
  [[nodiscard]] std::string name(GLuint index) const {
    std::array<char, 256> text{};
    glGetProgramResourceName(program, interface, index, text.size(), nullptr, text.data());
    return text.data();
  }
};

}  // namespace tensorop
