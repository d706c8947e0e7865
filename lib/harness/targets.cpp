#include "harness/targets.hpp"

#include <algorithm>

namespace tensorop {

std::vector<Target> find_targets(Devices& devices, std::span<const std::string> names) {
  std::vector<Target> targets;
  for (const std::string& name : names) {
    for (const Target& target : devices.find_all(name)) {
      const auto same = [&](const Target& other) { return other.info.id == target.info.id; };
      if (std::ranges::none_of(targets, same)) targets.push_back(target);
    }
  }
  return targets;
}

}  // namespace tensorop
