// Preloaded by the tests, to make one call go wrong. FAULT="FUNCTION N ACTION VALUE" takes effect from the
// Nth call on; the action is `fail` (with an error code), `signal`, `run` (a program), `truncate` (a file) or
// `vanish` (a crash that removes a file). NO_TMPFILE=1 stands for a file system that has no nameless files,
// FULL_DISK=FOLDER for one that reports no room below that absolute path, and MOUNT_POINT=NAME for a file of
// that name that is mounted. KERNEL_GROUP_SIZE=N stands for an OpenCL driver whose kernels have smaller
// groups than its device, and KERNELS_TOO_LARGE=N for one whose first N kernels need more local memory than
// there is. HOPPER=1 makes an OpenCL device claim to be one of NVIDIA's of that kind. With CONTEXT_LOG=FILE,
// each dispatch on GLES adds a line that says whether its context has robust access.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>

namespace {

struct Fault {
  std::string function;
  int first_call = 0;
  std::string action;
  std::string value;
  std::atomic<int> calls = 0;

  Fault() {
    const char* text = std::getenv("FAULT");
    std::istringstream(text == nullptr ? "" : text) >> function >> first_call >> action >> value;
  }
};

// Never destroyed, since drivers go on calling while the process exits.
Fault& fault() {
  static Fault& one = *new Fault;
  return one;
}

// The error code that this call is to fail with, or 0.
int strike(const char* function) {
  Fault& wanted = fault();
  if (wanted.function != function || ++wanted.calls < wanted.first_call) return 0;
  if (wanted.action == "fail") return std::stoi(wanted.value, nullptr, 0);
  // NOLINTNEXTLINE(bugprone-command-processor): the test's own script.
  if (wanted.action == "run" && std::system(wanted.value.c_str()) != 0) std::abort();
  if (wanted.action == "truncate" && truncate(wanted.value.c_str(), 200) != 0) std::abort();
  if (wanted.action == "vanish" && unlink(wanted.value.c_str()) == 0) raise(SIGKILL);
  // Only once, since threads that write side by side would send several at the same instant.
  static std::atomic_flag sent;
  if (wanted.action == "signal" && !sent.test_and_set()) raise(std::stoi(wanted.value));
  return 0;
}

template <typename Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

bool fails_with_errno(const char* function) {
  const int code = strike(function);
  if (code != 0) errno = code;
  return code != 0;
}

void report_full(std::string_view path, struct statvfs& status) {
  const char* full = std::getenv("FULL_DISK");
  if (full == nullptr || !path.starts_with(full)) return;
  status.f_blocks = 1;
  status.f_bfree = status.f_bavail = 0;
}

std::size_t limit_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? SIZE_MAX : std::stoul(text);
}

// libepoxy calls GL through pointers, which fill themselves in at the first call.
unsigned gl_error() {
  static const auto from_driver =
      reinterpret_cast<unsigned (*)()>(dlsym(dlopen("libGLESv2.so.2", RTLD_LAZY), "glGetError"));
  const int code = strike("glGetError");
  return code != 0 ? code : from_driver();
}

void log_dispatch(unsigned x, unsigned y, unsigned z) {
  constexpr unsigned context_flags = 0x821e;
  constexpr int robust_access = 4;
  void* gles = dlopen("libGLESv2.so.2", RTLD_LAZY);
  int flags = 0;
  reinterpret_cast<void (*)(unsigned, int*)>(dlsym(gles, "glGetIntegerv"))(context_flags, &flags);
  std::ofstream(std::getenv("CONTEXT_LOG"), std::ios::app)
      << ((flags & robust_access) != 0 ? "robust\n" : "plain\n");
  reinterpret_cast<decltype(log_dispatch)*>(dlsym(gles, "glDispatchCompute"))(x, y, z);
}

[[gnu::constructor]] void replace_gl_functions() {
  void* dispatch = dlsym(RTLD_DEFAULT, "epoxy_glDispatchCompute");
  if (dispatch != nullptr && std::getenv("CONTEXT_LOG") != nullptr)
    *static_cast<decltype(log_dispatch)**>(dispatch) = log_dispatch;
  if (void* pointer = dlsym(RTLD_DEFAULT, "epoxy_glGetError"))
    *static_cast<unsigned (**)()>(pointer) = gl_error;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

ssize_t pread(int file, void* bytes, size_t size, off_t offset) {
  return fails_with_errno("pread") ? -1 : real<decltype(pread)>("pread")(file, bytes, size, offset);
}

ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  return fails_with_errno("pwrite") ? -1 : real<decltype(pwrite)>("pwrite")(file, bytes, size, offset);
}

int rename(const char* from, const char* to) noexcept {
  return fails_with_errno("rename") ? -1 : real<int(const char*, const char*)>("rename")(from, to);
}

int linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) noexcept {
  if (fails_with_errno("linkat")) return -1;
  return real<int(int, const char*, int, const char*, int)>("linkat")(from_folder, from, to_folder, to,
                                                                      flags);
}

