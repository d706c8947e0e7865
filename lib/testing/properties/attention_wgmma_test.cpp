// Attention on the tensor cores: at the edges of its tiles, and where a row must be taken again.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cmath>

#include "harness/cases/request.hpp"
#include "harness/compare/check.hpp"
#include "testing/properties/hopper.hpp"
#include "testing/properties/settings.hpp"

namespace tensorop {
namespace {

std::string draw_tiled_attention(Generator& generator) {
  const std::string type = generator.pick({"f16", "bf16", "f32"});
  const bool f32 = type == "f32";
  const bool few_queries = generator.one_in(3);
  const std::int64_t batch = generator.pick({1, 2, 9});
  const std::int64_t kv_heads = generator.pick({1, 2, 5});
  const std::int64_t heads = kv_heads * generator.pick({1, 1, 3, 4});
  const std::int64_t queries =
      few_queries ? generator.between(1, 3) + (f32 ? 32 : 0) : 32 + round_a_boundary(generator, 400);
  const std::int64_t keys = round_a_boundary(generator, few_queries ? 20'000 : 700);
  const std::int64_t head = generator.pick({8, 40, 64, 64, 80, 128, f32 ? 96 : 256});
  const std::int64_t value = generator.one_in(4) ? 8 * generator.between(1, 34) : head;
  const bool heads_last = generator.one_in(3);
  const auto tensor = [&](std::int64_t own_heads, std::int64_t positions, std::int64_t size) {
    return heads_last ? fmt::format("rand:{}:{}x{}x{}:-3..3", type, batch, positions, own_heads * size)
                      : fmt::format("rand:{}:{}x{}x{}x{}:-3..3", type, batch, own_heads, positions, size);
  };
  const std::string more =
      generator.pick<std::string>({"", "", "softcap=3", fmt::format("rand:bool:{}x{}", queries, keys),
                                   fmt::format("rand:{}:{}x1x1x{}", type, batch, keys),
                                   fmt::format("none none none rand:i64:{}:0..{}", batch, keys)});
  return fmt::format("attention {} {} {} {} is_causal={} {}", tensor(heads, queries, head),
                     tensor(kv_heads, keys, head), tensor(kv_heads, keys, value), more, generator.one_in(2),
                     heads_last ? fmt::format("q_num_heads={} kv_num_heads={}", heads, kv_heads) : "");
}

TEST_SUITE("hopper" * doctest::skip()) {
  TEST_CASE_FIXTURE(Hopper,
                    "attention on the tensor cores agrees with the reference round the edges of its tiles") {
    for (std::uint64_t draw = 0; draw < property_draws(30); ++draw) {
      Generator generator(property_seed() * 1'000'003 + draw);
      const std::string call = draw_tiled_attention(generator);
      const OpenRequest request = open_request(request_from_words(call, 1, draw));
      const std::vector<Tensor> inputs = load_inputs(request);
      const std::vector<std::string> wgmma = candidates_of("attention_wgmma", request.operation);
      REQUIRE_MESSAGE(!wgmma.empty(), call);
      Check check(request.operation, values_of(inputs));
      for (const std::string& candidate :
           {wgmma.front(), generator.pick(candidates_of("attention_", request.operation))}) {
        const std::array<Value, 1> outputs{result(request.operation, inputs, candidate)};
        CHECK_MESSAGE(check.fault_in(outputs) == "", call, "\n", candidate);
      }
    }
  }

  TEST_CASE_FIXTURE(Hopper,
                    "attention on the tensor cores keeps huge scores, and infinities and NaN to their rows") {
    constexpr std::int64_t head = std::int64_t{300} * 64;
    for (const std::string type : {"f16", "bf16", "f32"}) {
      const OpenRequest request = open_request(request_from_words(
          fmt::format("attention {0} {0} {0} is_causal=1", fmt::format("rand:{}:1x5x300x64", type)), 1));
      std::vector<Tensor> inputs = load_inputs(request);
      const auto set = [&](int input, std::int64_t index, double value) {
        inputs[input].set_bits(index, float_bits(inputs[input].info().dtype, value));
      };
      set(2, 200 * 64 + 3, HUGE_VAL);
      set(1, head + 200 * 64, std::nan(""));
      set(2, 2 * head + 5, 0x1.234567p-120);
      for (std::int64_t position = 0; position < 300; ++position) {
        for (const int which : {3, 4}) set(0, which * head + 64 * position, 60'000);
        // One key stands far above the others, or the first ones far below.
        set(1, 3 * head + 64 * position, position == 70 ? 60'000 : 0);
        set(1, 4 * head + 64 * position, position < 130 ? 400.0 * static_cast<double>(position - 150) : 0);
      }
      Check check(request.operation, values_of(inputs));
      for (const std::string candidate :
           {"attention_wgmma", type == "f32" ? "attention_tiled" : "attention_mma"}) {
        const std::array<Value, 1> outputs{result(request.operation, inputs, candidate)};
        CHECK_MESSAGE(check.fault_in(outputs) == "", type, " ", candidate);
      }
    }
  }
}

}  // namespace
}  // namespace tensorop
