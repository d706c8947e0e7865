#include "backend/gles/egl_context.hpp"

#include <array>
#include <string>

#include "tensor/error.hpp"

namespace tensorop {
namespace {

Error egl_failure(std::string_view doing) {
  return system_failure("EGL could not {} (error {:#x})", doing, eglGetError());
}

}  // namespace

bool lists_extension(const char* list, std::string_view extension) {
  return list != nullptr &&
         fmt::format(" {} ", list).find(fmt::format(" {} ", extension)) != std::string::npos;
}

EglContext::EglContext(EGLDisplay display, Access access) : display_(display) {
  if (display == EGL_NO_DISPLAY || eglInitialize(display, nullptr, nullptr) == EGL_FALSE) {
    throw egl_failure("open a display");
  }
  const bool surfaceless =
      lists_extension(eglQueryString(display, EGL_EXTENSIONS), "EGL_KHR_surfaceless_context");
  const std::array<EGLint, 5> wanted{EGL_RENDERABLE_TYPE, EGL_OPENGL_ES3_BIT, EGL_SURFACE_TYPE,
                                     surfaceless ? 0 : EGL_PBUFFER_BIT, EGL_NONE};
  EGLConfig config = nullptr;
  EGLint configs = 0;
  if (eglBindAPI(EGL_OPENGL_ES_API) == EGL_FALSE ||
      eglChooseConfig(display, wanted.data(), &config, 1, &configs) == EGL_FALSE || configs == 0) {
    throw egl_failure("find a configuration for OpenGL ES 3");
  }
  // Drivers give their newest version of 3, and old ones do not understand a request for 3.1.
  const std::array<EGLint, 3> version{EGL_CONTEXT_CLIENT_VERSION, 3, EGL_NONE};
  // Unless asked, a driver may say nothing of a reset, and leave results undefined.
  const std::array<EGLint, 7> told_of_resets{
      EGL_CONTEXT_CLIENT_VERSION,
      3,
      EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT,
      EGL_LOSE_CONTEXT_ON_RESET_EXT,
      access == Access::robust ? EGL_CONTEXT_OPENGL_ROBUST_ACCESS_EXT : EGL_NONE,
      EGL_TRUE,
      EGL_NONE};
  if (lists_extension(eglQueryString(display, EGL_EXTENSIONS), "EGL_EXT_create_context_robustness"))
    context_ = eglCreateContext(display, config, EGL_NO_CONTEXT, told_of_resets.data());
  offers_robust_access_ = context_ != EGL_NO_CONTEXT;
  if (context_ == EGL_NO_CONTEXT)
    context_ = eglCreateContext(display, config, EGL_NO_CONTEXT, version.data());
  if (context_ == EGL_NO_CONTEXT) throw egl_failure("create an OpenGL ES 3 context");
  if (!surfaceless) {
    const std::array<EGLint, 5> size{EGL_WIDTH, 1, EGL_HEIGHT, 1, EGL_NONE};
    surface_ = eglCreatePbufferSurface(display, config, size.data());
  }
  try {
    if (!surfaceless && surface_ == EGL_NO_SURFACE) throw egl_failure("create a pbuffer");
    activate();
    if (const int found = epoxy_gl_version(); found < 31) {
      throw unsupported("the driver has OpenGL ES {}.{}, and compute shaders need 3.1", found / 10,
                        found % 10);
    }
  } catch (const Error&) {
    release();
    throw;
  }
}

EglContext::~EglContext() {
  release();
}

// The display stays initialised: EGL hands the same one to all who ask, and does not count them.
void EglContext::release() {
  if (eglGetCurrentContext() == context_)
    eglMakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
  if (surface_ != EGL_NO_SURFACE) eglDestroySurface(display_, surface_);
  eglDestroyContext(display_, context_);
}

bool EglContext::try_activate() const {
  return eglGetCurrentContext() == context_ ||
         eglMakeCurrent(display_, surface_, surface_, context_) == EGL_TRUE;
}

void EglContext::activate() const {
  if (!try_activate()) throw egl_failure("make its context current");
}

void check_gl(std::string_view doing) {
  const GLenum code = glGetError();
  if (code == GL_NO_ERROR) return;
  // A driver may hold several flags, which would be blamed on the next job. A lost context never runs out.
  for (int flag = 0; flag < 8; ++flag) glGetError();
  throw system_failure("the OpenGL ES driver failed while {}, with error {:#x}{}", doing, code,
                       code == GL_OUT_OF_MEMORY  ? " (out of memory)"
                       : code == GL_CONTEXT_LOST ? " (the context was lost: the device was reset)"
                                                 : "");
}

int gl_integer(GLenum name) {
  GLint value = 0;
  glGetIntegerv(name, &value);
  return value;
}

}  // namespace tensorop
