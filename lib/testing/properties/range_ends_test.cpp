// Results that fit their type, though a plain sum or product on the way to them would not, or would be
// flushed.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cmath>
#include <functional>
#include <set>

#include "harness/compare/check.hpp"
#include "io/conversions.hpp"
#include "runtime/candidates.hpp"
#include "testing/support/drawn_call.hpp"

namespace tensorop {
namespace {

using ValueAt = std::function<double(std::int64_t)>;

Tensor filled_by(const TensorInfo& info, const ValueAt& value_at) {
  Tensor tensor(info);
  for (std::int64_t i = 0; i < tensor.elements(); ++i)
    tensor.set_bits(
        i, is_float(info.dtype) ? float_bits(info.dtype, value_at(i)) : static_cast<Bits>(value_at(i)));
  return tensor;
}

class EveryKernel {
 public:
  /// On the reference, and by the first candidate of each kernel on each device.
  void expect(const DrawnCall& call, const ValueAt& right, double rtol = 0, double atol = 0) {
    const Tensor wanted = filled_by(call.operation.outputs[0], right);
    Check check(call.operation, call.inputs);
    expect_near(check.answer(0), wanted, rtol, atol);
    for (const std::string& api : built_apis()) {
      Session& session = sessions_.on(devices_.find(api));
      if (call.operation.inputs[0].dtype == DType::f64 && !session.device().features.float64) continue;
      std::set<std::string> kernels;
      for (const std::string& candidate : tuning_candidates(session.device(), call.operation)) {
        if (!kernels.insert(candidate.substr(0, candidate.find(' '))).second) continue;
        INFO(api, ": ", candidate);
        Executable executable = session.prepare(call.operation, call.inputs,
                                                {.candidate = candidate, .forced = true, .timed = false});
        executable.run();
        expect_near(executable.outputs()[0].reader().read_all(), wanted, rtol, atol);
        CHECK(check.fault_in(executable.outputs()) == "");
      }
      CHECK_FALSE(kernels.empty());
    }
  }

 private:
  static void expect_near(const Tensor& actual, const Tensor& wanted, double rtol, double atol) {
    std::int64_t at = 0;
    const auto is_near = [&] {
      if (std::isnan(wanted.value(at))) return std::isnan(actual.value(at));
      return actual.value(at) == wanted.value(at) ||
             std::abs(actual.value(at) - wanted.value(at)) <= atol + rtol * std::abs(wanted.value(at));
    };
    while (at < wanted.elements() && is_near()) ++at;
    CHECK_MESSAGE(at == wanted.elements(), "actual ", actual.value(at), ", wanted ", wanted.value(at));
  }

