#pragma once

#include <cstdint>

namespace tensorop {

/// Output `index`, from 0, of SplitMix64 started at `state`.
constexpr std::uint64_t splitmix(std::uint64_t state, std::uint64_t index) {
  std::uint64_t z = state + (index + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

}  // namespace tensorop
