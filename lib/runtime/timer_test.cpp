#include <doctest/doctest.h>

#include "runtime/timer.hpp"

namespace tensorop {

TEST_CASE("a device's timer counts only where the host's clock bears it out") {
  CHECK(checked_time(300e-6, 330e-6).seconds == 300e-6);
  CHECK(checked_time(3e-6, 400e-6).timer == Timer::device);
  CHECK(checked_time(1e-9, 400e-6).seconds == 400e-6);
  CHECK(checked_time(1e-3, 400e-6).timer == Timer::host);
  CHECK(checked_time(1e-3, 1.0).timer == Timer::host);
  CHECK(checked_time(std::nullopt, 1e-3).timer == Timer::host);
}

namespace {

// Records the order of its calls. Its timer gives a fixed time for whatever ran.
class RecordingDevice final : public Device, private Program {
 public:
  explicit RecordingDevice(std::optional<double> seconds) : seconds_(seconds) {}

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  void start() override {}
  std::unique_ptr<Buffer> allocate(std::int64_t /*size*/) override { return nullptr; }
  std::span<std::byte> staging(std::int64_t /*size*/) override { return {}; }
  Program& program(const Kernel& /*kernel*/) override { return *this; }
  [[nodiscard]] TransferCounts transfer_counts() const override { return {}; }
  void start_timer(std::size_t launches) override { calls += fmt::format("start {}, ", launches); }
  std::optional<double> finish() override {
    calls += "finish";
    return seconds_;
  }

  std::string calls;

 private:
  void launch(std::span<Buffer* const> /*buffers*/, const Arguments& /*arguments*/,
              Range /*groups*/) override {
    calls += "hold, ";
  }

  DeviceInfo info_;
  std::optional<double> seconds_;
};

std::string calls_to_time(bool gpu, std::optional<double> seconds) {
  RecordingDevice device(seconds);
  LaunchTimer timer(device, gpu);
  timer.calibrate();
  device.calls.clear();
  const KernelTime time = timer.time(2, true, [&] { device.calls += "submit, "; });
  CHECK(time.queue_held == device.calls.starts_with("hold"));
  return device.calls;
}

}  // namespace

TEST_CASE("a GPU's queue is held while a sample is submitted, outside the timer") {
  CHECK(calls_to_time(true, 1e-6) == "hold, start 2, submit, finish");
  // The host's clock would count the hold, and a processor would have to run it.
  CHECK(calls_to_time(true, std::nullopt) == "start 2, submit, finish");
  CHECK(calls_to_time(false, 1e-6) == "start 2, submit, finish");
}

}  // namespace tensorop