int fstatvfs(int file, struct statvfs* status) noexcept {
  const int result = real<int(int, struct statvfs*)>("fstatvfs")(file, status);
  std::error_code error;
  report_full(std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(file), error).native(),
              *status);
  return result;
}

int statx(int folder, const char* path, int flags, unsigned mask, struct statx* status) noexcept {
  const int result =
      real<int(int, const char*, int, unsigned, struct statx*)>("statx")(folder, path, flags, mask, status);
  const char* mounted = std::getenv("MOUNT_POINT");
  if (result == 0 && mounted != nullptr && std::string_view(path).ends_with(mounted))
    status->stx_attributes |= STATX_ATTR_MOUNT_ROOT;
  return result;
}

int open(const char* path, int flags, ...) {
  const bool nameless = (flags & O_TMPFILE) == O_TMPFILE;
  if (nameless && std::getenv("NO_TMPFILE") != nullptr) {
    errno = EOPNOTSUPP;
    return -1;
  }
  std::va_list rest;
  va_start(rest, flags);
  const mode_t mode = nameless || (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return real<int(const char*, int, ...)>("open")(path, flags, mode);
}

void* clCreateBuffer(void* context, std::uint64_t flags, size_t size, void* host, int* error) {
  *error = strike("clCreateBuffer");
  return *error != 0 ? nullptr
                     : real<decltype(clCreateBuffer)>("clCreateBuffer")(context, flags, size, host, error);
}

void* clCreateProgramWithSource(void* context, unsigned count, const char** texts, const size_t* sizes,
                                int* error) {
  strike("clCreateProgramWithSource");
  return real<decltype(clCreateProgramWithSource)>("clCreateProgramWithSource")(context, count, texts, sizes,
                                                                                error);
}

int clBuildProgram(void* program, unsigned count, const void* devices, const char* options, void* notify,
                   void* data) {
  const int code = strike("clBuildProgram");
  return code != 0 ? code
                   : real<decltype(clBuildProgram)>("clBuildProgram")(program, count, devices, options,
                                                                      notify, data);
}

int clGetProgramInfo(void* program, unsigned name, size_t size, void* value, size_t* written) {
  const int code = strike("clGetProgramInfo");
  return code != 0
             ? code
             : real<decltype(clGetProgramInfo)>("clGetProgramInfo")(program, name, size, value, written);
}

int clGetDeviceInfo(void* device, unsigned name, size_t size, void* value, size_t* written) {
  constexpr unsigned extensions = 0x1030;
  constexpr unsigned generation = 0x4000;
  constexpr unsigned warp_size = 0x4003;
  constexpr unsigned has_watchdog = 0x4005;
  const auto answer = [&](const auto& fake) {
    if (written != nullptr) *written = sizeof fake;
    if (value != nullptr) std::memcpy(value, &fake, std::min(size, sizeof fake));
    return 0;
  };
  if (std::getenv("HOPPER") != nullptr) {
    if (name == extensions) return answer("cl_nv_device_attribute_query");
    if (name == warp_size) return answer(32);
    if (name == generation || name == has_watchdog) return answer(name == generation ? 9 : 0);
  }
  return real<decltype(clGetDeviceInfo)>("clGetDeviceInfo")(device, name, size, value, written);
}

int clGetKernelWorkGroupInfo(void* kernel, void* device, unsigned name, size_t size, void* value,
                             size_t* written) {
  constexpr unsigned group_size = 0x11b0;
  constexpr unsigned local_bytes = 0x11b2;
  const int result = real<decltype(clGetKernelWorkGroupInfo)>("clGetKernelWorkGroupInfo")(
      kernel, device, name, size, value, written);
  if (result != 0 || value == nullptr) return result;
  if (name == group_size)
    *static_cast<size_t*>(value) = std::min(*static_cast<size_t*>(value), limit_in("KERNEL_GROUP_SIZE"));
  static std::atomic<size_t> asked;
  if (name == local_bytes && std::getenv("KERNELS_TOO_LARGE") != nullptr &&
      asked++ < limit_in("KERNELS_TOO_LARGE"))
    *static_cast<std::uint64_t*>(value) = INT32_MAX;
  return result;
}

int clEnqueueNDRangeKernel(void* queue, void* kernel, unsigned axes, const size_t* offset,
                           const size_t* global, const size_t* local, unsigned waits, const void* events,
                           void* event) {
  constexpr int invalid_group_size = -54;
  if (local != nullptr && *local > limit_in("KERNEL_GROUP_SIZE")) return invalid_group_size;
  return real<decltype(clEnqueueNDRangeKernel)>("clEnqueueNDRangeKernel")(queue, kernel, axes, offset, global,
                                                                          local, waits, events, event);
}

int clFinish(void* queue) {
  const int result = real<decltype(clFinish)>("clFinish")(queue);
  const int code = strike("clFinish");
  return code != 0 ? code : result;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
