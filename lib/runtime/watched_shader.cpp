#include "runtime/watched_shader.hpp"

#include "runtime/write_audit.hpp"

namespace tensorop {
namespace {

// More than a loop gets once loops are being ended, even if a compiler peels one off.
constexpr std::uint32_t closing_rounds = 3;

// In GLSL the lead is an array of fixed length, and some drivers take minutes to link a long one.
constexpr std::int64_t longest_gles_lead = 256 << 10;

}  // namespace

WatchedShader::WatchedShader(Driver& driver, const Launch& launch, const Frame& frame)
    : timer_(&driver.timer) {
  OwnKernel edited = *launch.kernel.own;
  ShaderWatch& watch = edited.watch;
  watch.lead_bytes = edited.api == Api::gles ? longest_gles_lead : wide_guard_bytes;
  for (const ValueId id : launch.buffers)
    watch.lead_bytes = std::min(watch.lead_bytes, frame.tensor(id)->guard_bytes());
  for (const ValueId id : launch.buffers) buffers_.push_back(frame.tensor(id)->with_lead(watch.lead_bytes));
  const Features& features = driver.device.info().features;
  watch.counts_rounds = !features.gpu && std::ssize(buffers_) < features.max_buffers;
  if (watch.counts_rounds) {
    rounds_ = buffers_.emplace_back(driver.memory.pool().take(vector_bytes));
    rounds_->write(0, std::as_bytes(std::span(&closing_rounds, 1)));
  }
  program_ = &driver.device.program(
      {.name = launch.kernel.name, .own = std::make_shared<const OwnKernel>(std::move(edited))});
}

void WatchedShader::run() const {
  std::vector<Buffer*> bound;
  bound.reserve(buffers_.size());
  for (const std::shared_ptr<Buffer>& buffer : buffers_) bound.push_back(buffer.get());
  timer_->time(1, false, [&] { program_->launch(bound, {}, {0, 1}); });
}

bool WatchedShader::loops_were_ended() const {
  std::uint32_t rounds = closing_rounds;
  if (rounds_) rounds_->read(0, std::as_writable_bytes(std::span(&rounds, 1)));
  return rounds != closing_rounds;
}

}  // namespace tensorop
