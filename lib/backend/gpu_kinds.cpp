#include "backend/gpu_kinds.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

namespace tensorop {
namespace {

struct GpuKind {
  std::string_view mark;  // Part of its name.
  double gflops;          // A cautious guess for the slowest of the kind; 0 where there is no watchdog.
  double flops_a_cycle;   // Likewise, for one compute unit.
  bool few_registers;
};

// The first that matches counts. NVIDIA's data-centre GPUs drive no display, and are never interrupted.
constexpr std::array gpu_kinds{
    GpuKind{"Tegra", 50, 32, false},   GpuKind{"Tesla", 0, 0, false},     GpuKind{"NVIDIA A100", 0, 0, false},
    GpuKind{"NVIDIA H", 0, 0, false},  GpuKind{"NVIDIA GH", 0, 0, false}, GpuKind{"NVIDIA B", 0, 0, false},
    GpuKind{"NVIDIA", 400, 32, false}, GpuKind{"AMD", 100, 32, false},    GpuKind{"Radeon", 100, 32, false},
    GpuKind{"Apple", 100, 0, false},   GpuKind{"Intel", 30, 2, false},    GpuKind{"Mali-G31", 2, 1, true},
    GpuKind{"Mali-G", 8, 2, true},     GpuKind{"Immortalis", 8, 2, true}, GpuKind{"Adreno", 8, 2, true},
    GpuKind{"FD6", 8, 2, true},        GpuKind{"FD7", 8, 2, true},        GpuKind{"", 2, 1, true},
};

// Linux gives a job 500 ms on Panfrost and V3D.
constexpr double dispatch_seconds = 0.1;

}  // namespace

bool may_have_gpu() {
  constexpr std::array nodes{"/dev/dri",   "/dev/nvidiactl", "/dev/dxg",  "/dev/kgsl-3d0",
                             "/dev/mali0", "/dev/galcore",   "/dev/nvgpu"};
  return std::ranges::any_of(nodes, [](const char* path) { return access(path, F_OK) == 0; });
}

void set_features_by_kind(DeviceInfo& device, double cycles) {
  if (!device.gpu()) return;
  const std::string names = device.name + " " + device.driver;
  const GpuKind& kind = *std::ranges::find_if(
      gpu_kinds, [&](const GpuKind& one) { return names.find(one.mark) != std::string::npos; });
  device.features.few_registers = kind.few_registers;
  device.features.dispatch_work =
      static_cast<std::int64_t>(std::max(kind.gflops * 1e9, kind.flops_a_cycle * cycles) * dispatch_seconds);
}

}  // namespace tensorop
