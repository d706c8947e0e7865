// Starts a driver's best device and exits: the least that any program can take. Usage: start_driver cl|gles

#define CL_TARGET_OPENCL_VERSION 120
#define EGL_NO_X11
#include <CL/cl.h>
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <dlfcn.h>
#include <string.h>

// Each library is opened only when it is wanted.
#define CALL(function) ((__typeof__(&function))dlsym(library, #function))

static int start_opencl(void* library) {
  cl_platform_id platforms[16];
  cl_uint count = 0;
  CALL(clGetPlatformIDs)(16, platforms, &count);
  const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
  for (cl_uint i = 0; i < 2 * count; ++i) {
    cl_device_id device = NULL;
    if (CALL(clGetDeviceIDs)(platforms[i % count], types[i / count], 1, &device, NULL) != CL_SUCCESS) continue;
    cl_context context = CALL(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
    return context != NULL && CALL(clCreateCommandQueue)(context, device, 0, NULL) != NULL;
  }
  return 0;
}

static int start_gles(void* library) {
  EGLDeviceEXT device = NULL;
  EGLint count = 0;
  ((PFNEGLQUERYDEVICESEXTPROC)CALL(eglGetProcAddress)("eglQueryDevicesEXT"))(1, &device, &count);
  EGLDisplay display = ((PFNEGLGETPLATFORMDISPLAYEXTPROC)CALL(eglGetProcAddress)("eglGetPlatformDisplayEXT"))(
      EGL_PLATFORM_DEVICE_EXT, device, NULL);
  const EGLint wanted[] = {EGL_RENDERABLE_TYPE, EGL_OPENGL_ES3_BIT, EGL_SURFACE_TYPE, 0, EGL_NONE};
  const EGLint version[] = {EGL_CONTEXT_CLIENT_VERSION, 3, EGL_NONE};
  EGLConfig config = NULL;
  if (!CALL(eglInitialize)(display, NULL, NULL) || !CALL(eglChooseConfig)(display, wanted, &config, 1, &count))
    return 0;
  EGLContext context = CALL(eglCreateContext)(display, config, EGL_NO_CONTEXT, version);
  return context != EGL_NO_CONTEXT && CALL(eglMakeCurrent)(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context);
}

int main(int argc, char** argv) {
  const int opencl = argc > 1 && strcmp(argv[1], "cl") == 0;
  void* library = dlopen(opencl ? "libOpenCL.so.1" : "libEGL.so.1", RTLD_NOW);
  return library != NULL && (opencl ? start_opencl(library) : start_gles(library)) ? 0 : 1;
}
