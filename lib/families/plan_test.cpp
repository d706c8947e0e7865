#include "plan/plan.hpp"

#include <doctest/doctest.h>

#include <random>

#include "families/copy/copy_view.hpp"
#include "families/copy/problem.hpp"
#include "families/reduce/problem.hpp"
#include "families/window/problem.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

constexpr Limits least_gles;
constexpr Limits large_gpu{.max_buffer_bytes = std::int64_t{1} << 34,
                           .max_group_size = 1024,
                           .local_memory_bytes = 49152,
                           .max_buffers = 16,
                           .compute_units = 100,
                           .narrow_stores = true,
                           .int64 = true,
                           .float64 = true,
                           .language = Backend::cl};

WindowProblem square_pool(DType type, Reducer::Kind kind, std::int64_t side, std::int64_t kernel,
                          std::int64_t stride) {
  const std::int64_t pad = (kernel - 1) / 2;
  const WindowAxis axis{side, (side + 2 * pad - kernel) / stride + 1, kernel, stride, 1, pad, pad};
  return {type, {kind}, 6, {axis, axis}};
}

Plan plan_of(const Problem& problem, const Choice& choice, const Limits& limits, std::size_t outputs = 1) {
  Plan plan;
  add_step(step_on(problem, 1, outputs), choice, limits, plan);
  return plan;
}

Launch default_launch(const Problem& problem, const Limits& limits) {
  return plan_of(problem, choices_for(problem, limits).front(), limits).launches.front();
}

bool defines(const Launch& launch, const std::string& definition) {
  return launch.kernel.definitions.find("#define " + definition + "\n") != std::string::npos;
}

}  // namespace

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

TEST_CASE("variants follow alignment, row length and window") {
  const Launch aligned = default_launch(square_pool(DType::f32, Reducer::Kind::max, 96, 3, 2), large_gpu);
  CHECK(aligned.kernel.name == "window_patch");
  CHECK(defines(aligned, "INPUT_CHUNK 16"));
  CHECK(default_launch(square_pool(DType::f32, Reducer::Kind::max, 40, 9, 1), large_gpu).kernel.name ==
        "window_tile");
  CHECK(default_launch(square_pool(DType::f16, Reducer::Kind::mean, 33, 3, 1), least_gles).kernel.name ==
        "window_tile");

  const Launch swapped =
      default_launch(CopyProblem{1, 3000, 2, {{1000, 3, 1000, 0}, {3, -1, 3, 0}}}, large_gpu);
  CHECK(swapped.kernel.name == "copy_rows");
  CHECK(defines(swapped, "PIXEL 3"));
  CHECK(default_launch(CopyProblem{4, 9000, 0, {{100, 90, 100, 0}}}, large_gpu).kernel.name ==
        "copy_general");
}

TEST_CASE("a new shape of the same kind needs no new program") {
  const auto kernel = [](std::int64_t side) {
    return default_launch(square_pool(DType::f32, Reducer::Kind::max, side, 3, 2), large_gpu).kernel;
  };
  CHECK((kernel(96) == kernel(160)));
}

TEST_CASE("every choice keeps within the least that OpenGL ES 3.1 promises") {
  std::vector<Problem> problems{CopyProblem{2, 10000, 1, {{90, 100, 90, 0}, {101, 1, 97, 2}}},
                                PasteProblem{1, {50, 50}, {90, 90}, {3, 3}}};
  for (const std::int64_t kernel : {2, 3, 13, 90}) {
    problems.emplace_back(square_pool(DType::f16, Reducer::Kind::max_with_index, 200, kernel, 1));
    problems.emplace_back(square_pool(DType::u8, Reducer::Kind::mean, 200, kernel, 1));
  }
  for (const std::int64_t inner : {1, 3, 64}) {
    problems.emplace_back(ReduceProblem{DType::f32, {Reducer::Kind::max_with_index}, 1, 400000, inner});
  }
  for (const Problem& problem : problems) {
    for (const Choice& choice : choices_for(problem, least_gles)) {
      CAPTURE(choice.text());
      for (const Launch& launch : plan_of(problem, choice, least_gles, 2).launches) {
        CHECK(launch.kernel.group_size <= least_gles.max_group_size);
        CHECK(std::ssize(launch.buffers) <= least_gles.max_buffers);
      }
      if (choice.kernel == "window_tile") CHECK(choice["values"] * 8 <= least_gles.local_memory_bytes);
    }
  }
}

TEST_CASE("what a device cannot do is unsupported, not wrong") {
  const auto code_of = [](const Problem& problem, const Limits& limits) {
    try {
      default_launch(problem, limits);
      return ExitCode::ok;
    } catch (const Error& error) {
      return error.code();
    }
  };
  const std::int64_t huge = std::int64_t{1} << 31;
  CHECK(code_of(square_pool(DType::f64, Reducer::Kind::mean, 8, 2, 2), least_gles) == ExitCode::unsupported);
  CHECK(code_of(CopyProblem{8, 8, 0, {{8, 1, 8, 0}}}, least_gles) == ExitCode::ok);
  CHECK(code_of(CopyProblem{1, huge + 1, 0, {{huge + 1, 1, huge + 1, 0}}}, large_gpu) ==
        ExitCode::unsupported);
  CHECK(code_of(ReduceProblem{DType::u8, {}, 2, huge / 2, 1}, large_gpu) == ExitCode::unsupported);
}

}  // namespace tensorop
