#include "harness/selftest/cases.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <vector>

#include "harness/execute/chain.hpp"
#include "harness/selftest/search.hpp"
#include "ops/group/group.hpp"
#include "ops/registry.hpp"

namespace tensorop {
namespace {

// Most extents leave the last vector, tile or group partly filled. A simulator runs these too, so they are
// small; and each costs a program, so they are few.
std::vector<SelfTestCase> pool_and_copy_cases() {
  return {
      {"window_patch", "max_pool rand:f32:1x3x18x24 kernel_shape=3 strides=2 pads=1"},
      {"window_patch", "average_pool rand:f16:1x9x7x8 kernel_shape=2 layout=nhwc"},
      {"window_patch", "max_pool rand:i32:1x2x12x16 kernel_shape=2 strides=2", 2},
      {"window_patch", "l2_pool rand:f32:1x2x13x15 kernel_shape=3", 1, "fixed=1"},
      {"window_tile", "average_pool rand:u8:1x2x21x23 kernel_shape=7 pads=3"},
      {"window_tile", "max_pool rand:bf16:1x2x19x17 kernel_shape=5 pads=2"},
      {"window_general", "max_pool rand:i8:1x2x4x5x7 kernel_shape=2 dilations=2 storage_order=1", 2},
      {"window_general", "lp_pool rand:f64:1x2x9x11 kernel_shape=3 p=3"},
      {"window_general", "lp_pool rand:f32:1x1x35x34 kernel_shape=33 p=3"},
      {"window_general", "l2_pool rand:f32:1x2x9x11 kernel_shape=3"},
      {"window_tile", "l2_pool rand:f32:1x2x19x17 kernel_shape=5"},
      {"window_patch", "average_pool rand:f32:1x2x13x15 kernel_shape=3 pads=1"},
      {"window_tile", "average_pool rand:bf16:1x2x19x17 kernel_shape=5"},
      {"window_general", "average_pool rand:f32:1x2x9x11 kernel_shape=3"},
      {"reduce_rows", "global_average_pool rand:f32:2x19x7x7"},
      {"reduce_rows", "global_max_pool rand:i16:2x5x9x11", 2},

      {"copy_rows", "strided_slice rand:u8:9x301 index=1:,3:-2"},
      {"copy_rows", "strided_slice rand:f16:9x203 index=::-1,::-2"},
      {"copy_rows", "pad rand:f32:7x131 pads=1,3,2,5 mode=reflect"},
      {"copy_general", "strided_slice rand:i16:41x5x19 index=::2,::-1,::9"},
      {"copy_general", "pad rand:i64:9x5 pads=1,2,3,4 constant_value=7"},
      {"copy_lines", "pad rand:i8:7x131 pads=1,3,2,5 mode=edge"},
      {"copy_paste", "copy rand:u8:7x45 rand:u8:11x67 offset=2,5"},
      {"copy_paste", "concat rand:f64:9x3 rand:f64:9x14 axis=1"},
      {"copy_join", "concat rand:u8:37x3 rand:u8:37x1 rand:u8:37x5 axis=1"},
      {"copy_join", "concat rand:f32:9x8 rand:f32:9x20 axis=1"},
      {"copy_join",
       "concat rand:i16:9x2 rand:i16:9x4 rand:i16:9x2 rand:i16:9x6 rand:i16:9x2 rand:i16:9x8 axis=1"},
      {"paste_lines", "copy rand:u16:7x45 rand:u16:11x67 offset=2,5"},
      {"transpose_tiles", "transpose rand:bool:2x37x45 perm=0,2,1"},
      {"transpose_tiles", "transpose rand:i32:67x51"},
      {"transpose_blocks", "transpose rand:bf16:2x24x40 perm=0,2,1"},
      {"transpose_blocks", "transpose rand:u8:12x20x3 perm=2,0,1"},
      {"transpose_slabs", "transpose rand:f16:2x136x7x7 perm=0,2,3,1"},
      {"transpose_slabs", "transpose rand:f32:2x5x7x68 perm=0,3,1,2"},
      {"transpose_slabs", "transpose rand:u8:131x7x9 perm=0,2,1"},
      {"transpose_lines", "transpose rand:i16:2x67x45 perm=0,2,1"},
      {"gather", "gather rand:u32:23x12 rand:i64:37:-23..22"},
      {"gather", "gather_elements rand:i8:9x13 rand:i32:9x31:0..12 axis=1"},
      {"find_invalid", "gather rand:u8:99 rand:i64:1031:-99..99"},
  };
}

// Each kernel that applies a formula to its results. A chain here is one group.
std::vector<SelfTestCase> fused_cases() {
  return {
      {"map", "add rand:f16:7x131 rand:f16:131 --then sigmoid --then mul rand:f16:7x1 --then cast to=f32"},
      {"gemv", "gemm rand:f32:2x40 rand:f32:40x21 --then add rand:f32:2x21 --then relu"},
      {"gemm_tiled", "conv rand:f16:2x3x9x8 rand:f16:5x3x3x3 --then mul rand:f16:5x1x1 --then hard_swish"},
      {"map_lines", "add rand:f16:7x131 rand:f16:131 --then sigmoid --then mul rand:f16:7x1"},
      {"normalize_cpu", "layer_normalization rand:f32:9x72 rand:f32:72 --then add rand:f32:9x72"},
      {"gemm_cpu", "gemm rand:f32:19x24 rand:f32:24x21 --then add rand:f32:19x21 --then cast to=bf16"},
      {"gemm_matrices", "gemm rand:f16:135x72 rand:f16:72x136 --then add rand:f16:135x136 --then relu"},
      {"gemm_matrices", "gemm rand:f16:1100x35 rand:f16:21x1100 rand:f16:21 transA=1 transB=1"},
      {"gemm_matrices", "conv rand:f16:2x5x9x8 rand:f16:24x5x3x3 rand:f16:24 pads=1"},
      {"gemm_mma", "gemm rand:bf16:35x48 rand:bf16:48x24 --then add rand:bf16:35x24 --then relu"},
      {"gemm_wgmma", "gemm rand:f16:150x72 rand:f16:72x136 rand:f16:136 --then gelu", 1, "", false, true},
      {"gemm_wgmma", "gemm rand:bf16:150x72 rand:bf16:72x136 rand:bf16:136 --then relu"},
      {"gemm_wgmma", "gemm rand:f16:2100x24 rand:f16:24x1032 --then gelu"},
      {"gemm_wgmma", "gemm rand:f16:150x72 rand:f16:72x136 --then clip min=-1 max=2"},
      {"gemm_wgmma", "gemm rand:f16:150x72 rand:f16:72x136 --then add rand:f16:150x136 --then relu"},
      {"gemm_wgmma", "conv rand:f32:2x8x9x8 rand:f32:24x8x3x3 --then add rand:f32:2x24x7x6"},
      {"gemm_integer",
       "mat_mul_integer rand:u8:9x20 rand:i8:20x21 --then cast to=f32 --then mul rand:f32:21"},
      {"window_patch", "conv rand:f16:1x9x7x8 rand:f16:8x1x3x3 group=8 layout=nhwc --then relu"},
      {"normalize_rows", "layer_normalization rand:f16:9x72 rand:f16:72 --then add rand:f16:9x72"},
      {"reduce_rows", "reduce_mean rand:f32:9x131 axes=1 --then sigmoid"},
      {"attention_mma",
       "attention rand:f16:1x2x40x16 rand:f16:1x1x300x16 rand:f16:1x1x300x16 rand:f16:40x300", 1,
       "key_warps=4"},
      {"attention_wgmma",
       "attention rand:f16:2x4x70x16 rand:f16:2x2x150x16 rand:f16:2x2x150x16 rand:f16:70x150"},
      {"attention_tiled",
       "attention rand:f32:1x2x9x8 rand:f32:1x2x21x8 rand:f32:1x2x21x8 rand:bool:9x21 guard=none"},
  };
}

std::vector<SelfTestCase> arithmetic_cases() {
  return {
      {"map_lines", "sin rand:f32:4133:-300..300"},
      {"map_lines", "pow rand:f32:37x3:0..9 rand:f32:3:-3..3"},
      {"map", "sin rand:f32:1031:-100..100"},
      {"map", "log rand:bf16:1031:0..50"},
      {"map", "erf rand:f16:1031:-3..3"},
      {"map", "exp rand:f64:1031:-20..20"},
      {"map", "abs rand:i16:1031"},
      {"map", "gelu rand:f16:1031:-6..6"},
      {"map", "sigmoid rand:f32:1031:-20..20"},
      {"map", "softsign rand:f32:1031:-5..5"},
      {"map", "div rand:f32:1031:-2e-38..2e-38 rand:f32:1031:-2e-38..2e-38"},
      {"map", "clip rand:i8:1031 min=-50 max=90"},
      {"map", "absdiff rand:u8:23x45 rand:u8:45"},
      {"map", "div rand:i32:23x8 rand:i32:23x1:-9..9"},
      {"map", "mul rand:u64:7x1x3 rand:u64:19x1"},
      {"map", "mod rand:i64:23x8 rand:i64:8:-9000000000..9000000000"},
      {"map", "cast rand:i64:1031 to=f32"},
      {"map", "sum rand:f16:9x16 rand:f16:16 rand:f16:1 rand:f16:9x16"},
      {"map", "where rand:bool:9x31 rand:f32:9x31 rand:f32:1"},
      {"map", "pow rand:f32:1031:0..9 rand:f32:1031:-4..4"},
      {"map", "pow rand:i64:131:0..9 rand:f32:131:-1..4"},
      {"map", "cast rand:f32:1031:-70000..70000 to=f16"},
      {"map", "cast rand:i32:1031 to=bf16"},
      {"map", "quantize_linear rand:f16:23x6 rand:f16:6:0.01..0.02 rand:i8:6:-9..9"},

      {"sample", "crop_and_resize rand:f32:2x16x13x4 rand:f32:5x4:-0.2..1.2 rand:i32:5:0..1 crop_size=7,5"},
      {"sample", "crop_and_resize rand:u8:2x16x13x3 rand:f32:5x4:0..1 rand:i64:5:0..1 crop_size=7,5"},
      {"resize", "resize rand:f16:1x3x9x11 sizes=1,3,14,24 mode=linear"},
      {"resize", "resize rand:f32:1x2x19x23 sizes=1,2,7,9 mode=cubic antialias=1"},
      {"resize", "resize rand:u8:1x9x11x3 scales=1,2,3,1"},
      {"resize", "resize rand:f64:5x7 sizes=9,4 mode=linear"},

      {"reduce_rows", "reduce_sum rand:f16:2x20011 axes=1"},
      {"reduce_rows", "arg_max rand:i8:19x208 axis=1"},
      {"reduce_rows", "reduce_l2 rand:f64:5x301 axes=1"},
      {"reduce_rows", "reduce_l2 rand:u16:5x301:0..999 axes=1"},
      {"reduce_columns", "reduce_log_sum_exp rand:f32:2x301x12 axes=1"},
      {"reduce_columns", "reduce_max rand:u8:2x67x7 axes=1"},
      {"reduce_columns", "reduce_mean rand:i32:2x67x7 axes=1"},
      {"reduce_columns", "reduce_mean rand:i16:2x67x7 axes=1"},
      {"reduce_columns", "reduce_mean rand:u64:2x67x7 axes=1"},
      {"reduce_rows", "arg_min rand:i64:19x208 axis=1"},
      {"reduce_rows", "reduce_log_sum rand:f32:5x301:0..9 axes=1"},
      {"gemv", "mat_mul rand:f32:1x131076 rand:f32:131076x1"},
      {"reduce_lines", "reduce_mean rand:i64:5x301:-999..999 axes=1"},
      {"scan_rows", "cum_sum rand:f32:2x1204 axis=1"},
      {"scan_rows", "cum_sum rand:bf16:1x1301 axis=1 reverse=1 exclusive=1", 1, "rounds=1"},
      {"scan_columns", "cum_sum rand:f16:2x75x18 axis=1 reverse=1"},
      {"scan", "cum_sum rand:i32:3x1001 axis=1"},
      {"scan", "cum_prod rand:bf16:150x8:0.8..1.2 axis=0 reverse=1 exclusive=1"},

      {"normalize_rows", "softmax rand:f32:11x200:-9..9"},
      {"normalize_rows", "lp_normalization rand:f32:11x52"},
      {"normalize_rows", "rms_normalization rand:f32:11x52 rand:f32:52"},
      {"normalize_rows", "layer_normalization rand:f16:11x77 rand:f16:77 rand:f16:77", 3},
      {"normalize_lines", "log_softmax rand:f32:2x21x12 axis=1"},
      {"normalize_lines", "lp_normalization rand:f16:2x70x24 axis=1", 1, "row_threads=8"},
      {"normalize_window", "lrn rand:f32:2x11x5x3 size=5"},
      {"normalize_lines", "rms_normalization rand:bf16:3x4104 rand:bf16:4104"},
      {"normalize_apply", "group_normalization rand:f32:2x6x5x7 rand:f32:6 rand:f32:6 num_groups=3"},
      {"normalize_apply",
       "batch_normalization rand:f32:2x5x7 rand:f32:5 rand:f32:5 rand:f16:5 rand:f16:5:0.5..2"},
      {"normalize_apply",
       "batch_normalization rand:f16:3x9 rand:f16:9 rand:f16:9 rand:f32:9 rand:f32:9:0.5..2", 1, "packed=1"},
      {"normalize_apply", "softmax rand:f64:5x33"},
      {"normalize_cpu", "softmax rand:f32:3x1031:-9..9"},
      {"normalize_cpu", "rms_normalization rand:bf16:3x531 rand:bf16:531"},
      {"normalize_cpu",
       "batch_normalization rand:f32:2x5x19 rand:f32:5 rand:f32:5 rand:f32:5 rand:f32:5:0.5..2"},
      {"softmax_strips", "log_softmax rand:f32:2x5x271 axis=1"},
  };
}

std::vector<SelfTestCase> product_cases() {
  return {
      {"gemm_tiled", "mat_mul rand:f32:2x37x43 rand:f32:43x29"},
      {"gemm_tiled", "gemm rand:bf16:40x48 rand:bf16:24x48 rand:bf16:24 transB=1 alpha=0.5"},
      {"gemm_tiled", "conv rand:f16:1x8x9x11 rand:f16:19x8x3x3 rand:f16:19 pads=1"},
      {"gemm_tiled", "conv_transpose rand:f32:1x8x5x6 rand:f32:8x12x3x3 strides=2"},
      {"gemm_tiled", "mat_mul rand:f64:19x23 rand:f64:23x21"},
      {"gemm_tiled", "mat_mul rand:f32:9x4104 rand:f32:4104x8", 1, "split_k=1"},
      {"gemm_tiled", "mat_mul rand:f32:2x24000 rand:f32:24000x4", 1, "split_k=1"},
      {"gemv_cpu", "mat_mul rand:f32:1x4133 rand:f32:4133x37"},
      {"gemv_cpu", "gemm rand:f16:2x75 rand:f16:70x75 rand:f16:70 transB=1"},
      {"attention_cpu",
       "attention rand:f32:1x2x19x20 rand:f32:1x1x70x20 rand:f32:1x1x70x13 is_causal=1 softcap=2"},
      {"attention_cpu", "attention rand:f16:1x2x1x16 rand:f16:1x1x600x16 rand:f16:1x1x600x16 rand:f16:1x600",
       1, "splits=2"},
      {"gemm_cpu", "mat_mul rand:f32:2x13x261 rand:f32:261x37"},
      {"gemm_cpu", "mat_mul rand:f32:9x33001 rand:f32:33001x8"},
      {"gemm_cpu", "gemm rand:f64:19x11 rand:f64:21x19 rand:f64:21 transA=1 transB=1 alpha=0.5"},
      {"gemm_cpu", "conv rand:f16:2x3x5x19 rand:f16:11x3x3x3 rand:f16:11 pads=1"},
      {"gemm_cpu", "conv_transpose rand:bf16:1x3x4x6 rand:bf16:6x5x3x3 strides=2 group=2 layout=nhwc"},
      {"gemv", "mat_mul rand:f32:1x301 rand:f32:301x36"},
      {"gemv", "mat_mul rand:f16:37x520 rand:f16:520"},
      {"window_patch", "conv rand:f32:1x4x10x16 rand:f32:4x1x3x3 rand:f32:4 group=4 pads=1"},
      {"window_patch", "conv rand:f16:1x56x56x224 rand:f16:224x1x5x5 group=224 pads=2 layout=nhwc"},
      {"gemm_tiled", "conv_transpose rand:f32:2x12x9x7 rand:f32:12x10x4x3 rand:f32:10 strides=2 pads=1", 1,
       "phases=1"},
      {"attention_matrices",
       "attention rand:f16:1x2x70x72 rand:f16:1x1x150x72 rand:f16:1x1x150x88 is_causal=1"},
      {"gemm_f64_mma", "mat_mul rand:f64:70x52 rand:f64:52x90"},
      {"gemm_mma", "mat_mul rand:f16:150x136 rand:f16:136x200"},
      {"gemm_mma", "conv rand:bf16:1x16x12x12 rand:bf16:40x16x3x3 pads=1"},
      {"gemm_wgmma", "gemm rand:f16:1500x264 rand:f16:264x1032 rand:f16:1032", 1, "tma=1"},
      {"gemm_wgmma", "gemm rand:bf16:70x9001 rand:bf16:50x9001 transB=1"},
      {"gemm_wgmma", "mat_mul rand:f32:1024x256 rand:f32:256x2048", 1, "producers=2"},
      {"gemm_wgmma", "conv rand:f16:3x3x41x37 rand:f16:70x3x7x7 rand:f16:70 strides=2 pads=3"},
      {"gemm_wgmma", "conv rand:f32:2x24x14x14 rand:f32:72x24x3x3 pads=1", 1, "pack_b=2"},
      {"gemm_wgmma", "conv_transpose rand:bf16:2x9x8x40 rand:bf16:40x24x3x3 strides=2 pads=1 layout=nhwc"},
  };
}

std::vector<SelfTestCase> selection_cases() {
  return {
      {"sort_tiles", "top_k rand:f16:1x1031:0..1 k=1031", 2, "items=4"},
      {"select_peaks", "top_k rand:f32:2x1100 k=5 largest=0", 2},
      {"sort_tiles", "top_k rand:i64:2x37x3 k=9 axis=1", 2},
      {"radix_sort", "top_k rand:i32:2x1301:-300..300 k=1299", 2},
      {"compact", "non_zero rand:f16:3x1501:0..1e-7"},
      {"keep_boxes",
       "non_max_suppression rand:f32:1x270x4:0..9 rand:f32:1x1x270 max_output_boxes_per_class=99 "
       "iou_threshold=0.3 score_threshold=-0.9 center_point_box=1"},
      {"", "unique rand:u8:41x3:0..2 axis=0", 4},
      {"scatter_lines",
       "scatter_elements rand:f16:9x24 rand:i64:9x31:-24..23 rand:f16:9x31 axis=1 reduction=max"},
      {"scatter_fold", "scatter_elements rand:i8:9x7 rand:i32:13x5:-9..8 rand:i8:13x5 reduction=mul"},
      {"scatter_fold", "scatter_nd rand:f16:2x8 rand:i64:2100x1:0..0 rand:f16:2100x8 reduction=add"},
      {"scatter_fold", "scatter_nd rand:f32:5x6x12 rand:i64:41x2:-5..4 rand:f32:41x12 reduction=add"},
      {"affine_grid", "affine_grid rand:f64:2x3x4 size=2,1,3,4,5 align_corners=1"},
      {"grid_sample", "grid_sample rand:f32:2x3x9x11 rand:f32:2x5x7x2:-1.2..1.2"},
      {"grid_sample",
       "grid_sample rand:f16:1x2x4x5x3 rand:f16:1x3x2x5x3:-3..3 mode=cubic padding_mode=reflection"},
      {"pool_regions",
       "roi_align rand:f32:2x20x9x11 rand:f32:5x4:-3..14 rand:i64:5:0..1 output_height=2 output_width=3", 1,
       "channels_last=1"},
      {"",
       "deform_conv rand:f16:1x4x6x7 rand:f16:6x2x2x2 rand:f16:1x8x5x6:-2..2 rand:f16:6 rand:f16:1x4x5x6 "
       "group=2"},
  };
}

std::vector<SelfTestCase> sequence_and_quantized_cases() {
  const std::string scales = "rand:f32:1:0.01..0.02";
  const std::string result = "rand:f32:1:0.1..0.2 rand:u8:1";
  return {
      {"attention_tiled", "attention rand:f32:1x2x19x12 rand:f32:1x1x70x12 rand:f32:1x1x70x12 is_causal=1"},
      {"attention_tiled",
       "attention rand:f16:2x1x2x5 rand:f16:2x1x530x5 rand:f16:2x1x530x3 rand:f16:530 none none "
       "rand:i64:2:300..530 "
       "softcap=2 qk_matmul_output_mode=2 mask_first=1",
       4},
      {"attention_mma", "attention rand:f16:1x4x150x64 rand:f16:1x2x200x64 rand:f16:1x2x200x64 is_causal=1"},
      {"attention_mma",
       "attention rand:bf16:2x4x1x40 rand:bf16:2x1x1100x40 rand:bf16:2x1x1100x136 rand:bool:2x1x1x1100"},
      {"attention_wgmma",
       "attention rand:f16:9x16x150x64 rand:f16:9x8x300x64 rand:f16:9x8x300x64 is_causal=1"},
      {"attention_wgmma",
       "attention rand:bf16:2x4x1x40 rand:bf16:2x1x1100x40 rand:bf16:2x1x1100x136 rand:bool:2x1x1x1100"},
      {"attention_wgmma",
       "attention rand:f32:2x200x96 rand:f32:2x190x48 rand:f32:2x190x48 q_num_heads=4 kv_num_heads=2"},
      {"rotary", "rotary_embedding rand:bf16:2x3x5x16 rand:bf16:9x8 rand:bf16:9x8 rand:i64:2x5:0..8"},
      {"gemm_integer", "mat_mul_integer rand:u8:2x19x70 rand:i8:70x21 rand:u8:19 rand:i8:21"},
      {"gemm_integer", fmt::format("qgemm rand:i8:3x1100 {0} rand:i8:1 rand:i8:8x1100 {0} rand:i8:8 "
                                   "rand:i32:8:-999..999 {1} transB=1",
                                   scales, result)},
      {"gemm_integer", "conv_integer rand:u8:1x3x7x6 rand:u8:9x3x3x3 rand:u8:1 pads=1"},
      {"conv_integer_direct",
       fmt::format(
           "qlinear_conv rand:u8:1x3x7x6 {0} rand:u8:1 rand:i8:3x1x3x3 {0} rand:i8:3 {1} group=3 pads=1",
           scales, result)},
      {"gemm_integer_mma", "mat_mul_integer rand:i8:150x200 rand:i8:200x270"},
      {"gemm_integer_mma",
       fmt::format("qgemm rand:u8:70x300 {0} rand:u8:1 rand:i8:140x300 {0} rand:i8:140 none {1} transB=1",
                   scales, result)},
      {"recurrent_step",
       "lstm rand:f32:3x2x5 rand:f32:2x12x5 rand:f32:2x12x3 rand:f32:2x24 rand:i32:2:1..3 none none "
       "rand:f32:2x9 "
       "direction=bidirectional",
       3},
      {"linear_attention",
       "linear_attention rand:f16:2x5x28 rand:f16:2x5x14:-0.4..0.4 rand:f16:2x5x6 rand:f32:2x2x7x3 "
       "rand:f16:2x5x14:-1..0 "
       "rand:f16:2x5x1:0..1 q_num_heads=4 kv_num_heads=2",
       2},
      {"integer_products", "mat_mul rand:i64:2x5x1100 rand:i64:1100x7"},
      {"fft_pass", "dft rand:f32:3x24x2 inverse=1"},
      {"fft_pass", "stft rand:f16:1x40x1 rand:f16:17 frame_step=9"},
      {"fft_pass", "dft rand:f32:3x40x1 onesided=1"},
      {"fft_pass", "dft rand:f32:1x2310x2"},
      {"recurrent_rows", "lstm rand:f32:3x5x4 rand:f32:1x44x4 rand:f32:1x44x11"},
      {"eliminate_local", "det rand:f32:19x5x5"},
      {"eliminate", "det rand:f32:2x17x17"},
      {"", "softmax_cross_entropy_loss rand:f32:6x5 rand:i64:6:-1..4 rand:f32:5:0..1 ignore_index=-1"},
  };
}

std::string block_product(std::string_view type, int rows, int bits, int block, std::string_view more = "") {
  const int depth = 5 * block - 8;
  return fmt::format(
      "mat_mul_nbits rand:{0}:{1}x{2} rand:u8:40x5x{3} rand:{0}:40x5 {4}{5}K={2} N=40 bits={6} "
      "block_size={7}",
      type, rows, depth, block * bits / 8, more, more.empty() ? "" : " ", bits, block);
}

std::vector<SelfTestCase> narrow_cases() {
  const std::string step = "rand:f16:2x2x9x16 rand:f16:2x2x9x16 rand:i32:2:2..8";
  return {
      {"map", "cast rand:f32:1031:-500..500 to=f8e4m3fn"},
      {"map", "cast rand:f8e4m3fnuz:1031 to=f8e5m2 saturate=0"},
      {"map", "cast rand:f8e5m2fnuz:1031 to=f8e8m0"},
      {"map", "cast rand:f8e8m0:1031:0.1..9 to=f4e2m1"},
      {"map", "cast rand:f4e2m1:1031 to=u4 wrap=1"},
      {"map", "cast rand:i2:1031 to=u2"},
      {"map", "dequantize_linear rand:u2:7x40 rand:f16:7x3 rand:u2:7x3 block_size=16"},
      {"map", "dequantize_linear rand:u4:23x6 rand:f32:6"},
      {"decode_blocks",
       "gather_block_quantized rand:i4:9x40 rand:i32:5:-9..8 rand:f16:9x3 rand:i4:9x3 block_size=16"},
      {"decode_blocks", block_product("f32", 3, 4, 16, "rand:u8:40x3 rand:i32:72:0..4")},
      {"block_gemv", block_product("f16", 1, 4, 32, "rand:u8:40x3")},
      {"block_gemv", block_product("f32", 5, 8, 16, "rand:f32:40x5:0..255")},
      {"block_gemv", block_product("bf16", 2, 2, 64)},
      {"gemm_tiled", block_product("f32", 35, 4, 32, "rand:u8:40x3")},
      {"block_mma", block_product("f16", 1, 4, 32), 1, "batch=2"},
      {"block_mma", block_product("f16", 3, 4, 32) + " --then relu", 1, "", false, true},
      {"block_mma", block_product("bf16", 19, 8, 16, "rand:u8:40x5 none rand:bf16:40")},
      {"block_mma", block_product("f16", 9, 2, 64, "rand:f16:40x5:0..3")},
      {"gemm_wgmma", block_product("f16", 150, 4, 32, "rand:u8:40x3")},
      {"gemm_wgmma", block_product("bf16", 70, 8, 16)},
      {"gemm_wgmma", block_product("f16", 70, 2, 128)},
      {"gemm_wgmma", "gemm_float8 rand:f8e4m3fn:150x400 rand:f8e4m3fn:136x400 transB=1 dtype=bf16"},
      {"gemm_wgmma",
       "gemm_float8 rand:f8e5m2:19x70 rand:f8e4m3fn:70x40 rand:f16:40 rand:f32:1 rand:f32:1 beta=1 "
       "dtype=f16"},
      {"gemm_wgmma", "mat_mul_integer rand:u8:150x400 rand:i8:400x136"},
      {"update_cache",
       "group_query_attention rand:f16:2x1x128 none none " + step +
           " rand:f16:12x4 rand:f16:12x4 rand:i64:2x1:0..11 num_heads=4 kv_num_heads=2 "
           "total_sequence_length=10 do_rotary=1",
       3},
      {"update_cache",
       "group_query_attention rand:f16:2x3x32 rand:f16:2x3x32 rand:f16:2x3x32 " + step +
           " none none none none rand:f16:2 num_heads=2 kv_num_heads=2 total_sequence_length=9 "
           "share_buffer=1",
       3},
  };
}

// A kernel finds its place by a global id, or by its group's.
std::vector<SelfTestCase> sliced_cases() {
  return {
      {.kernel = "map", .call = "neg rand:f32:9001", .in_slices = true},
      {.kernel = "copy_general", .call = "transpose rand:i32:67x51", .in_slices = true},
      {.kernel = "gemm_tiled", .call = "mat_mul rand:f32:3x9x20 rand:f32:3x20x12", .in_slices = true},
  };
}

// Adds the example of each operator that no case has in a type which every device computes with. Types take
// turns, so that the report's table fills.
std::vector<SelfTestCase> with_other_operators(std::vector<SelfTestCase> cases) {
  std::set<std::string> covered;
  std::map<std::pair<std::string, DType>, int> uses;
  for (const SelfTestCase& test : cases) {
    const Operation operation = test.open(0).operation;
    const DType type = operation.data_type();
    if (size_of(type) < 8) covered.insert(operation.name);
    ++uses[{find_operator(operation.name).group, type}];
  }
  for (const OperatorSchema& schema : all_operators()) {
    if (covered.contains(schema.name)) continue;
    const DType type = std::ranges::min(schema.types, {}, [&](DType one) {
      return size_of(one) == 8 ? INT32_MAX : uses[{schema.group, one}];
    });
    ++uses[{schema.group, type}];
    std::string call = fmt::format("{} {}", schema.name, fmt::join(schema.example.inputs_for(type), " "));
    for (std::string param : schema.example.params_for(type)) {
      std::erase(param, ' ');
      call += " " + param;
    }
    cases.push_back({.call = call, .outputs = 0});
  }
  return cases;
}

}  // namespace

std::string SelfTestCase::name() const {
  return fmt::format("{}: {}{}", kernel.empty() ? "default" : kernel, call, in_slices ? " in slices" : "");
}

OpenRequest SelfTestCase::open(std::uint64_t seed) const {
  Request chain = request_from_words(call, outputs, seed);
  chain.fuse = !chain.then.empty();
  OpenRequest request = Chain(chain).opened().front();
  if (has_weights) {
    Json params = *request.operation.params;
    params[group_param]["constants"] = {1};
    request.operation = configure(find_operator(request.operation.name), params, request.operation.inputs);
  }
  if (kernel == "find_invalid") request.operation = as_search(request.operation);
  return request;
}

std::span<const SelfTestCase> selftest_cases() {
  static const std::vector<SelfTestCase> cases = [] {
    std::vector<SelfTestCase> forced = pool_and_copy_cases();
    std::ranges::move(arithmetic_cases(), std::back_inserter(forced));
    std::ranges::move(product_cases(), std::back_inserter(forced));
    std::ranges::move(selection_cases(), std::back_inserter(forced));
    std::ranges::move(fused_cases(), std::back_inserter(forced));
    std::ranges::move(sequence_and_quantized_cases(), std::back_inserter(forced));
    std::ranges::move(narrow_cases(), std::back_inserter(forced));
    std::vector<SelfTestCase> all = with_other_operators(std::move(forced));
    std::ranges::move(sliced_cases(), std::back_inserter(all));
    return all;
  }();
  return cases;
}

}  // namespace tensorop
