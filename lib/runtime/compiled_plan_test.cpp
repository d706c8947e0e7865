#include <doctest/doctest.h>

#include "runtime/compiled_plan.hpp"

namespace tensorop {

TEST_CASE("a device's timer counts only where the host's clock bears it out") {
  CHECK(checked_time(300e-6, 330e-6).seconds == 300e-6);
  CHECK(checked_time(3e-6, 400e-6).timer == Timer::device);
  CHECK(checked_time(1e-9, 400e-6).seconds == 400e-6);
  CHECK(checked_time(1e-3, 400e-6).timer == Timer::host);
  CHECK(checked_time(1e-3, 1.0).timer == Timer::host);
  CHECK(checked_time(std::nullopt, 1e-3).timer == Timer::host);
}

}  // namespace tensorop
