#include "testing/properties/least_gles.hpp"

#include <fmt/core.h>

#include <map>

namespace tensorop {
namespace {

constexpr Features least;
constexpr int least_uniform_components = 512;

void require_at_most(std::int64_t used, std::int64_t limit, std::string_view what) {
  if (used > limit) throw system_failure("{} {} are more than OpenGL ES 3.1 promises", used, what);
}

// Takes up shared memory, so that the driver refuses to link a shader which needs more than is left.
// No launch has a third axis, but the compiler cannot know that, and so keeps the array.
std::string shared_ballast(int bytes) {
  if (bytes == 0) return "";
  return fmt::format(R"(
shared highp uint ballast[{}];
void kernel_main();
void main() {{
  if (gl_NumWorkGroups.z > 1u) atomicAdd(ballast[gl_WorkGroupID.z], 1u);
  kernel_main();
}}
#define main kernel_main
)",
                     bytes / 4);
}

class LeastProgram final : public Program {
 public:
  explicit LeastProgram(Program& real) : real_(real) {}

  void launch(std::span<Buffer* const> buffers, const Arguments& arguments, Range groups) override {
    require_at_most(std::ssize(buffers), least.max_buffers, "storage blocks");
    require_at_most(std::ssize(arguments), least_uniform_components, "uniform components");
    real_.launch(buffers, arguments, groups);
  }

 private:
  Program& real_;
};

class LeastDevice final : public Device {
 public:
  explicit LeastDevice(Device& real) : real_(real), info_(real.info()) {
    info_.features = least;
    info_.features.gpu = real.info().gpu();
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  void start() override { real_.start(); }
  std::unique_ptr<Buffer> allocate(std::int64_t size) override { return real_.allocate(size); }
  std::span<std::byte> staging(std::int64_t size) override { return real_.staging(size); }
  [[nodiscard]] TransferCounts transfer_counts() const override { return real_.transfer_counts(); }
  void start_timer(std::size_t launches) override { real_.start_timer(launches); }
  std::optional<double> finish() override { return real_.finish(); }

  Program& program(const Kernel& kernel) override {
    require_at_most(kernel.group_size, least.max_group_size, "invocations");
    Kernel laden = kernel;
    laden.definitions += shared_ballast(real_.info().features.local_memory_bytes - least.local_memory_bytes);
    return programs_.try_emplace(kernel, real_.program(laden)).first->second;
  }

 private:
  Device& real_;
  DeviceInfo info_;
  std::map<Kernel, LeastProgram> programs_;
};

}  // namespace

std::unique_ptr<Device> with_least_gles_limits(Device& real) {
  return std::make_unique<LeastDevice>(real);
}

}  // namespace tensorop
