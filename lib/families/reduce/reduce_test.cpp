#include <doctest/doctest.h>

#include "families/reduce/problem.hpp"
#include "families/test_plans.hpp"

namespace tensorop {
namespace {

TEST_CASE("every reduction keeps within the least that OpenGL ES 3.1 promises") {
  for (const std::int64_t inner : {1, 3, 64})
    check_within_least_gles(ReduceProblem{DType::f32, {Reducer::Kind::max_with_index}, 1, 400000, inner});
}

TEST_CASE("a reduction is refused beyond the largest index") {
  CHECK(code_of(ReduceProblem{DType::u8, {}, 2, std::int64_t{1} << 30, 1}, large_gpu) ==
        ExitCode::unsupported);
}

}  // namespace
}  // namespace tensorop
