#include "backend/gles/gles_device.hpp"

#include <map>

#include "backend/gles/gl_buffer.hpp"
#include "backend/gles/gl_own_program.hpp"

namespace tensorop {
namespace {

// A timer may have as few as 30 bits, which wrap after a second.
bool has_long_timer() {
  if (!epoxy_has_gl_extension("GL_EXT_disjoint_timer_query")) return false;
  GLint bits = 0;
  glGetQueryivEXT(GL_TIME_ELAPSED_EXT, GL_QUERY_COUNTER_BITS_EXT, &bits);
  return bits >= 32;
}

class GlesDevice final : public Device {
 public:
  GlesDevice(std::unique_ptr<EglContext> context, DeviceInfo info, ProgramStore store)
      : context_(std::move(context)), info_(std::move(info)), store_(std::move(store)) {}

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  Device& robust_device() override {
    if (!context_->offers_robust_access()) return *this;
    if (!robust_) {
      robust_ = std::make_unique<GlesDevice>(
          std::make_unique<EglContext>(context_->display(), EglContext::Access::robust), info_, store_);
    }
    return *robust_;
  }

  void start() override {
    if (transfers_) return;
    context_->activate();
    transfers_ = std::make_unique<GlTransfers>(*context_, info_.gpu());
    if (has_long_timer()) glGenQueriesEXT(1, &timer_);
    reports_resets_ = epoxy_has_gl_extension("GL_EXT_robustness");
  }

  std::unique_ptr<Buffer> allocate(std::int64_t size) override {
    return std::make_unique<GlBuffer>(*context_, *transfers_, size);
  }

  std::span<std::byte> staging(std::int64_t size) override { return transfers_->lend_staging(size); }

  Program& program(const Kernel& kernel) override {
    std::unique_ptr<Program>& kept = programs_[kernel];
    if (!kept && kernel.own) kept = std::make_unique<GlOwnProgram>(*context_, kernel.own);
    if (!kept) {
      auto program = std::make_unique<GlProgram>(*context_);
      program->build(kernel, info_, store_);
      kept = std::move(program);
    }
    return *kept;
  }

  [[nodiscard]] bool would_cache(const Kernel& kernel) const override {
    context_->activate();
    return !programs_.contains(kernel) && gl_integer(GL_NUM_PROGRAM_BINARY_FORMATS) > 0 &&
           store_.cache.lacks(ProgramCache::key(info_, "", store_.sources.assemble(Api::gles, kernel).text));
  }

  [[nodiscard]] TransferCounts transfer_counts() const override {
    return transfers_ ? transfers_->counts : TransferCounts();
  }

  void flush() override { glFlush(); }

  // One query spans the launches, and starts when the commands before it have ended.
  void start_timer(std::size_t /*launches*/) override {
    context_->activate();
    if (timer_ == 0) return;
    gl_integer(GL_GPU_DISJOINT_EXT);  // Reading the flag clears it.
    glBeginQueryEXT(GL_TIME_ELAPSED_EXT, timer_);
  }

  std::optional<double> finish() override {
    if (timer_ != 0) glEndQueryEXT(GL_TIME_ELAPSED_EXT);
    glFinish();
    check_gl("running a kernel");
    // Before OpenGL ES 3.2, a reset need not raise an error.
    if (reports_resets_ && glGetGraphicsResetStatusEXT() != GL_NO_ERROR) {
      throw system_failure("the OpenGL ES context was lost while running a kernel: the device was reset");
    }
    if (timer_ == 0) return std::nullopt;
    GLuint64 nanoseconds = 0;
    glGetQueryObjectui64vEXT(timer_, GL_QUERY_RESULT_EXT, &nanoseconds);
    if (gl_integer(GL_GPU_DISJOINT_EXT) != 0) return std::nullopt;
    return static_cast<double>(nanoseconds) * 1e-9;
  }

 private:
  std::unique_ptr<EglContext> context_;
  DeviceInfo info_;
  ProgramStore store_;
  std::unique_ptr<GlTransfers> transfers_;
  std::map<Kernel, std::unique_ptr<Program>> programs_;
  GLuint timer_ = 0;  // Goes with the context.
  bool reports_resets_ = false;
  std::unique_ptr<GlesDevice> robust_;
};

}  // namespace

std::unique_ptr<Device> make_gles_device(std::unique_ptr<EglContext> context, DeviceInfo info,
                                         const ProgramStore& store) {
  return std::make_unique<GlesDevice>(std::move(context), std::move(info), store);
}

}  // namespace tensorop