  Devices devices_;
  Sessions sessions_;
};

void fill_input(DrawnCall& call, int input, const ValueAt& value_at) {
  call.inputs[input] = filled_by(call.inputs[input].info(), value_at);
}

// Their product is `small_times_large`, and all three are exact in bf16.
constexpr double subnormal = 0x1.8p-130;
constexpr double large_factor = 0x1p120;
constexpr double small_times_large = subnormal * large_factor;

TEST_SUITE("drivers") {
  // scripts/ci/check-drivers runs the cases with "subnormal" in their names on a driver that flushes.
  TEST_CASE_FIXTURE(EveryKernel, "one subnormal factor counts in a product or a convolution") {
    // Each result has `terms` terms, whose factors lie so many elements apart in each input.
    struct Product {
      const char* words;
      std::int64_t a_apart;
      std::int64_t b_apart;
      std::int64_t terms;
    };
    for (const Product& each : std::initializer_list<Product>{
             {"mat_mul rand:f32:37x70 rand:f32:70x45", 1, 45, 70},
             {"gemm rand:bf16:70x37 rand:bf16:45x70 transA=1 transB=1", 37, 1, 70},
             {"mat_mul rand:f32:1x700 rand:f32:700x12", 1, 12, 700},
             {"gemm rand:bf16:1x704 rand:bf16:12x704 transB=1", 1, 1, 704},
             {"conv rand:f32:9x5x3x3 rand:f32:20x5x3x3", 1, 1, 45},
             {"conv rand:f32:2x6x3x3 rand:f32:6x1x3x3 group=6", 1, 1, 9},
             {"conv rand:bf16:2x3x3x8 rand:bf16:8x1x3x3 group=8 layout=nhwc", 8, 1, 9},
             {"conv rand:f32:2x3x2x2x2 rand:f32:3x1x2x2x2 group=3", 1, 1, 8}}) {
      DrawnCall call(each.words);
      for (const int small : {0, 1}) {
        for (const double other : {large_factor, -HUGE_VAL}) {
          INFO(std::string(each.words), ", with the subnormal in input ", small, " beside ", other);
          // The first term is an ordinary one, and the last but one has the subnormal.
          for (const int input : {0, 1}) {
            fill_input(call, input, [&](std::int64_t i) {
              const std::int64_t term = i / (input == 0 ? each.a_apart : each.b_apart) % each.terms;
              return term == 0 ? 0x1p-5 : term != each.terms - 2 ? 0 : input == small ? subnormal : other;
            });
          }
          expect(call, [&](std::int64_t) { return 0x1p-10 + subnormal * other; });
        }
      }
    }
  }

  TEST_CASE_FIXTURE(EveryKernel, "a subnormal query or key counts in attention") {
    for (const std::string type : {"f32", "bf16"}) {
      DrawnCall call(
          fmt::format("attention rand:{0}:1x1x40x40 rand:{0}:1x1x2x40 rand:{0}:1x1x2x8 scale=1024", type));
      for (const double query : {subnormal, large_factor}) {
        INFO(type, " with a query of ", query);
        // The scores are 1.5 and 0, and the values 1 and 0.
        fill_input(call, 0, [&](std::int64_t i) { return i % 40 == 37 ? query : 0; });
        fill_input(call, 1, [&](std::int64_t i) { return i == 37 ? small_times_large / query : 0; });
        fill_input(call, 2, [](std::int64_t i) { return i < 8 ? 1 : 0; });
        expect(
            call, [](std::int64_t) { return 1 / (1 + std::exp(-1.5)); }, type == "f32" ? 2e-6 : 0x1p-7);
      }
    }
  }

  TEST_CASE_FIXTURE(EveryKernel, "a NaN at a masked key spreads as far as attention's parameters say") {
    struct Row {
      std::string params;
      bool in_key;
      bool in_value;
      double right;
    };
    for (const Row& row : std::vector<Row>{{"", true, true, 3},
                                           {"masking=replaces", true, false, 3},
                                           {"masking=replaces", false, true, NAN},
                                           {"masking=adds", true, false, NAN},
                                           {"masking=adds guard=all", true, false, 0},
                                           {"masking=adds guard=all", true, true, NAN}}) {
      INFO(row.params, " in the key: ", row.in_key, ", in the value: ", row.in_value);
      // So many keys that they are split.
      DrawnCall call("attention rand:f16:1x1x9x8 rand:f16:1x1x600x8 rand:f16:1x1x600x8 rand:f16:9x600 " +
                     row.params);
      fill_input(call, 1, [&](std::int64_t i) { return row.in_key && i / 8 == 70 ? NAN : 0; });
      fill_input(call, 2, [&](std::int64_t i) { return row.in_value && i / 8 == 70 ? NAN : 3; });
      fill_input(call, 3, [](std::int64_t i) { return i % 600 == 70 ? -INFINITY : 0; });
      expect(call, [&](std::int64_t) { return row.right; });
    }
  }

  TEST_CASE_FIXTURE(EveryKernel, "an infinite value at attention's last key stays infinite") {
    DrawnCall call("attention rand:f32:1x1x3x8 rand:f32:1x1x5x8 rand:f32:1x1x5x8 masking=adds");
    fill_input(call, 2, [](std::int64_t i) { return i / 8 == 4 ? INFINITY : 1; });
    expect(call, [](std::int64_t) { return INFINITY; });
  }

  TEST_CASE_FIXTURE(EveryKernel, "a subnormal value counts between quantised tensors") {
    const auto expect_of = [&](const std::string& words, const std::vector<double>& inputs, double right) {
      INFO(words);
      DrawnCall call(words);
      for (int i = 0; i < std::ssize(inputs); ++i)
        fill_input(call, i, [&](std::int64_t) { return inputs[i]; });
      expect(call, [&](std::int64_t) { return right; });
    };
    const std::string one = " rand:u8:1x2x4x6 rand:f32:1 rand:u8:1";
    const std::string result = " rand:f32:1 rand:u8:1";
    constexpr double least = 0x1p-149;
    expect_of("qlinear_global_average_pool" + one + result, {103, least, 3, 2 * least, 7}, 57);
    expect_of("qlinear_leaky_relu" + one + result + " alpha=0.5", {20, least, 100, least, 100}, 60);
    expect_of("qlinear_add" + one + one + result, {13, least, 3, 9, 4 * least, 4, least, 7}, 37);
    expect_of("qlinear_mul" + one + one + result, {13, 0x1p-70, 3, 9, 0x1p-70, 4, 0x1p-140, 7}, 57);
    expect_of("qlinear_mul" + one + one + result, {13, least, 3, 9, 0x1p120, 4, 0x1p-29, 7}, 57);
    // e^-96 is 11.3 times 2^-142.
    expect_of("qlinear_sigmoid" + one + result, {4, 1, 100, 0x1p-142, 7}, 18);
  }

  TEST_CASE_FIXTURE(EveryKernel, "a subnormal factor counts in losses and the other products") {
    struct Call {
      const char* words;
      std::vector<double> inputs;
      double result;
    };
    const double product = small_times_large;
    for (const Call& each : std::initializer_list<Call>{
             {"negative_log_likelihood_loss rand:f32:5x4 rand:i64:5:0..0 rand:f32:4 reduction=none",
              {-large_factor, 0, subnormal},
              product},
             {"negative_log_likelihood_loss rand:f32:5x4 rand:i64:5:0..3 rand:f32:4",
              {-2.3F, 0, 0x1p-145},
              2.3F},
             {"deform_conv rand:f32:1x1x3x3 rand:f32:2x1x1x1 rand:f32:1x2x3x3",
              {subnormal, large_factor, 0},
              product},
             {"gemm rand:f32:2x1 rand:f32:1x3 alpha=1e-44", {1, large_factor}, 1e-44F * large_factor},
             {"roi_align rand:f32:1x4x9x9 rand:f32:2x4 rand:i64:2:0..0 sampling_ratio=5",
              {0x1p-122, 2.3},
              0x1p-122},
             {"gemm rand:f32:2x1 rand:f32:1x3 rand:f32:3 beta=1024", {0, 0, subnormal}, 1024 * subnormal},
             {"gemm rand:f32:2x1 rand:f32:1x3 alpha=7.346839692639297e-40",
              {1, large_factor},
              0x1p-130 * large_factor},
             {"rotary_embedding rand:f32:1x1x3x8 rand:f32:1x3x4 rand:f32:1x3x4",
              {subnormal, large_factor, 0},
              product},
             {"linear_attention rand:f32:1x1x4 rand:f32:1x1x4 rand:f32:1x1x3 q_num_heads=1 kv_num_heads=1 "
              "update_rule=linear scale=1",
              {1, subnormal, large_factor},
              4 * product},
             {"scatter_elements rand:f32:1 rand:i64:1:0..0 rand:f32:1 reduction=mul",
              {subnormal, 0, large_factor},
              product},
             {"rms_normalization rand:f32:3x8 rand:f32:8 epsilon=0.25",
              {subnormal, large_factor},
              2 * product},
             {"rms_normalization rand:bf16:3x5001 rand:bf16:5001 epsilon=0.25",
              {subnormal, large_factor},
              2 * product},
             {"lrn rand:f32:1x5x3x3 size=3 bias=9.094947017729282e-13 beta=1",
              {subnormal},
              subnormal * 0x1p40},
             {"batch_normalization rand:f32:2x3x7 rand:f32:3 rand:f32:3 rand:f32:3 rand:f32:3 epsilon=0.25",
              {subnormal, large_factor, 0, -subnormal, 0},
              4 * product},
             {"batch_normalization rand:f32:2x3x7 rand:f32:3 rand:f32:3 rand:f32:3 rand:f32:3 epsilon=0.25",
              {large_factor, subnormal, 0, 0, 0},
              2 * product},
             {"batch_normalization rand:f32:2x3x7 rand:f32:3 rand:f32:3 rand:f32:3 rand:f32:3 epsilon=0",
              {1, 1, 0, 0, 0x1p-140},
              0x1p70}}) {
      INFO(std::string(each.words));
      DrawnCall call(each.words);
      int input = 0;
      for (const double value : each.inputs) {
        if (is_float(call.operation.inputs[input].dtype))
          fill_input(call, input, [&](std::int64_t) { return value; });
        ++input;
      }
      expect(
          call, [&](std::int64_t) { return each.result; }, 2e-6);
    }
    DrawnCall determinant("det rand:f32:2x2x2");
    fill_input(determinant, 0, [](std::int64_t i) {
      return i == 0 || i == 7 ? subnormal : i == 3 || i == 4 ? large_factor : 0;
    });
    expect(determinant, [](std::int64_t) { return small_times_large; });
    // The first column is subnormal, and the first row is twice as large there.
    fill_input(determinant, 0, [](std::int64_t i) {
      return i % 2 == 1 ? large_factor : i % 4 == 0 ? 2 * subnormal : subnormal;
    });
    expect(
        determinant, [](std::int64_t) { return small_times_large; }, 1e-6);
  }

  TEST_CASE_FIXTURE(EveryKernel, "a determinant's rows may be as far apart as subnormal and largest") {
    for (const auto& [type, small, large] :
         {std::tuple{"f32", 0x1p-124, 0x1p124}, {"f32", 0x1p-140, 0x1p124}, {"f64", 0x1p-1000, 0x1p1000}}) {
      INFO(std::string(type), " with ", small);
      DrawnCall call(fmt::format("det rand:{}:2x2", type));
      const std::array entries{2 * large, 3 * large, small, 5 * small};
      fill_input(call, 0, [&](std::int64_t i) { return entries.at(i); });
      const double right = 7 * (small * large);
      expect(
          call, [&](std::int64_t) { return right; }, 1e-6);
    }
  }

  TEST_CASE_FIXTURE(EveryKernel, "a line of subnormals and zeros is centred on its mean") {
    for (const char* words :
         {"layer_normalization rand:f32:3x16 rand:f32:16 epsilon=0.25",
          "layer_normalization rand:bf16:2x40016 rand:bf16:40016 epsilon=0.25",
          "instance_normalization rand:f32:2x3x48 rand:f32:3 rand:f32:3:0..0 epsilon=0.25"}) {
      INFO(std::string(words));
      DrawnCall call(words);
      const auto is_set = [](std::int64_t i) { return i % 16 >= 12; };
      fill_input(call, 0, [&](std::int64_t i) { return is_set(i) ? subnormal : 0; });
      fill_input(call, 1, [](std::int64_t) { return large_factor; });
      expect(
          call, [&](std::int64_t i) { return 2 * small_times_large * (is_set(i) ? 0.75 : -0.25); }, 2e-6);
    }
  }

  TEST_CASE_FIXTURE(EveryKernel, "a mean of the largest values, or of very small ones, is that value") {
    for (const char* words :
         {"reduce_mean rand:f32:2", "reduce_mean rand:bf16:3x70001 axes=1",
          "reduce_mean rand:f64:700x6 axes=0", "global_average_pool rand:f32:2x3x7x7",
          "average_pool rand:f32:1x3x20x21 kernel_shape=3 pads=1",
          "average_pool rand:bf16:1x2x30x30 kernel_shape=9", "average_pool rand:f64:1x2x9x9 kernel_shape=2",
          "average_pool rand:f32:1x1x41x40 kernel_shape=40",
          "average_pool rand:f32:1x3x90x90 kernel_shape=31",
          "average_pool rand:bf16:1x7x5x16 kernel_shape=2 layout=nhwc",
          "reduce_mean rand:bf16:2x37x16 axes=1", "mean rand:f32:9 rand:f32:9",
          "mean rand:f64:9 rand:f64:9 rand:f64:1",
          "mean rand:f32:9 rand:f32:9 rand:f32:9 rand:f32:9 rand:f32:9 rand:f32:9 rand:f32:9",
          "roi_align rand:f32:1x4x9x9 rand:f32:2x4:2..6 rand:i64:2:0..0 sampling_ratio=3",
          "roi_align rand:f32:1x4x9x9 rand:f32:2x4:2..6 rand:i64:2:0..0 sampling_ratio=19",
          "roi_align rand:f64:1x4x9x9 rand:f64:2x4:2..6 rand:i64:2:0..0 sampling_ratio=3"}) {
      DrawnCall call(words);
      for (const double value : {-largest_of(call.operation.inputs[0].dtype), 0x1p-115}) {
        INFO(std::string(words), " of ", value);
        for (int input = 0; input < (call.operation.name == "mean" ? std::ssize(call.inputs) : 1); ++input)
          fill_input(call, input, [&](std::int64_t) { return value; });
        expect(
            call, [&](std::int64_t) { return value; }, 2e-5);
      }
    }
  }

  TEST_CASE_FIXTURE(EveryKernel,
                    "a Fourier transform near the top of the range does not overflow on the way") {
    constexpr double large = 0x1.8p127;
    DrawnCall impulse("dft rand:f32:1x4x1 onesided=1");
    fill_input(impulse, 0, [](std::int64_t i) { return i == 0 ? large : 0; });
    expect(impulse, [](std::int64_t i) { return i % 2 == 0 ? large : 0; });
    for (const std::string shape : {"16x2", "17x2", "24x1", "2048x2"}) {
      INFO(shape);
      DrawnCall call(fmt::format("dft rand:f32:1x{} inverse=1", shape));
      const std::int64_t parts = call.operation.inputs[0].shape.back();
      fill_input(call, 0, [&](std::int64_t i) { return i % parts == 0 ? large / 2 : 0; });
      expect(
          call, [](std::int64_t i) { return i == 0 ? large / 2 : 0; }, 0, 1e-6 * large);
    }
  }

  TEST_CASE_FIXTURE(EveryKernel, "a crop blends the largest values of both signs") {
    DrawnCall call("crop_and_resize rand:f32:1x2x2x1 rand:f32:1x4 rand:i32:1:0..0 crop_size=1,3");
    const double largest = largest_of(DType::f32);
    fill_input(call, 0, [&](std::int64_t i) { return i % 2 == 0 ? largest : -largest; });
    fill_input(call, 1, [](std::int64_t i) { return i < 2 ? 0 : 1; });
    expect(call, [&](std::int64_t i) { return largest * static_cast<double>(1 - i); });
  }

  TEST_CASE_FIXTURE(EveryKernel, "a running sum is finite wherever it fits") {
    for (const char* words : {"cum_sum rand:f32:2x1200 axis=1", "cum_sum rand:bf16:1x2400 axis=1",
                              "cum_sum rand:f64:1x1200 axis=1", "cum_sum rand:f32:1x1200x4 axis=1"}) {
      INFO(std::string(words));
      DrawnCall call(words);
      const TensorInfo& info = call.operation.inputs[0];
      const double large = info.dtype == DType::f64 ? 0x1p1023 : 0x1p127;
      const std::int64_t inner = info.rank() == 3 ? info.shape[2] : 1;
      const auto place = [&](std::int64_t i) { return i / inner % info.shape[1]; };
      // In units of `large`, of which two do not fit. A block's own sum overflows first, and then the running
      // one.
      const auto level = [](std::int64_t at) {
        return at < 3 ? 0 : at < 600 ? -1 : at == 600 ? 0 : at < 900 || at > 1100 ? 1 : 2;
      };
      const double small = 0x1p-100;
      fill_input(call, 0, [&](std::int64_t i) {
        return place(i) == 0   ? small
               : place(i) == 2 ? -small
                               : large * (level(place(i)) - level(place(i) - 1));
      });
      expect(call, [&](std::int64_t i) { return place(i) < 2 ? small : large * level(place(i)); });
    }
  }

  TEST_CASE_FIXTURE(EveryKernel, "interpolation among the largest values gives that value") {
    for (const char* words :
         {"resize rand:f32:1x3x9x11 sizes=1,3,14,23 mode=linear",
          "resize rand:f32:1x3x9x11 sizes=1,3,14,23 mode=cubic",
          "resize rand:bf16:1x9x11x8 sizes=1,14,23,8 mode=cubic",
          "resize rand:f64:9x11 sizes=14,23 mode=cubic",
          "resize rand:f32:1x2x19x23 sizes=1,2,7,9 mode=linear antialias=1",
          "resize rand:f32:1x2x19x23 sizes=1,2,7,9 mode=cubic antialias=1",
          "grid_sample rand:f32:1x2x9x11 rand:f32:1x5x7x2 padding_mode=border",
          "grid_sample rand:f32:1x2x9x11 rand:f32:1x5x7x2 padding_mode=border mode=cubic",
          "grid_sample rand:f64:1x2x9x11 rand:f64:1x5x7x2 padding_mode=border mode=cubic",
          "grid_sample rand:bf16:1x2x9x11 rand:bf16:1x5x7x2 padding_mode=border mode=cubic"}) {
      INFO(std::string(words));
      DrawnCall call(words);
      const double value = -largest_of(call.operation.inputs[0].dtype);
      fill_input(call, 0, [&](std::int64_t) { return value; });
      expect(
          call, [&](std::int64_t) { return value; }, 2e-6);
    }
  }

  TEST_CASE_FIXTURE(EveryKernel, "a cubic resize overflows only where its result does") {
    // Half way between pixels, the weights are -3/32, 19/32, 19/32 and -3/32.
    const auto is_inner = [](std::int64_t i) { return i % 4 == 1 || i % 4 == 2; };
    DrawnCall line("resize rand:f32:4 sizes=1 mode=cubic");
    fill_input(line, 0, [&](std::int64_t i) { return is_inner(i) ? 3e38 : 0; });
    expect(line, [](std::int64_t) { return INFINITY; });
    // The last axis has a pass of its own, which leaves the range.
    DrawnCall passes("resize rand:f32:2x1x4 sizes=1,1,1 mode=cubic");
    fill_input(passes, 0, [&](std::int64_t i) { return i < 4 && is_inner(i) ? 3e38 : 0; });
    expect(
        passes, [](std::int64_t) { return 3e38 * 19 / 32; }, 1e-6);
  }

  TEST_CASE_FIXTURE(EveryKernel, "a mean loss near the top of the range fits") {
    for (const std::string type : {"f32", "f64"}) {
      DrawnCall call("negative_log_likelihood_loss rand:" + type + ":50x4 rand:i64:50:0..3 ignore_index=2");
      const double loss = 0.9 * largest_of(call.operation.inputs[0].dtype);
      fill_input(call, 0, [&](std::int64_t) { return -loss; });
      expect(
          call, [&](std::int64_t) { return loss; }, 1e-6);
    }
  }

  TEST_CASE_FIXTURE(EveryKernel, "attention over the largest values, or very small ones, gives that value") {
    // With one tile of keys, with splits, and with several launches.
    for (const auto& [type, queries, keys] :
         std::initializer_list<std::tuple<std::string, int, int>>{{"f32", 40, 2},
                                                                  {"f32", 33, 700},
                                                                  {"f32", 1, 40000},
                                                                  {"bf16", 40, 700},
                                                                  {"f16", 40, 9},
                                                                  {"f64", 40, 9}}) {
      const std::string words = fmt::format(
          "attention rand:{0}:1x1x{1}x16 rand:{0}:1x1x{2}x16 rand:{0}:1x1x{2}x16", type, queries, keys);
      DrawnCall call(words);
      for (const double value : {-largest_of(call.operation.inputs[0].dtype), type == "f16" ? 1 : 0x1p-115}) {
        INFO(words, " of ", value);
        fill_input(call, 2, [&](std::int64_t) { return value; });
        expect(
            call, [&](std::int64_t) { return value; }, type == "f32" || type == "f64" ? 2e-5 : 0x1p-7);
      }
    }
  }

  TEST_CASE_FIXTURE(EveryKernel, "a product neither overflows nor vanishes on the way") {
    for (const std::string type : {"f32", "f16", "f64"}) {
      INFO(type);
      DrawnCall running("cum_prod rand:" + type + ":2048 axis=0");
      fill_input(running, 0, [](std::int64_t i) { return i == 0 ? 0 : 2; });
      expect(running, [](std::int64_t) { return 0; });
      // Up to 2^2048, and down to 1 again.
      const auto there_and_back = [](std::int64_t i) { return i < 1024 ? 4 : 0.25; };
      fill_input(running, 0, there_and_back);
      expect(running,
             [](std::int64_t i) { return std::ldexp(1, static_cast<int>(2 * std::min(i + 1, 2047 - i))); });

      DrawnCall whole("reduce_prod rand:" + type + ":2048");
      fill_input(whole, 0, there_and_back);
      expect(whole, [](std::int64_t) { return 1; });
      fill_input(whole, 0, [](std::int64_t i) { return i == 2000 ? 0 : 60000; });
      expect(whole, [](std::int64_t) { return 0; });
    }
    DrawnCall columns("reduce_prod rand:f32:2x8 axes=0");
    fill_input(columns, 0, [](std::int64_t i) { return i < 8 ? 0x1p-140 : 0x1p100; });
    expect(columns, [](std::int64_t) { return 0x1p-40; });
  }

  TEST_CASE_FIXTURE(EveryKernel, "a 16-bit scatter sums and multiplies in f32") {
    for (const std::string type : {"f16", "bf16"}) {
      INFO(type);
      // More than one launch takes on GLES.
      expect(
          DrawnCall(fmt::format(
              "scatter_nd rand:{0}:1x8:0..0 rand:i64:5000x1:0..0 rand:{0}:5000x8:1..1 reduction=add", type)),
          [](std::int64_t) { return 5000; });
      DrawnCall product(
          fmt::format("scatter_elements rand:{0}:1:1..1 rand:i64:8:0..0 rand:{0}:8 reduction=mul", type));
      fill_input(product, 2, [](std::int64_t i) { return i < 4 ? 3072 : 0x1p-10; });
      expect(product, [](std::int64_t) { return 81; });
    }
  }

  TEST_CASE_FIXTURE(EveryKernel, "a product of a million equal terms is accurate in every kernel") {
    DrawnCall call("mat_mul rand:f32:1x1000000 rand:f32:1000000x1");
    for (const double other : {0.1F, 1.0F, 7.0F, 10.000076F}) {
      fill_input(call, 0, [](std::int64_t) { return 0.1F; });
      fill_input(call, 1, [&](std::int64_t) { return other; });
      expect(
          call, [&](std::int64_t) { return 1e6 * 0.1F * other; }, 4e-6);
    }
  }
}

}  // namespace
}  // namespace tensorop
