#pragma once

#include <epoxy/egl.h>
#include <epoxy/gl.h>

#include <string_view>

namespace tensorop {

/// Whether a blank-separated list, which may be null, has this word.
bool lists_extension(const char* list, std::string_view extension);

/// An OpenGL ES 3.1 context with no window.
class EglContext {
 public:
  /// Only with robust access does OpenGL ES say what becomes of a store outside a buffer.
  enum class Access { plain, robust };

  /// Leaves the context current. Throws where the display cannot give one.
  explicit EglContext(EGLDisplay display, Access access = Access::plain);
  EglContext(const EglContext&) = delete;
  EglContext& operator=(const EglContext&) = delete;
  ~EglContext();

  /// Whether GL calls now go to this context. For destructors.
  [[nodiscard]] bool try_activate() const;
  void activate() const;

  [[nodiscard]] EGLDisplay display() const { return display_; }
  [[nodiscard]] bool offers_robust_access() const { return offers_robust_access_; }

 private:
  void release();

  EGLDisplay display_;
  EGLContext context_ = EGL_NO_CONTEXT;
  EGLSurface surface_ = EGL_NO_SURFACE;
  bool offers_robust_access_ = false;
};

/// Throws if the current context has recorded an error. `doing` completes "failed while ...".
void check_gl(std::string_view doing);

int gl_integer(GLenum name);

}  // namespace tensorop
