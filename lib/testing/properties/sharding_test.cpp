// Under small limits every family is divided into shards, and must give what it gives unsharded: the same
// bits, or where a sum is split, the reference's answer within the usual tolerance.

#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/compare/check.hpp"
#include "harness/compare/compare_report.hpp"
#include "plan/if_supported.hpp"
#include "runtime/session.hpp"
#include "testing/properties/draws.hpp"
#include "testing/properties/settings.hpp"

namespace tensorop {
namespace {

enum class Sums { intact, split, either };

struct ShardCase {
  std::string call;  ///< The operator, and then its inputs and parameters.
  Sums sums = Sums::intact;
  int outputs = 1;
  bool on_cl = false;  ///< PoCL takes a second for each program.
};

std::vector<ShardCase> cases_without_products() {
  using enum Sums;
  return {
      {"absdiff rand:u8:7x1x333 rand:u8:41x333", intact, 1, true},
      {"absdiff rand:f16:50001 rand:f16:1"},
      {"strided_slice rand:i16:31x90x77 index=::-1,5::2,::-3", intact, 1, true},
      {"strided_slice rand:f64:900x11 index=:,::-5"},
      {"pad rand:u8:90x301 pads=70,3,200,400 constant_value=7"},
      {"pad rand:f32:9001 pads=7000,20000 mode=reflect"},
      {"pad rand:f32:40x50x3 pads=9,70,0,50,1,2 mode=wrap"},
      {"transpose rand:f32:61x7x113 perm=2,1,0"},
      {"tile rand:u8:5x71 repeats=30,9"},
      {"copy rand:u8:90x101 rand:u8:200x333 offset=17,5"},
      {"concat rand:f32:5000x3 rand:f32:5000x1 rand:f32:5000x0 axis=1"},
      {"split rand:i16:70x601 axis=1 split=1,0,600", intact, 3},
      {"max_pool rand:i8:1x1x201x203 kernel_shape=3 strides=2 pads=1 ceil_mode=1", intact, 2, true},
      {"max_pool rand:u8:2x23x29x31x2 kernel_shape=2,3,2 dilations=2 layout=nhwc storage_order=1", intact, 2},
      {"average_pool rand:f32:1x2x131x127 kernel_shape=4 strides=3 pads=2 ceil_mode=1 count_include_pad=1"},
      {"average_pool rand:f32:1x1x30001 kernel_shape=[5] auto_pad=same_lower"},
      {"global_average_pool rand:f32:9x40x7x7"},
      {"global_average_pool rand:u8:1x2x300x301", split},
      {"global_max_pool rand:u8:1x300x301x3:0..200 layout=nhwc", split, 2},
      {"reduce_sum rand:f32:600x101 axes=1"},
      {"reduce_sum rand:f16:3x9x5001 axes=1"},
      {"reduce_mean rand:f32:70001:1..2", split, 1, true},
      {"reduce_mean rand:i32:9001x3:-99..50 axes=0", split},
      {"reduce_log_sum_exp rand:f32:50x3x40x2x5 axes=0,2,4", split},
      {"reduce_l2 rand:bf16:2x60001 axes=1", split},
      {"reduce_min rand:i16:60001", split},
      {"arg_max rand:u8:2x30001x3:0..99 axis=1", split, 1, true},
      {"arg_min rand:f16:70001:0..1e-6 select_last_index=1", split},
      {"arg_max rand:f32:700x41 axis=1"},
      {"cum_sum rand:f32:300x70 axis=1 reverse=1"},
      {"cum_sum rand:f32:30001:0..1 axis=0", split, 1, true},
      {"cum_sum rand:i8:2x20001x3 axis=1 exclusive=1 reverse=1", split},
      {"softmax rand:f32:500x61"},
      {"softmax rand:f16:3x20x999 axis=1"},
      {"log_softmax rand:f32:2x30001", split, 1, true},
      {"layer_normalization rand:f32:400x60 rand:f32:60 rand:f32:60", intact, 3},
      {"rms_normalization rand:f32:2x20001 rand:f32:20001", split},
      {"group_normalization rand:f32:50x6x7x11 rand:f32:6 rand:f32:6 num_groups=3"},
      {"group_normalization rand:f32:1x6x71x73 rand:f32:6 rand:f32:6 num_groups=2", split},
      {"batch_normalization rand:f32:70x7x41 rand:f32:7 rand:f32:7 rand:f32:7 rand:f32:7:1..2"},
      {"lrn rand:f32:1x9x51x53 size=3"},
      {"lrn rand:f32:1x20001 size=4 alpha=1", split},
      {"gather rand:f32:9000x5 rand:i64:3000:-9000..8999", intact, 1, true},
      {"gather rand:u8:40x7x33 rand:i32:9x9:-7..6 axis=1"},
      {"gather rand:i16:3x30001 rand:i32:4:0..2"},
      {"gather_elements rand:f32:300x9x7 rand:i32:290x12x5:-9..8 axis=1"},
      {"gather_elements rand:u8:2x50001 rand:i64:2x3000:0..50000 axis=1"},
      {"gather_block_quantized rand:u8:3000x24 rand:i64:70x9:-3000..2999 rand:f16:3000x3 rand:u8:3000x2 "
       "bits=4 block_size=16",
       intact, 1, true},
      {"gather_block_quantized rand:u8:3x9001 rand:i32:4:0..2 rand:f32:3x2251 rand:u8:3x563 bits=2 "
       "block_size=16"},
      {"gather_block_quantized rand:i4:9x40 rand:i32:700:-9..8 rand:f32:9x3 block_size=16"},
      {"gather_block_quantized rand:u4:70x300x3 rand:i32:9:0..299 rand:f32:5x300x3 rand:u4:5x300x3 "
       "block_size=16 quantize_axis=0 gather_axis=1"},
      {"gather_block_quantized rand:u8:900x20 rand:i32:9:-40..39 rand:f32:900x3 rand:u8:900x2 bits=4 "
       "block_size=16 gather_axis=1"},
      {"resize rand:f32:1x1x90x100 scales=1,1,1.7,2.3 mode=cubic", intact, 1, true},
      {"resize rand:u8:30x40x50 sizes=70,19,33 mode=linear antialias=1"},
      {"resize rand:i16:300x200 sizes=90,333"},
      {"crop_and_resize rand:u8:3x90x80x3 rand:f32:9x4:-0.2..1.2 rand:i32:9:0..2 crop_size=31,29", intact, 1,
       true},
      {"top_k rand:f32:90x301 k=7", intact, 2},
      {"scatter_elements rand:f32:300x70 rand:i32:300x41:-70..69 rand:f32:300x41 axis=1 reduction=max"},
      {"trilu rand:i16:3x90x101 k=-7"},
      {"random_normal shape=30001"},
      {"affine_grid rand:f32:2x2x3 size=2,1,90,101"},
      {"roi_align rand:f32:2x40x19x23 rand:f32:30x4:-3..25 rand:i32:30:0..1 output_height=3 output_width=5"},
      {"max_roi_pool rand:f16:13x40x12x11 rand:f16:30x5:0..12 pooled_shape=4"},
      {"cum_prod rand:i32:90x301 axis=1"},
  };
}

std::vector<ShardCase> cases_with_products() {
  using enum Sums;
  return {
      {"attention rand:f32:3x4x90x8 rand:f32:3x2x40x8 rand:f32:3x2x40x8 rand:bool:90x40 is_causal=1"},
      {"group_query_attention rand:f32:6x2x128 rand:f32:6x2x64 rand:f32:6x2x64 rand:f32:6x8x30x8 "
       "rand:f32:6x8x30x8 rand:i32:6:1..31 rand:f32:9000x4 rand:f32:9000x4 num_heads=16 kv_num_heads=8 "
       "total_sequence_length=32 do_rotary=1",
       intact, 3},
      {"group_query_attention rand:f16:3x2x512 none none rand:f16:3x16x40x8 rand:f16:3x16x40x8 "
       "rand:i32:3:1..31 rand:f16:9x4 rand:f16:9x4 rand:i64:3x2:0..8 num_heads=32 kv_num_heads=16 "
       "total_sequence_length=32 do_rotary=1 share_buffer=1",
       intact, 3},
      {"group_query_attention rand:f32:9x5x192 none none none none rand:i32:9:4..4 rand:f32:9x4 rand:f32:9x4 "
       "rand:i64:9x5:0..4 num_heads=8 kv_num_heads=8 total_sequence_length=5 do_rotary=1",
       intact, 3},
      {"stft rand:f32:3x4000x1 rand:f32:32 frame_step=24"},
      {"det rand:f32:3000x3x3"},
      {"mat_mul rand:f32:3x1x90x20 rand:f32:2x20x70"},
      {"mat_mul rand:f32:3x129x21 rand:f32:3x21x129"},
      {"gemm rand:f16:20x150 rand:f16:130x20 rand:f16:130 transA=1 transB=1 alpha=2 beta=3"},
      {"gemm rand:f16:9x5001 rand:f16:5001x10 rand:f16:9x1 alpha=0.5 beta=3", split},
      {"gemm_float8 rand:f8e4m3fn:150x20 rand:f16:130x20 rand:f16:130 rand:f32:1:1..2 rand:f32:1:2..3 "
       "transB=1 beta=2 dtype=f16"},
      {"gemm_float8 rand:f8e5m2:20x150 rand:f8e4m3fn:20x130 none none none rand:f32:1:1..2 transA=1 "
       "activation=RELU"},
      {"gemm_float8 rand:f8e4m3fn:9x9001 rand:f8e5m2:9001x10 rand:bf16:9x1 rand:f32:1:1..2 rand:f32:1:2..3 "
       "alpha=0.5 beta=3 dtype=bf16",
       split},
      {"mat_mul rand:f32:30001 rand:f32:30001", split, 1, true},
      {"conv rand:f32:1x4x70x71 rand:f32:6x2x3x3 rand:f32:6 group=2 pads=40,1,30,1 strides=1,2"},
      {"conv rand:f32:1x70x71x4 rand:f32:4x1x3x3 rand:f32:4 group=4 pads=1 layout=nhwc"},
      {"conv rand:f16:1x3001x9 rand:f16:2x3001x3 rand:f16:2", split},
      {"conv_transpose rand:f32:1x30x31x4 rand:f32:4x3x3x2 rand:f32:6 group=2 strides=3 pads=1 layout=nhwc"},
      {"conv_transpose rand:f32:1x3001x5 rand:f32:3001x2x3 rand:f32:2 strides=2", split},
  };
}

std::vector<Tensor> outputs_on(const Target& target, const Operation& operation,
                               std::span<const Tensor> inputs, bool guarded) {
  Session session(target);
  Executable executable = session.prepare(operation, values_of(inputs), {.guard_outputs = guarded});
  executable.run();
  std::vector<Tensor> outputs;
  for (const Value& output : executable.outputs()) outputs.push_back(output.reader().read_all());
  return outputs;
}

std::int64_t largest_tensor(const Operation& operation) {
  std::int64_t largest = 0;
  for (const auto& tensors : {operation.inputs, operation.outputs}) {
    for (const TensorInfo& tensor : tensors) largest = std::max(largest, tensor.bytes());
  }
  return largest;
}

/// Odd variants limit a buffer, take the path of a GPU's transfers and guard the outputs; even ones limit
/// memory.
Target limited(Target target, const Operation& operation, int variant) {
  const std::int64_t limit = std::max<std::int64_t>(largest_tensor(operation) / (4 + variant), 64);
  if (variant % 2 == 0) {
    target.info.max_memory = 3 * limit;
  } else {
    target.info.features.max_buffer_bytes = limit;
    target.info.max_memory = 16 * limit;
    target.info.shares_host_memory = false;
  }
  return target;
}

void check_shards(const Target& target, const Operation& operation, std::span<const Tensor> inputs, Sums sums,
                  int variant) {
  INFO("variant ", variant);
  const Target small = limited(target, operation, variant);
  const Schedule schedule(small.info, operation);
  const bool split = schedule.sharding().temporaries.size() > schedule.lowering().temporaries.size();
  if (sums != Sums::either) {
    CHECK(schedule.tiles() > 1);
    CHECK(split == (sums == Sums::split));
  }
  const std::vector<Tensor> sharded = outputs_on(small, operation, inputs, variant % 2 == 1);
  const bool same_bits = !split || operation.sum_length == 0;
  const std::vector<Tensor> unsharded = same_bits ? outputs_on(target, operation, inputs, false) : sharded;
  for (int i = 0; i < std::ssize(sharded); ++i) {
    INFO("output ", i);
    const Comparison comparison = Check(operation, values_of(inputs)).against_reference(i, sharded[i]);
    CHECK_MESSAGE(comparison.match(), comparison_text(comparison));
    if (!same_bits) continue;
    CHECK_MESSAGE(std::ranges::equal(sharded[i].bytes(), unsharded[i].bytes()),
                  comparison_text(compare(sharded[i], unsharded[i], {})));
  }
}

/// The one refusal that limits may cause. It is believed only of a job that is small already, or of one whose
/// single window or line of taps may be a large part of it.
[[maybe_unused]] bool is_indivisible(const Target& small, const Operation& operation) try {
  planned_kernels(small.info, operation);
  return false;
} catch (const Error& error) {
  INFO(std::string(error.what()));
  CHECK(std::string_view(error.what()).find("even in its smallest shards") != std::string_view::npos);
  CHECK((largest_tensor(operation) < 16384 || operation.sum_length > 1 ||
         operation.params->contains("kernel_shape")));
  return true;
}

[[maybe_unused]] void check_cases(const std::string& api) {
  Devices devices({.use_cache = false});
  const Target target = devices.find(api);
  std::vector<ShardCase> cases = cases_without_products();
  std::ranges::move(cases_with_products(), std::back_inserter(cases));
  for (const ShardCase& one : cases) {
    if (api == "cl" && !one.on_cl) continue;
    INFO(one.call);
    const OpenRequest request = open_request(request_from_words(one.call, one.outputs));
    const std::vector<Tensor> inputs = load_inputs(request);
    for (const int variant : {0, 1})
      CHECK_NOTHROW(check_shards(target, request.operation, inputs, one.sums, variant));
  }
}

#ifdef TENSOROP_OPENCL
TEST_CASE("shards give the unsharded result on cl" * doctest::test_suite("properties")) {
  check_cases("cl");
}
#endif

#ifdef TENSOROP_VULKAN
TEST_CASE("shards give the unsharded result on vk" * doctest::test_suite("properties")) {
  check_cases("vk");
}
#endif

#ifdef TENSOROP_GLES
TEST_CASE("shards give the unsharded result on gles" * doctest::test_suite("properties")) {
  check_cases("gles");
}

TEST_CASE("drawn calls give the unsharded result in shards on gles" * doctest::test_suite("properties")) {
  const std::uint64_t draws = property_draws(40);
  const std::vector<Theme> themes = all_themes();
  Devices devices;
  const Target target = devices.find("gles");
  std::uint64_t checked = 0;
  for (std::uint64_t draw = 0; draw < draws; ++draw) {
    Generator generator(property_seed() * 1'000'003 + draw);
    const Request request = themes[draw % themes.size()].draw(generator)(generator);
    INFO(fmt::format("draw {}: {} {} -p '{}'", draw, request.op, fmt::join(request.inputs, " "),
                     fmt::join(request.params, "' -p '")));
    OpenRequest opened;
    try {
      opened = open_request(request);
    } catch (const Error& error) {
      REQUIRE_MESSAGE(error.code() == ExitCode::bad_input, std::string(error.what()));
      continue;
    }
    const Operation& operation = opened.operation;
    const auto variant = static_cast<int>(generator.between(0, 9));
    // Other tests see to it that only 64-bit arithmetic is refused without limits.
    if (operation.bytes > 2'000'000 || operation.flops > 20'000'000 ||
        !is_supported([&] { planned_kernels(target.info, operation); }))
      continue;
    const Target small = limited(target, operation, variant);
    // Many of these read a whole input or line in each shard.
    const bool may_not_fit = std::ranges::count(selection_themes(), request.op, &Theme::name) > 0;
    if (may_not_fit ? !is_supported([&] { planned_kernels(small.info, operation); })
                    : is_indivisible(small, operation))
      continue;
    CHECK_NOTHROW(check_shards(target, operation, load_inputs(opened), Sums::either, variant));
    ++checked;
  }
  CHECK(checked >= draws / 2);
}
#endif

}  // namespace
}  // namespace tensorop
