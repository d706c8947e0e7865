#pragma once

// For tests that need a Hopper GPU. They are skipped unless asked for:
//   tensorop_tests --no-skip --test-suite=hopper

#include <doctest/doctest.h>

#include "runtime/session.hpp"
#include "testing/properties/generator.hpp"

namespace tensorop {

class Hopper {
 public:
  Hopper() : session_(devices_.find("cl")) { REQUIRE(session_.device().features.wgmma); }

  std::vector<std::string> candidates_of(std::string_view kernel, const Operation& operation) {
    std::vector<std::string> all = tuning_candidates(session_.device(), operation);
    std::erase_if(all, [&](const std::string& text) { return !text.starts_with(kernel); });
    return all;
  }

  // Runs twice, since the counters of split-K must be left ready and the bits must not vary.
  Tensor result(const Operation& operation, const std::vector<Tensor>& inputs, const std::string& candidate) {
    Executable executable =
        session_.prepare(operation, values_of(inputs),
                         {.candidate = candidate, .forced = !candidate.empty(), .guard_outputs = true});
    executable.run();
    const Tensor first = executable.outputs()[0].reader().read_all();
    executable.run();
    CHECK(std::ranges::equal(executable.outputs()[0].reader().read_all().bytes(), first.bytes()));
    return first;
  }

 private:
  Devices devices_;
  Session session_;
};

/// Some whole tiles, and then none, one element or one chunk more or less.
inline std::int64_t round_a_boundary(Generator& generator, std::int64_t most) {
  const std::int64_t tile = generator.pick({16, 32, 64, 96, 128, 160, 192, 208, 256});
  return tile * generator.between(1, std::max<std::int64_t>(most / tile, 1)) +
         generator.pick({-8, -1, 0, 0, 1, 8});
}

}  // namespace tensorop
