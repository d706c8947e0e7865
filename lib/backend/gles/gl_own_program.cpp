#include "backend/gles/gl_own_program.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include "backend/gles/gl_array_lengths.hpp"
#include "backend/gles/gl_buffer.hpp"
#include "backend/gles/gl_resources.hpp"
#include "backend/gles/gl_source_edits.hpp"

namespace tensorop {
namespace {

using PlacedParameters = std::map<GLint, OwnParameter>;

PlacedParameters storage_blocks(GLuint program) {
  const Resources blocks{program, GL_SHADER_STORAGE_BLOCK};
  const Resources members{program, GL_BUFFER_VARIABLE};
  PlacedParameters found;
  for (GLuint i = 0; i < blocks.count(); ++i) {
    const GLint binding = blocks.property(i, GL_BUFFER_BINDING);
    OwnParameter block{OwnParameter::Kind::buffer,
                       fmt::format("buffer {} (binding {})", blocks.name(i), binding)};
    if (blocks.property(i, GL_NUM_ACTIVE_VARIABLES) == 1) {
      const GLint type = members.property(blocks.property(i, GL_ACTIVE_VARIABLES), GL_TYPE);
      if (type == GL_FLOAT || type == GL_FLOAT_VEC2 || type == GL_FLOAT_VEC4) block.type = DType::f32;
    }
    found.try_emplace(binding, block);
  }
  return found;
}

PlacedParameters uniforms_of(GLuint program) {
  static const std::map<GLint, std::pair<DType, std::string_view>> scalars{
      {GL_INT, {DType::i32, "int"}},
      {GL_UNSIGNED_INT, {DType::u32, "uint"}},
      {GL_FLOAT, {DType::f32, "float"}},
      {GL_BOOL, {DType::boolean, "bool"}}};
  const Resources uniforms{program, GL_UNIFORM};
  PlacedParameters found;
  for (GLuint i = 0; i < uniforms.count(); ++i) {
    const GLint location = uniforms.property(i, GL_LOCATION);
    const auto scalar = scalars.find(uniforms.property(i, GL_TYPE));
    if (location < 0 || scalar == scalars.end() || uniforms.property(i, GL_ARRAY_SIZE) > 1) {
      found[-1] = {.text = "uniform " + uniforms.name(i)};
    } else {
      found[location] = {
          OwnParameter::Kind::scalar,
          fmt::format("{} {} (location {})", scalar->second.second, uniforms.name(i), location),
          scalar->second.first};
    }
  }
  return found;
}

// A driver drops what is not used, so only the source can tell whether there are too many.
std::string objection_among(const PlacedParameters& parameters, const std::vector<const OwnArgument*>& given,
                            std::size_t most_declared, std::string_view noun) {
  for (const auto& [place, parameter] : parameters) {
    if (place < 0)
      return fmt::format("'{}' is no single int, uint, float or bool; pass its parts as those, or by -D",
                         parameter.text);
    if (place >= std::ssize(given)) return fmt::format("nothing is left for '{}'", parameter.text);
    const std::string objection = parameter.objection_to(*given[place]);
    if (!objection.empty())
      return fmt::format("'{}' gets {}, but {}", parameter.text, given[place]->text, objection);
  }
  const std::size_t places = parameters.empty() ? 0 : parameters.rbegin()->first + 1;
  return given.size() > std::max(places, most_declared)
             ? fmt::format("there are more {} than it declares", noun)
             : "";
}

std::vector<const OwnArgument*> scalars_of(const OwnKernel& own) {
  std::vector<const OwnArgument*> scalars;
  for (const OwnArgument& argument : own.arguments) {
    if (!argument.is_buffer()) scalars.push_back(&argument);
  }
  return scalars;
}

}  // namespace

GlOwnProgram::GlOwnProgram(const EglContext& context, std::shared_ptr<const OwnKernel> own)
    : context_(context), own_(std::move(own)) {
  const std::string written = own_->text_to_compile();
  compile(written);
  check_arguments();
  const std::string expanded = with_macros_expanded(written);
  const std::string edited = with_true_lengths(expanded, program_->name(), own_->buffers());
  if (own_->watch.lead_bytes > 0 || own_->watch.counts_rounds) {
    compile_watched(edited);
  } else if (edited != expanded) {
    compile(edited);
  }
  set_uniforms();
  std::array<GLint, 3> group{};
  glGetProgramiv(program_->name(), GL_COMPUTE_WORK_GROUP_SIZE, group.data());
  groups_ = own_->groups_of({group.begin(), group.end()});
  for (GLuint axis = 0; axis < group.size(); ++axis) {
    GLint most = 0;
    glGetIntegeri_v(GL_MAX_COMPUTE_WORK_GROUP_COUNT, axis, &most);
    if (groups_[axis] > most) {
      throw bad_input("--global {} makes {} groups of {} along an axis, and the device takes {}",
                      fmt::join(own_->global, ","), groups_[axis], own_->name(), most);
    }
  }
  check_gl("building " + own_->name());
}

void GlOwnProgram::compile(const std::string& source) {
  if (const auto log = program_.emplace(context_).compile(source)) throw own_->compile_error(*log);
}

void GlOwnProgram::compile_watched(const std::string& source) {
  const std::size_t buffers = own_->buffers().size();
  if (const auto log = program_.emplace(context_).compile(with_watch(source, own_->watch, buffers)))
    throw unsupported("{} cannot be edited: {}", own_->name(), *log);
  const Resources blocks{program_->name(), GL_SHADER_STORAGE_BLOCK};
  for (GLuint i = 0; i < blocks.count(); ++i) {
    if (std::cmp_less(blocks.property(i, GL_BUFFER_BINDING), buffers) &&
        blocks.property(i, GL_BUFFER_DATA_SIZE) < own_->watch.lead_bytes)
      throw unsupported("{} cannot be edited: the block {} has no lead", own_->name(), blocks.name(i));
  }
}

void GlOwnProgram::check_arguments() const {
  const GLuint program = program_->name();
  const PlacedParameters blocks = storage_blocks(program);
  const PlacedParameters uniforms = uniforms_of(program);
  std::vector<OwnParameter> parameters;
  for (const PlacedParameters* some : {&blocks, &uniforms}) {
    for (const auto& [place, parameter] : *some) parameters.push_back(parameter);
  }
  const std::vector<std::string_view> tokens = own_->tokens();
  const auto uses = [&](std::string_view word) {
    return static_cast<std::size_t>(std::ranges::count(tokens, word));
  };
  const bool unplaced = (uniforms.size() > 1 && !uniforms.contains(-1) && uses("location") == 0) ||
                        blocks.size() < Resources{program, GL_SHADER_STORAGE_BLOCK}.count();
  for (const std::string& objection :
       {std::string(
            unplaced
                ? "each block wants a layout(binding = N) of its own, and each uniform a layout(location = N)"
                : ""),
        objection_among(blocks, own_->buffers(), uses("buffer"), "buffers"),
        objection_among(uniforms, scalars_of(*own_), uses("uniform"), "scalars")}) {
    if (!objection.empty()) throw signature_error(*own_, parameters, objection);
  }
}

void GlOwnProgram::set_uniforms() const {
  const GLuint program = program_->name();
  const std::vector<const OwnArgument*> scalars = scalars_of(*own_);
  for (const auto& [location, uniform] : uniforms_of(program)) {
    const auto bits = static_cast<GLuint>(scalars[location]->contents.bits(0));
    if (uniform.type == DType::f32) {
      glProgramUniform1f(program, location, std::bit_cast<float>(bits));
    } else if (uniform.type == DType::u32) {
      glProgramUniform1ui(program, location, bits);
    } else {
      glProgramUniform1i(program, location, static_cast<GLint>(bits));
    }
  }
}

void GlOwnProgram::launch(std::span<Buffer* const> buffers, const Arguments& /*arguments*/,
                          Range /*groups*/) {
  context_.activate();
  glUseProgram(program_->name());
  for (GLuint binding = 0; binding < buffers.size(); ++binding) {
    const auto* buffer = static_cast<GlBuffer*>(buffers[binding]);
    buffer->bind(binding, buffer->room());
  }
  glDispatchCompute(static_cast<GLuint>(groups_[0]), static_cast<GLuint>(groups_[1]),
                    static_cast<GLuint>(groups_[2]));
  glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT | GL_BUFFER_UPDATE_BARRIER_BIT);
}

}  // namespace tensorop
