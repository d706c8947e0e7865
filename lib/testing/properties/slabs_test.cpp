// transpose_slabs is the default only on a GPU, so few of the drawn calls reach it on a software device.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "harness/cases/request.hpp"
#include "harness/compare/check.hpp"
#include "runtime/session.hpp"
#include "testing/properties/generator.hpp"
#include "testing/properties/settings.hpp"

namespace tensorop {
namespace {

// A short axis of any length, beside one of whole vectors or another short one.
std::string draw_small_planes(Generator& generator, std::uint64_t turn) {
  const std::int64_t brief = generator.pick({2, 3, 7, 9, 16, 25, 49, 100, 196});
  const std::int64_t other = turn % 3 == 2 ? generator.between(2, 20) : 16 * generator.between(1, 40);
  const std::int64_t planes = turn % 3 == 2 ? generator.between(2, 300) : generator.between(1, 3);
  const char* type = std::array{"u8", "f16", "i32"}[turn / 3 % 3];
  return fmt::format("transpose rand:{}:{}x{}x{} perm=0,2,1", type, planes, turn % 3 == 0 ? brief : other,
                     turn % 3 == 0 ? other : brief);
}

[[maybe_unused]] void check_slabs(const char* device, int usual_draws) {
  Devices devices;
  Session session(devices.find(device));
  Generator generator(property_seed());
  const std::uint64_t draws = property_draws(usual_draws);
  for (std::uint64_t done = 0, tries = 0; done < draws; ++tries) {
    REQUIRE(tries < 10 * draws);
    const std::string call = draw_small_planes(generator, done);
    const OpenRequest request = open_request(request_from_words(call, 1));
    std::vector<std::string> candidates = tuning_candidates(session.device(), request.operation);
    std::erase_if(candidates, [](const std::string& one) { return !one.starts_with("transpose_slabs"); });
    if (candidates.empty()) continue;
    const std::string& candidate = candidates[generator.bits() % candidates.size()];
    INFO(call, " [", candidate, "]");
    const std::vector<Tensor> inputs = load_inputs(request);
    Executable executable = session.prepare(request.operation, values_of(inputs),
                                            {.candidate = candidate, .forced = true, .guard_outputs = true});
    executable.run();
    CHECK(Check(request.operation, values_of(inputs)).fault_in(executable.outputs()) == "");
    ++done;
  }
}

#ifdef TENSOROP_OPENCL
TEST_CASE("slabs of drawn planes agree with the reference on cl" * doctest::test_suite("properties")) {
  check_slabs("cl", 9);
}
#endif

#ifdef TENSOROP_GLES
TEST_CASE("slabs of drawn planes agree with the reference on gles" * doctest::test_suite("properties")) {
  check_slabs("gles", 45);
}
#endif

}  // namespace
}  // namespace tensorop
