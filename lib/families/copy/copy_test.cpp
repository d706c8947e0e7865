#include <doctest/doctest.h>

#include "families/copy/copy_view.hpp"
#include "families/copy/problem.hpp"
#include "families/test_plans.hpp"

namespace tensorop {
namespace {

TEST_CASE("a copy's axes merge, and its elements widen, only where that changes nothing") {
  const CopyProblem whole = simplified({1, 48, 0, {{2, 24, 2, 0}, {1, 24, 1, 0}, {24, 1, 24, 0}}});
  CHECK(whole.element_bytes == 4);
  REQUIRE(whole.axes.size() == 1);
  CHECK(whole.axes[0].extent == 12);

  const std::vector<CopyAxis> padded_pixels{{7, 3, 5, 1}, {3, 1, 3, 0}};
  CHECK(simplified({1, 15, 0, padded_pixels, Border::constant}).axes.size() == 1);
  CHECK(simplified({1, 15, 0, padded_pixels, Border::reflect}).axes.size() == 2);
  CHECK(simplified({2, 9, 1, {{8, 1, 8, 0}}}).element_bytes == 2);
}

TEST_CASE("a copy's kernel follows its rows") {
  const Launch swapped =
      default_launch(CopyProblem{1, 3000, 2, {{1000, 3, 1000, 0}, {3, -1, 3, 0}}}, large_gpu);
  CHECK(swapped.kernel.name == "copy_rows");
  CHECK(defines(swapped, "PIXEL 3"));
  CHECK(default_launch(CopyProblem{4, 9000, 0, {{100, 90, 100, 0}}}, large_gpu).kernel.name ==
        "copy_general");
}

TEST_CASE("a GPU transposes small planes in slabs, and whole cache lines in blocks") {
  // f16 [planes, b, a] to [planes, a, b].
  const auto launch_for = [](std::int64_t planes, std::int64_t b, std::int64_t a) {
    return default_launch(CopyProblem{2, planes * a * b, 0, {{planes, a * b, planes}, {a, 1, a}, {b, a, b}}},
                          large_gpu);
  };
  CHECK(defines(launch_for(512, 2048, 49), "WHOLE_A 1\n#define WHOLE_B 0"));
  CHECK(defines(launch_for(512, 49, 2048), "WHOLE_A 0\n#define WHOLE_B 1"));
  CHECK(launch_for(512, 196, 1024).kernel.name == "transpose_slabs");
  CHECK(launch_for(99999, 7, 9).kernel.name == "transpose_slabs");
  CHECK(launch_for(512, 64, 12544).kernel.name == "transpose_blocks");
  CHECK(launch_for(512, 1001, 999).kernel.name == "transpose_tiles");
}

TEST_CASE("every copy keeps within the least that OpenGL ES 3.1 promises") {
  check_within_least_gles(CopyProblem{2, 10000, 1, {{90, 100, 90, 0}, {101, 1, 97, 2}}});
  check_within_least_gles(PasteProblem{1, {50, 50}, {90, 90}, {3, 3}});
}

TEST_CASE("a copy needs no 64-bit arithmetic, and is refused beyond the largest index") {
  const std::int64_t huge = std::int64_t{1} << 31;
  CHECK(code_of(CopyProblem{8, 8, 0, {{8, 1, 8, 0}}}, least_gles) == ExitCode::ok);
  CHECK(code_of(CopyProblem{1, huge + 1, 0, {{huge + 1, 1, huge + 1, 0}}}, large_gpu) ==
        ExitCode::unsupported);
}

}  // namespace
}  // namespace tensorop
