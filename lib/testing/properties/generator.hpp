#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <vector>

namespace tensorop {

/// Seeded choices that are the same with every standard library, which its distributions are not.
class Generator {
 public:
  explicit Generator(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }

  /// Inclusive.
  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(most - least + 1));
  }

  bool one_in(int chances) { return between(1, chances) == 1; }

  template <typename T>
  T pick(const std::vector<T>& choices) {
    return choices[bits() % choices.size()];
  }

  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return pick(std::vector<T>(choices));
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace tensorop
