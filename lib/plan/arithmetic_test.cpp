#include "plan/arithmetic.hpp"

#include <doctest/doctest.h>

#include <random>

namespace tensorop {
namespace {

TEST_CASE("a reciprocal divides exactly up to the largest index") {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  int wrong = 0;
  for (int draw = 0; draw < 20000; ++draw) {
    const std::uint64_t divisor = 1 + random() % (max_index >> draw % 31);
    const Reciprocal reciprocal(divisor);
    const std::uint64_t last_multiple = INT32_MAX / divisor * divisor;
    for (const std::uint64_t n :
         {divisor - 1, divisor, last_multiple - 1, last_multiple, std::uint64_t{INT32_MAX}}) {
      const auto sum = static_cast<std::uint32_t>((n * reciprocal.multiplier >> 32) + n);
      wrong += sum >> reciprocal.shift == n / divisor ? 0 : 1;
    }
  }
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace tensorop
