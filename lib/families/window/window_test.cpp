#include <doctest/doctest.h>

#include "families/test_plans.hpp"
#include "families/window/problem.hpp"
#include "families/window/window.hpp"

namespace tensorop {
namespace {

WindowProblem square_pool(DType type, Reducer::Kind kind, std::int64_t side, std::int64_t kernel,
                          std::int64_t stride) {
  const std::int64_t pad = (kernel - 1) / 2;
  const WindowAxis axis{side, (side + 2 * pad - kernel) / stride + 1, kernel, stride, 1, pad, pad};
  return {type, {kind}, 6, {axis, axis}};
}

TEST_CASE("a pool's kernel follows its alignment and window") {
  const Launch aligned = default_launch(square_pool(DType::f32, Reducer::Kind::max, 96, 3, 2), large_gpu);
  CHECK(aligned.kernel.name == "window_patch");
  CHECK(defines(aligned, "INPUT_CHUNK 16"));
  CHECK(default_launch(square_pool(DType::f32, Reducer::Kind::max, 40, 9, 1), large_gpu).kernel.name ==
        "window_tile");
  CHECK(default_launch(square_pool(DType::f16, Reducer::Kind::mean, 33, 3, 1), least_gles).kernel.name ==
        "window_tile");
}

TEST_CASE("a new shape of the same kind needs no new program") {
  const auto kernel = [](std::int64_t side) {
    return default_launch(square_pool(DType::f32, Reducer::Kind::max, side, 3, 2), large_gpu).kernel;
  };
  CHECK((kernel(96) == kernel(160)));
}

TEST_CASE("every pool keeps within the least that OpenGL ES 3.1 promises") {
  for (const std::int64_t kernel : {2, 3, 13, 90}) {
    for (const WindowProblem& problem :
         {square_pool(DType::f16, Reducer::Kind::max_with_index, 200, kernel, 1),
          square_pool(DType::u8, Reducer::Kind::mean, 200, kernel, 1)}) {
      check_within_least_gles(problem);
      for (const Choice& choice : choices_for(problem, least_gles)) {
        if (choice.is<WindowTiles>())
          CHECK(choice.as<WindowTiles>().values * 8 <= least_gles.local_memory_bytes);
      }
    }
  }
}

TEST_CASE("an f64 mean is unsupported on a device without f64") {
  CHECK(code_of(square_pool(DType::f64, Reducer::Kind::mean, 8, 2, 2), least_gles) == ExitCode::unsupported);
}

}  // namespace
}  // namespace tensorop
