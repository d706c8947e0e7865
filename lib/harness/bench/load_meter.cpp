#include "harness/bench/load_meter.hpp"

#include <sys/times.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <numeric>
#include <string>

namespace tensorop {

LoadMeter::Ticks LoadMeter::read() {
  // User, nice, system, idle, waiting for input, interrupts, soft interrupts, stolen by a hypervisor.
  std::array<double, 8> states{};
  std::ifstream stat("/proc/stat");
  std::string label;
  stat >> label;
  for (double& ticks : states) stat >> ticks;
  if (!stat) return {};

  tms own{};
  times(&own);
  const double all = std::accumulate(states.begin(), states.end(), 0.0);
  return {all, all - states[3] - states[4] - static_cast<double>(own.tms_utime + own.tms_stime)};
}

double LoadMeter::others_share() const {
  const Ticks now = read();
  if (now.all <= start_.all) return 0;
  return std::clamp((now.others - start_.others) / (now.all - start_.all), 0.0, 1.0);
}

}  // namespace tensorop
