// gemm_wgmma at the edges of its tiles, and f32 on the tensor cores.

#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include <cmath>

#include "harness/compare/check.hpp"
#include "harness/compare/compare_report.hpp"
#include "harness/execute/chain.hpp"
#include "testing/properties/hopper.hpp"
#include "testing/properties/settings.hpp"

namespace tensorop {
namespace {

std::string draw_gemm(Generator& generator, const std::string& source) {
  const bool few_tiles = generator.one_in(2);
  const std::int64_t m = round_a_boundary(generator, few_tiles ? 200 : 3000);
  const std::int64_t n = round_a_boundary(generator, few_tiles ? 200 : 3000);
  const std::int64_t k = round_a_boundary(generator, few_tiles ? 20000 : 600);
  if (generator.one_in(5)) return fmt::format("mat_mul {0}3x1x{1}x{2} {0}2x{2}x{3}", source, m / 4, k, n);
  const bool flip_a = generator.one_in(2);
  const bool flip_b = generator.one_in(2);
  const std::string c =
      generator.pick({fmt::format("{}", n), fmt::format("{}x1", m), fmt::format("{}x{}", m, n)});
  return fmt::format("gemm {0}{1}x{2} {0}{3}x{4} {0}{5} transA={6} transB={7} alpha=0.5 beta=-2", source,
                     flip_a ? k : m, flip_a ? m : k, flip_b ? n : k, flip_b ? k : n, c, flip_a, flip_b);
}

std::string draw_convolution(Generator& generator, const std::string& source) {
  const bool transposed = generator.one_in(3);
  const bool channels_last = generator.one_in(2);
  const std::int64_t groups = generator.pick({1, 1, 1, 3});
  const std::int64_t in =
      generator.one_in(4) ? generator.between(2, 8) : round_a_boundary(generator, 64) / groups;
  const std::int64_t out = round_a_boundary(generator, 256) / groups;
  const std::int64_t taps = generator.pick({1, 2, 3, 3, 4});
  const std::string pixels = fmt::format("{}x{}", generator.between(7, 24), generator.pick({7, 14, 16, 33}));
  const std::string channels = std::to_string(groups * in);
  return fmt::format(
      "{1} {0}{2}x{3}x{4} {0}{5}x{6}x{7}x{7} {0}{8} group={9} layout={10} strides={11} pads={12}", source,
      transposed ? "conv_transpose" : "conv", generator.pick({1, 3, 24}), channels_last ? pixels : channels,
      channels_last ? channels : pixels, groups * (transposed ? in : out), transposed ? out : in, taps,
      groups * out, groups, channels_last ? "nhwc" : "nchw",
      generator.between(1, std::min<std::int64_t>(taps, 3)), generator.between(0, taps - 1));
}

double relative_error(const Tensor& actual, const Tensor& exact) {
  double error = 0;
  double size = 0;
  for (std::int64_t i = 0; i < exact.elements(); ++i) {
    error += std::pow(actual.value(i) - exact.value(i), 2);
    size += std::pow(exact.value(i), 2);
  }
  return std::sqrt(error / size);
}

// The default, and the first that packs each set of operands: split in the GEMM, or before it.
std::vector<std::string> ways_to_split(Hopper& hopper, const Operation& operation) {
  std::map<std::string, std::string> firsts;
  for (const std::string& text : hopper.candidates_of("gemm_wgmma", operation))
    firsts.try_emplace(text.substr(text.find("pack_a"), std::size("pack_a=0 pack_b=0")), text);
  REQUIRE(firsts.size() > 1);
  std::vector<std::string> ways;
  for (const auto& [packing, text] : firsts) ways.push_back(text);
  return ways;
}

TEST_SUITE("hopper" * doctest::skip()) {
  TEST_CASE_FIXTURE(Hopper, "gemm_wgmma agrees with the reference round the edges of its tiles") {
    constexpr int candidates_a_draw = 3;
    for (std::uint64_t draw = 0; draw < property_draws(30); ++draw) {
      Generator generator(property_seed() * 1'000'003 + draw);
      const std::string source = fmt::format("rand:{}:", generator.pick({"f16", "bf16", "f32"}));
      const std::string call = (generator.one_in(2) ? draw_gemm : draw_convolution)(generator, source);
      const OpenRequest request = open_request(request_from_words(call, 1, draw));
      const std::vector<Tensor> inputs = load_inputs(request);
      const std::vector<std::string> candidates = candidates_of("gemm_wgmma", request.operation);
      REQUIRE_MESSAGE(!candidates.empty(), call);
      Check check(request.operation, values_of(inputs));
      for (int i = 0; i < candidates_a_draw; ++i) {
        const std::string candidate = i == 0 ? candidates.front() : generator.pick(candidates);
        const std::array<Value, 1> outputs{result(request.operation, inputs, candidate)};
        CHECK_MESSAGE(check.fault_in(outputs) == "", call, "\n", candidate);
      }
    }
  }

  TEST_CASE_FIXTURE(Hopper, "gemm_wgmma applies a linked formula round the edges of its tiles") {
    for (std::uint64_t draw = 0; draw < property_draws(24); ++draw) {
      Generator generator(property_seed() * 1'000'003 + draw);
      const std::string source = fmt::format("rand:{}:", generator.pick({"f16", "f16", "bf16", "f32"}));
      std::string call = (generator.one_in(2) ? draw_gemm : draw_convolution)(generator, source);
      const Shape shape = open_request(request_from_words(call, 1)).operation.outputs[0].shape;
      const std::string dense = fmt::format("{}{}", source, fmt::join(shape, "x"));
      call += generator.pick<std::string>(
          {" --then gelu", " --then add " + dense + " --then relu",
           fmt::format(" --then mul {}{} --then add {}", source, shape.back(), dense),
           " --then relu --then cast to=f32"});
      Request chain = request_from_words(call, 1, draw);
      chain.fuse = true;
      const OpenRequest request = Chain(chain).opened().front();
      const std::vector<Tensor> inputs = load_inputs(request);
      const std::vector<std::string> candidates = candidates_of("gemm_wgmma", request.operation);
      REQUIRE_MESSAGE(!candidates.empty(), call);
      Check check(request.operation, values_of(inputs));
      for (const std::string& candidate : {candidates.front(), generator.pick(candidates)}) {
        const std::array<Value, 1> outputs{result(request.operation, inputs, candidate)};
        CHECK_MESSAGE(check.fault_in(outputs) == "", call, "\n", candidate);
      }
    }
  }

  TEST_CASE_FIXTURE(Hopper, "the default for f32 loses no more than the portable kernel") {
    for (const int k : {2, 4, 6, 16, 31, 32, 128, 1024, 8192}) {
      for (const char* range : {"-1..1", "0..1"}) {
        const auto call = [&](const char* type) {
          return open_request(request_from_words(
              fmt::format("mat_mul rand:{0}:1024x{1}:{2} rand:{0}:{1}x1024:{2}", type, k, range), 1));
        };
        const OpenRequest request = call("f32");
        const std::vector<Tensor> inputs = load_inputs(request);
        const OpenRequest wide = call("f64");
        std::vector<Tensor> widened = load_inputs(wide);
        for (const int operand : {0, 1}) {
          for (std::int64_t i = 0; i < inputs[operand].elements(); ++i)
            widened[operand].set_bits(i, float_bits(DType::f64, inputs[operand].value(i)));
        }
        const Tensor exact = result(wide.operation, widened, "");
        const double standard = relative_error(result(request.operation, inputs, ""), exact);
        const double portable = relative_error(result(request.operation, inputs, "gemm_tiled"), exact);
        CHECK_MESSAGE(standard <= portable, "K is ", k, ", and the inputs are ", std::string(range));
      }
    }
  }

  TEST_CASE_FIXTURE(Hopper, "a long f32 sum of equal terms agrees with the reference") {
    const OpenRequest request = open_request(
        request_from_words("mat_mul rand:f32:300x131072:0.1..0.100000002 rand:f32:131072x300:1..1", 1));
    const std::vector<Tensor> inputs = load_inputs(request);
    Check check(request.operation, values_of(inputs));
    for (const std::string candidate : {"", "gemm_wgmma tile_k=32"}) {
      const std::array<Value, 1> outputs{result(request.operation, inputs, candidate)};
      CHECK_MESSAGE(check.fault_in(outputs) == "", candidate);
    }
  }

  TEST_CASE_FIXTURE(Hopper, "an f32 product with the identity is exact for every finite value") {
    constexpr std::int64_t side = 1024;
    const OpenRequest request =
        open_request(request_from_words("mat_mul rand:f32:1024x1024 rand:f32:1024x1024", 1));
    Generator generator(property_seed());
    std::vector<Tensor> inputs = load_inputs(request);
    for (std::int64_t i = 0; i < side * side; ++i) {
      // The first rows have any exponent, and the others only those that split.
      const auto exponent =
          static_cast<Bits>(i < side * side / 8 ? generator.between(0, 254) : generator.between(18, 253));
      const Bits fraction = generator.one_in(8) ? 0x7fffff : generator.bits() & 0x7fffff;
      inputs[0].set_bits(i, (generator.bits() & 0x80000000) | exponent << 23 | fraction);
      inputs[1].set_bits(i, float_bits(DType::f32, i / side == i % side ? 1 : 0));
    }
    for (const std::string& candidate : ways_to_split(*this, request.operation)) {
      CHECK_MESSAGE(relative_error(result(request.operation, inputs, candidate), inputs[0]) == 0, candidate);
      CHECK_MESSAGE(
          relative_error(result(request.operation, {inputs[1], inputs[0]}, candidate), inputs[0]) == 0,
          candidate);
    }
  }

  TEST_CASE_FIXTURE(Hopper, "f32 products keep infinities, NaN and both ends of the range") {
    const OpenRequest request =
        open_request(request_from_words("mat_mul rand:f32:1024x1024:0.5..1 rand:f32:1024x1024:0.5..1", 1));
    // Rows of A and columns of B take these factors in turn.
    const std::array factors{1.0,     -1.0,   0.0,    0x1p-140,       0x1p-115, 0x1p-70,
                             0x1p-64, 0x1p58, 0x1p64, 0x1.fffffep127, HUGE_VAL, std::nan("")};
    std::vector<Tensor> inputs = load_inputs(request);
    for (std::int64_t i = 0; i < inputs[0].elements(); ++i) {
      inputs[0].set_bits(i, float_bits(DType::f32, inputs[0].value(i) * factors[i / 1024 % 96 / 8]));
      inputs[1].set_bits(i, float_bits(DType::f32, inputs[1].value(i) * factors[i % 1024 % 96 / 8]));
    }
    const Tensor expected = reference_output(request.operation, inputs, 0);
    for (const std::string& candidate : ways_to_split(*this, request.operation)) {
      const Tensor actual = result(request.operation, inputs, candidate);
      // Each of the terms may be rounded to a subnormal.
      const Comparison comparison = compare(actual, expected, {.atol = 1024 * 0x1p-150, .rtol = 1e-6});
      CHECK_MESSAGE(comparison.match(), candidate, "\n", comparison_text(comparison));
    }
  }
}

}  // namespace
}  // namespace tensorop
