#include "backend/gles/gles_discovery.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>

#include "backend/gles/gles_device.hpp"
#include "backend/gpu_kinds.hpp"
#include "backend/llvmpipe.hpp"

namespace tensorop {
namespace {

using Displays = std::vector<EGLDisplay>;

bool has_client_extension(std::string_view extension) {
  return lists_extension(eglQueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS), extension);
}

// libepoxy would look for these among the current display's extensions, and there is none yet.
template <typename Function>
Function client_function(const char* name) {
  return reinterpret_cast<Function>(eglGetProcAddress(name));
}

EGLDisplay platform_display(EGLenum platform, void* native) {
  const auto get = client_function<PFNEGLGETPLATFORMDISPLAYEXTPROC>("eglGetPlatformDisplayEXT");
  return get == nullptr ? EGL_NO_DISPLAY : get(platform, native, nullptr);
}

Displays device_displays() {
  if (!has_client_extension("EGL_EXT_platform_device")) return {};
  const auto query = client_function<PFNEGLQUERYDEVICESEXTPROC>("eglQueryDevicesEXT");
  std::array<EGLDeviceEXT, 64> devices{};
  EGLint count = 0;
  if (query == nullptr || query(devices.size(), devices.data(), &count) == EGL_FALSE) return {};
  Displays displays;
  for (EGLDeviceEXT device : std::span(devices).first(count)) {
    displays.push_back(platform_display(EGL_PLATFORM_DEVICE_EXT, device));
  }
  return displays;
}

Displays surfaceless_display() {
  if (!has_client_extension("EGL_MESA_platform_surfaceless")) return {};
  return {platform_display(EGL_PLATFORM_SURFACELESS_MESA, nullptr)};
}

Displays default_display() {
  return {eglGetDisplay(EGL_DEFAULT_DISPLAY)};
}

std::string gl_string(GLenum name) {
  const GLubyte* text = glGetString(name);
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

bool is_software(const std::string& renderer) {
  constexpr std::array names{"llvmpipe", "softpipe", "SwiftShader", "Software Rasterizer", "Basic Render"};
  return std::ranges::any_of(names,
                             [&](const char* name) { return renderer.find(name) != std::string::npos; });
}

int shuffling_subgroup_size() {
  const bool shuffles =
      epoxy_has_gl_extension("GL_KHR_shader_subgroup") &&
      (gl_integer(GL_SUBGROUP_SUPPORTED_FEATURES_KHR) & GL_SUBGROUP_FEATURE_SHUFFLE_BIT_KHR) != 0;
  return shuffles ? gl_integer(GL_SUBGROUP_SIZE_KHR) : 0;
}

DeviceInfo inspect_current(std::size_t number) {
  GLint64 block_size = 0;
  glGetInteger64v(GL_MAX_SHADER_STORAGE_BLOCK_SIZE, &block_size);
  GLint group_width = 0;
  glGetIntegeri_v(GL_MAX_COMPUTE_WORK_GROUP_SIZE, 0, &group_width);
  const std::string renderer = gl_string(GL_RENDERER);
  const Features features{
      .max_buffer_bytes = block_size,
      .max_group_size = std::min(group_width, gl_integer(GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS)),
      .local_memory_bytes = gl_integer(GL_MAX_COMPUTE_SHARED_MEMORY_SIZE),
      .max_buffers = std::min({gl_integer(GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS),
                               gl_integer(GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS),
                               gl_integer(GL_MAX_COMBINED_SHADER_STORAGE_BLOCKS),
                               gl_integer(GL_MAX_COMBINED_SHADER_OUTPUT_RESOURCES)}),
      .gpu = !is_software(renderer),
      .subgroup_size = shuffling_subgroup_size(),
  };
  check_gl("reporting its limits");
  DeviceInfo info{.id = fmt::format("gles:{}", number),
                  .api = Api::gles,
                  .name = renderer,
                  .driver = gl_string(GL_VERSION),
                  .features = features,
                  .shares_host_memory = !features.gpu};
  set_features_by_kind(info);
  return info;
}

// libepoxy ends the process when a library is missing. One that is found stays loaded, as it would keep it.
std::string why_missing(const std::string& library, std::string_view package) {
  if (dlopen(library.c_str(), RTLD_LAZY) != nullptr) return "";
  // Android's have no version, nor have those of some boards.
  const std::string unversioned = library.substr(0, library.rfind('.'));
  if (dlopen(unversioned.c_str(), RTLD_LAZY) == nullptr)
    return fmt::format("{} cannot be loaded (its package is {})", library, package);
#ifndef __ANDROID__
  // Here libepoxy asks for the full name, which a library that is loaded answers to if it is its SONAME.
  if (dlopen(library.c_str(), RTLD_LAZY) == nullptr)
    return fmt::format("there is only {}; make a link to it named {}", unversioned, library);
#endif
  return "";
}

}  // namespace

Discovery discover_gles(const ProgramStore& store) {
  keep_llvmpipe_off_avx512();
  for (const auto& [library, package] :
       {std::pair("libEGL.so.1", "libegl1"), {"libGLESv2.so.2", "libgles2"}}) {
    if (const std::string reason = why_missing(library, package); !reason.empty()) return {{}, reason};
  }

  // libepoxy also ends it at a function's first call after a reset, when the context no longer has a version.
  epoxy_set_resolver_failure_handler(
      [](const char* name) -> epoxy_resolver_stub_t { return client_function<epoxy_resolver_stub_t>(name); });

  Discovery found;
  std::string first_failure;
  for (const auto displays : {device_displays, surfaceless_display, default_display}) {
    // A board's own driver may answer only a later way, while Mesa's software device answers the first.
    // A later way gives the same software device again, though.
    const bool have_software = !found.devices.empty();
    bool have_gpu = false;
    for (EGLDisplay display : displays()) {
      try {
        auto context = std::make_unique<EglContext>(display);
        const DeviceInfo info = inspect_current(found.devices.size());
        have_gpu = have_gpu || info.gpu();
        if (info.gpu() || !have_software)
          found.devices.push_back(make_gles_device(std::move(context), info, store));
      } catch (const Error& error) {
        // The later ways are longer shots, and say less.
        if (first_failure.empty()) first_failure = error.what();
      }
    }
    if (have_gpu) break;
  }
  if (found.devices.empty()) {
    found.why_none = first_failure + " (libegl-mesa0 and libgl1-mesa-dri give a software device)";
  }
  return found;
}

}  // namespace tensorop
