#include "backend/gpu_kinds.hpp"

#include <doctest/doctest.h>

namespace tensorop {
namespace {

Features limits_for(std::string name, std::string driver, double cycles = 0) {
  DeviceInfo device{.name = std::move(name), .driver = std::move(driver)};
  set_features_by_kind(device, cycles);
  return device.features;
}

TEST_CASE("NVIDIA's data-centre GPUs have no bound on a dispatch, and an unknown GPU has the tightest") {
  for (const Features& features :
       {limits_for("NVIDIA H100 80GB HBM3/PCIe/SSE2", "OpenGL ES 3.2 NVIDIA 580.65"),
        limits_for("Tesla T4", "NVIDIA CUDA 580.65", 6e10)}) {
    CHECK(features.dispatch_work == 0);
    CHECK(!features.few_registers);
  }
  const Features unknown = limits_for("V3D 4.2", "OpenGL ES 3.1 Mesa 25.0.7");
  const Features mali = limits_for("Mali-G52 (Panfrost)", "OpenGL ES 3.1 Mesa 25.0.7");
  const Features desktop = limits_for("NVIDIA GeForce RTX 4090", "NVIDIA CUDA 580.65");
  CHECK((unknown.few_registers && mali.few_registers && !desktop.few_registers));
  CHECK(unknown.dispatch_work > 0);
  for (const char* name : {"NVIDIA T1000 8GB", "NVIDIA RTX A1000", "Quadro P400", "GeForce GT 1030"})
    CHECK(limits_for(name, "OpenGL ES 3.2 NVIDIA 580.65").dispatch_work == desktop.dispatch_work);
  CHECK(unknown.dispatch_work < mali.dispatch_work);
  CHECK(mali.dispatch_work < desktop.dispatch_work);
  CHECK(desktop.dispatch_work < limits_for("NVIDIA GeForce RTX 4090", "NVIDIA CUDA", 3e11).dispatch_work);
}

}  // namespace
}  // namespace tensorop
