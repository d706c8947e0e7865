#include "backend/gles/gl_program.hpp"

#include <cstring>

#include "backend/gles/gl_buffer.hpp"

namespace tensorop {
namespace {

std::string info_log(GLuint object, PFNGLGETSHADERINFOLOGPROC get_log) {
  std::string log(1 << 16, '\0');
  GLsizei length = 0;
  get_log(object, static_cast<GLsizei>(log.size()), &length, log.data());
  return log.substr(0, length);
}

}  // namespace

GlProgram::GlProgram(const EglContext& context) : context_(context) {
  context.activate();
  program_ = glCreateProgram();
}

GlProgram::~GlProgram() {
  if (context_.try_activate()) glDeleteProgram(program_);
}

void GlProgram::build(const Kernel& kernel, const DeviceInfo& device, const ProgramStore& store) {
  const ProgramSource source = store.sources.assemble(Api::gles, kernel);
  const std::string key = ProgramCache::key(device, "", source.text);
  if (const auto cached = store.cache.load(key); !cached || !load(*cached)) {
    if (const auto log = compile(source.text)) throw compile_error(kernel, source, *log);
    if (store.cache.enabled()) store.cache.store(key, binary());
  }
  arguments_location_ = glGetUniformLocation(program_, "arguments");
  first_group_location_ = glGetUniformLocation(program_, "slice_start");
  check_gl("building " + kernel.name);
}

void GlProgram::launch(std::span<Buffer* const> buffers, const Arguments& arguments, Range groups) {
  context_.activate();
  glUseProgram(program_);
  GLuint binding = 0;
  for (Buffer* buffer : buffers) static_cast<GlBuffer*>(buffer)->bind(binding++);
  glUniform4iv(arguments_location_, static_cast<GLsizei>(arguments.size() / 4), arguments.data());
  if (first_group_location_ >= 0) glUniform1i(first_group_location_, static_cast<GLint>(groups.first));
  const Shape grid = folded_grid(groups.count);
  glDispatchCompute(static_cast<GLuint>(grid[0]), static_cast<GLuint>(grid[1]), 1);
  glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT | GL_BUFFER_UPDATE_BARRIER_BIT);
}

bool GlProgram::linked() const {
  GLint status = GL_FALSE;
  glGetProgramiv(program_, GL_LINK_STATUS, &status);
  return status == GL_TRUE;
}

// A stored binary begins with the number of its format.
bool GlProgram::load(const std::string& binary) const {
  GLenum format = 0;
  if (binary.size() <= sizeof format) return false;
  std::memcpy(&format, binary.data(), sizeof format);
  glProgramBinary(program_, format, binary.data() + sizeof format,
                  static_cast<GLsizei>(binary.size() - sizeof format));
  return glGetError() == GL_NO_ERROR && linked();
}

std::string GlProgram::binary() const {
  GLint size = 0;
  if (gl_integer(GL_NUM_PROGRAM_BINARY_FORMATS) > 0)
    glGetProgramiv(program_, GL_PROGRAM_BINARY_LENGTH, &size);
  if (size <= 0) return "";
  GLenum format = 0;
  std::string stored(sizeof format + size, '\0');
  glGetProgramBinary(program_, size, &size, &format, stored.data() + sizeof format);
  if (glGetError() != GL_NO_ERROR) return "";
  std::memcpy(stored.data(), &format, sizeof format);
  return stored.substr(0, sizeof format + size);
}

std::optional<std::string> GlProgram::compile(const std::string& source) const {
  const GLuint shader = glCreateShader(GL_COMPUTE_SHADER);
  const char* text = source.c_str();
  glShaderSource(shader, 1, &text, nullptr);
  glCompileShader(shader);
  glAttachShader(program_, shader);
  // Takes effect when the program goes.
  glDeleteShader(shader);

  GLint compiled = GL_FALSE;
  glGetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
  if (compiled != GL_TRUE) return info_log(shader, glGetShaderInfoLog);
  glProgramParameteri(program_, GL_PROGRAM_BINARY_RETRIEVABLE_HINT, GL_TRUE);
  glLinkProgram(program_);
  return linked() ? std::nullopt : std::optional(info_log(program_, glGetProgramInfoLog));
}

}  // namespace tensorop
