#include <doctest/doctest.h>

#include "families/reduce/problem.hpp"
#include "families/test_plans.hpp"

namespace tensorop {
namespace {

TEST_CASE("every reduction keeps within the least that OpenGL ES 3.1 promises") {
  for (const std::int64_t inner : {1, 3, 64})
    check_within_least_gles(ReduceProblem{DType::f32, {Reducer::Kind::max_with_index}, 1, 400000, inner});
}

TEST_CASE("a middle axis is split only where there are too few columns to fill the device") {
  const auto launches = [](std::int64_t outer) {
    const ReduceProblem sum{DType::f32, {Reducer::Kind::sum}, outer, 512, 1024};
    return plan_of(sum, choices_for(sum, large_gpu).front(), large_gpu).launches.size();
  };
  CHECK(launches(128) == 1);
  CHECK(launches(4) == 2);
}

TEST_CASE("a reduction is refused beyond the largest index") {
  CHECK(code_of(ReduceProblem{DType::u8, {}, 2, std::int64_t{1} << 30, 1}, large_gpu) ==
        ExitCode::unsupported);
}

}  // namespace
}  // namespace tensorop
