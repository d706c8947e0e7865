#include <doctest/doctest.h>

#include "families/normalize/problem.hpp"
#include "families/test_plans.hpp"

namespace tensorop {
namespace {

TEST_CASE("a normalisation is one launch wherever its operands can all be bound") {
  const auto plan = [](const Problem& problem, const Features& features) {
    return plan_of(problem, choices_for(problem, features).front(), features, 1, 5);
  };
  NormalizeProblem problem{DType::f16, DType::f16, NormalizeProblem::Kind::standardize, 512, 4096};
  problem.affine = Affine{DType::f16, 4096, 1, true};
  CHECK(plan(problem, least_gles).launches.size() == 1);

  problem.affine = Affine{DType::f16, 64, 4096, true};
  problem.moments = GivenMoments{DType::f32, 64};
  CHECK(plan(problem, large_gpu).launches.size() == 1);
  const Plan packed = plan(problem, least_gles);
  for (const Launch& launch : packed.launches) CHECK(std::ssize(launch.buffers) <= least_gles.max_buffers);
}

}  // namespace
}  // namespace tensorop
