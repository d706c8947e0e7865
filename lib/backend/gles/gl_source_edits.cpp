#include "backend/gles/gl_source_edits.hpp"

#include <array>
#include <functional>

#include "backend/gles/egl_context.hpp"
#ifdef TENSOROP_VULKAN
#include "backend/vk/spirv.hpp"
#endif

namespace tensorop {
namespace {

// `edit` gives each token's new text, in turn.
std::string with_tokens_edited(const std::string& source,
                               const std::function<std::string(std::string_view)>& edit) {
  std::string edited;
  std::size_t done = 0;
  for (const std::string_view token : tokens_of(source)) {
    const std::size_t start = token.data() - source.data();
    edited.append(source, done, start - done).append(edit(token));
    done = start + token.size();
  }
  return edited.append(source, done);
}

// glslang has other extensions than the driver. It must not refuse one, nor define the macro of one.
[[maybe_unused]] std::string with_drivers_extensions(const std::string& source) {
  std::array<std::string_view, 3> before;
  return with_tokens_edited(source, [&](std::string_view token) {
    std::string text(token);
    if (before[0] == "extension" && token == "require") {
      text = "enable";
    } else if (before[2] != "extension" && token.starts_with("GL_") && token != "GL_ES" &&
               token != "GL_FRAGMENT_PRECISION_HIGH") {
      text = epoxy_has_gl_extension(text.c_str()) ? "GL_ES" : "tensorop_lacks_" + text;
    }
    before = {before[1], before[2], token};
    return text;
  });
}

}  // namespace

std::string with_macros_expanded(const std::string& source) {
#ifdef TENSOROP_VULKAN
  // glslang takes no comment before the #version.
  const std::string bare = source.substr(tokens_of(source).front().data() - source.data());
  return preprocess_glsl(with_drivers_extensions(bare)).value_or(source);
#else
  return source;
#endif
}

std::string with_watch(const std::string& source, const ShaderWatch& watch, std::size_t binding) {
  constexpr int matrix_bytes = 64;  // In std140 and in std430.
  bool opens_buffer = false;
  int blocks = 0;
  std::string edited = with_tokens_edited(source, [&](std::string_view token) {
    if (token == "buffer" || token == ";") opens_buffer = token == "buffer";
    if (token == "{" && opens_buffer && watch.lead_bytes > 0)
      return fmt::format("{{ highp mat4 tensorop_lead{}[{}];", blocks++, watch.lead_bytes / matrix_bytes);
    return std::string(token == "main" && watch.counts_rounds ? "tensorop_main" : token);
  });
  if (!watch.counts_rounds) return edited;
  return edited + fmt::format(R"(
layout(std430, binding = {}) buffer tensorop_Rounds {{ highp uint tensorop_rounds; }};
void main() {{
  tensorop_main();
  highp uint wanted = tensorop_rounds;
  highp uint done = 0u;
  do {{ ++done; }} while (done < wanted);
  atomicMin(tensorop_rounds, done);
}}
)",
                              binding);
}

}  // namespace tensorop
