#pragma once

// The environment can ask the property tests for other draws, or for more or fewer of them.

#include <cstdint>
#include <cstdlib>
#include <string>

namespace tensorop {

inline std::uint64_t number_in_environment(const char* name, std::uint64_t default_value) {
  const char* text = std::getenv(name);
  return text == nullptr ? default_value : std::stoull(text);
}

inline std::uint64_t property_seed() {
  return number_in_environment("TENSOROP_PROPERTY_SEED", 0);
}

inline std::uint64_t property_draws(std::uint64_t standard) {
  return number_in_environment("TENSOROP_PROPERTY_DRAWS", standard);
}

}  // namespace tensorop
