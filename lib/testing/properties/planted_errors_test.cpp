// Errors that are planted in a right result must fail by default, against the reference and as a golden.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <regex>

#include "harness/cases/request.hpp"
#include "harness/compare/check.hpp"
#include "harness/compare/compare_report.hpp"
#include "testing/properties/generator.hpp"
#include "testing/properties/settings.hpp"

namespace tensorop {
namespace {

struct Victim {
  std::string call;    // T stands for the type, and N for a drawn extent.
  int most;            // Of N.
  int huge_input = 0;  // Whose first element becomes a mask's value.
};

std::vector<Victim> victims() {
  return {
      {"sum rand:T:9xN rand:T:9xN rand:T:N", 500, 2},
      {"mean rand:T:9xN rand:T:9xN", 500},
      {"sigmoid rand:T:9xN:-4..4", 500},
      {"gelu rand:T:9xN:-2..2", 500},
      {"reduce_sum rand:T:9xN axes=1 keepdims=0", 100'000},
      {"reduce_sum rand:T:9xN:1..2 axes=1 keepdims=0", 8000},
      {"reduce_mean rand:T:Nx6 axes=0", 100'000},
      {"reduce_l2 rand:T:9xN axes=1 keepdims=0", 4000},
      {"reduce_log_sum_exp rand:T:9xN:-4..4 axes=1 keepdims=0", 100},
      {"cum_sum rand:T:9xN axis=1", 10'000},
      {"average_pool rand:T:1x3x9xN kernel_shape=3", 100},
      {"lp_pool rand:T:1x3x9xN kernel_shape=3", 100},
      {"softmax rand:T:9xN:-4..4", 5000},
      {"log_softmax rand:T:9xN:-4..4", 5000},
      {"layer_normalization rand:T:9xN rand:T:N:1..2 rand:T:N", 5000},
      {"layer_normalization rand:T:9xN:298..302 rand:T:N:1..2 rand:T:N", 5000, 2},
      {"rms_normalization rand:T:9xN rand:T:N:1..2", 5000},
      {"instance_normalization rand:T:2x3xN rand:T:3:1..2 rand:T:3", 5000, 1},
      {"batch_normalization rand:T:2x3xN rand:T:3:1..2 rand:T:3 rand:T:3 rand:T:3:1..2", 500, 2},
      {"resize rand:T:3x9xN scales=1,1.5,1.7 mode=linear", 700},
      {"resize rand:T:3x9xN scales=1,0.7,0.6 mode=cubic antialias=1", 700},
      {"grid_sample rand:T:1x3x4x4 rand:T:1x9xNx2 mode=cubic", 500},
      {"roi_align rand:T:1x9x2x2 rand:T:Nx4:0.5..1.5 rand:i64:N:0..0 output_height=2 output_width=5 "
       "sampling_ratio=2",
       100},
      {"deform_conv rand:T:2xNx6x6 rand:T:8xNx3x3 rand:T:2x18x6x6 rand:T:8 pads=1", 16, 3},
      {"mean_variance_normalization rand:T:9xN axes=1", 5000},
      {"rotary_embedding rand:T:1x9x4x8 rand:T:Nx4 rand:T:Nx4 rand:i64:1x4:1..7", 100},
      {"attention rand:T:1x9x4x8:-2..2 rand:T:1x9xNx8:-2..2 rand:T:1x9xNx8", 4096, 2},
      {"attention rand:T:1x4xNx8:-2..2 rand:T:1x2xNx8:-2..2 rand:T:1x2xNx8 rand:T:4xNxN softcap=5", 200, 3},
      {"einsum rand:T:16xN rand:T:Nx3 rand:T:3x16 equation=ij,jk,kl", 4096},
      {"einsum rand:T:16xN rand:T:Nx8 equation=ij,jk->i", 4096},
      {"rnn rand:T:Nx4x3 rand:T:1x8x3 rand:T:1x8x8:-0.5..0.5", 300},
      {"gru rand:T:Nx4x3 rand:T:1x24x3 rand:T:1x24x8:-0.5..0.5", 300},
      {"lstm rand:T:Nx4x3 rand:T:1x32x3 rand:T:1x32x8:-0.5..0.5", 300},
      {"causal_conv_with_state rand:T:2x5xN rand:T:5x1x4 rand:T:5 activation=silu", 500},
      {"linear_attention rand:T:4xNx16 rand:T:4xNx16:-0.4..0.4 rand:T:4xNx8 none rand:T:4xNx1:-0.1..0 "
       "rand:T:4xNx1:0..1 q_num_heads=1 kv_num_heads=1",
       300},
      {"dft rand:T:9xNx2", 5000},
      {"stft rand:T:4x600x1 rand:T:N:1..2 frame_step=4", 400},
      {"cum_prod rand:T:9xN:0.8..1.2 axis=1", 1000},
      {"softmax_cross_entropy_loss rand:T:Nx3x8:-2..2 rand:i64:Nx8:0..2 reduction=none", 500},
      {"scatter_elements rand:T:9x16 rand:i64:Nx16:0..8 rand:T:Nx16 reduction=add", 2000},
      {"col2im rand:T:Nx9x36 image_shape=8,8 block_shape=3", 100},
      {"affine_grid rand:T:Nx2x3 size=N,1,5,7", 100},
      {"lrn rand:T:4xNx9 size=5 alpha=1", 100},
      {"det rand:T:Nx4x4", 100},
      {"mat_mul rand:T:16xN rand:T:Nx16", 100'000},
      {"gemm rand:T:16xN rand:T:Nx16 rand:T:16", 4096, 2},
      {"conv rand:T:2xNx6x6 rand:T:8xNx3x3 rand:T:8 pads=1", 256, 2},
      {"conv_transpose rand:T:2xNx6x6 rand:T:Nx8x3x3 strides=2", 64}};
}

Tensor copy_of(const Tensor& tensor) {
  Tensor copy(tensor.info());
  std::ranges::copy(tensor.bytes(), copy.bytes().begin());
  return copy;
}

class Planter {
 public:
  Planter(const OpenRequest& request, std::optional<int> huge_input)
      : operation_(request.operation), inputs_(load_inputs(request)) {
    const Tensor ordinary = reference_output(operation_, inputs_, 0);
    if (huge_input) {
      Tensor& input = inputs_[*huge_input];
      input.set_bits(0, float_bits(input.dtype(), -HUGE_VAL) - 1);
    }
    check_.emplace(operation_, values_of(inputs_));
    right_ = check_->answer(0);
    // The first elements may be fed by the huge one, if only by the rounding of a coordinate.
    for (std::int64_t i = right_.elements() / 2; i < right_.elements(); ++i) {
      if (right_.bits(i) == ordinary.bits(i)) elsewhere_.push_back(i);
    }
    REQUIRE(elsewhere_.size() > 1);
  }

  void put_large_element_off(Generator& generator) {
    std::vector<std::int64_t> by_size = elsewhere_;
    std::ranges::sort(by_size, std::greater(), [&](std::int64_t i) { return std::abs(right_.value(i)); });
    const std::int64_t index = by_size[generator.between(0, std::ssize(by_size) / 4)];
    Tensor wrong = copy_of(right_);
    wrong.set_bits(index, float_bits(wrong.dtype(), right_.value(index) * generator.pick({0.99, 1.01})));
    require_failure("an element 1% off", wrong);
  }

  void shift_last_row() {
    Tensor wrong = copy_of(right_);
    // In 16 bits a few neighbours may be equal within rounding.
    const std::int64_t length =
        std::max<std::int64_t>(right_.shape().back(), size_of(right_.dtype()) == 2 ? 16 : 0);
    const auto row = std::span(elsewhere_).last(std::min<std::size_t>(elsewhere_.size(), length));
    for (std::size_t i = 1; i < row.size(); ++i) wrong.set_bits(row[i], right_.bits(row[i - 1]));
    require_failure("a shifted row", wrong);
  }

  void drop_term(Generator& generator) {
    // A term may feed only what the huge input feeds too.
    Tensor wrong = without_a_term(generator, 32);
    for (int tries = 0; tries < 8 && std::ranges::equal(wrong.bytes(), right_.bytes()); ++tries)
      wrong = without_a_term(generator, 4);
    require_failure("a dropped term", wrong);
  }

 private:
  // The greatest of the last few.
  Tensor without_a_term(Generator& generator, int candidates) const {
    std::vector<Tensor> fewer = inputs_;
    Tensor& data = fewer[0] = copy_of(inputs_[0]);
    std::int64_t dropped = data.elements() - 1;
    for (int tries = 0; tries < candidates; ++tries) {
      const std::int64_t other = generator.between(
          data.elements() - std::min<std::int64_t>(data.elements() / 4, 400), data.elements() - 1);
      const bool reaches = data.shape().front() < data.shape().back() ||
                           other % data.shape().back() >= data.shape().back() / 2;
      if (reaches && data.value(other) > data.value(dropped)) dropped = other;
    }
    data.set_bits(dropped, 0);
    const Tensor without = reference_output(operation_, fewer, 0);
    Tensor wrong = copy_of(right_);
    for (const std::int64_t i : elsewhere_) wrong.set_bits(i, without.bits(i));
    return wrong;
  }

  void require_failure(const std::string& error, const Tensor& wrong) {
    INFO(error);
    CHECK_FALSE(check_->against_reference(0, wrong).match());
    const Comparison as_golden = check_->against_golden(0, right_, wrong);
    CHECK_MESSAGE(!as_golden.match(), comparison_text(as_golden));
    if (as_golden.arbitration) CHECK(as_golden.arbitration->actual_nearer == as_golden.mismatches);
  }

  Operation operation_;
  std::vector<Tensor> inputs_;
  std::optional<Check> check_;
  Tensor right_;
  std::vector<std::int64_t> elsewhere_;
};

TEST_CASE("planted errors fail, also beside a huge input") {
  Generator generator(property_seed());
  for (const Victim& victim : victims()) {
    for (std::uint64_t round = 0; round < property_draws(90) / 10; ++round) {
      const std::string type =
          std::array{"f32", "f32", "f32", "f32", "f64", "f64", "f16", "f16", "bf16"}.at(round % 9);
      const bool narrow = type.ends_with("16");
      // In 16 bits a result's last place hides a term of a long sum, and a mean of 300 leaves few digits.
      if (narrow && victim.call.find("298") != std::string::npos) continue;
      const int most = narrow ? std::min(victim.most, 16) : victim.most;
      const std::int64_t extent =
          round == 0 ? most : generator.between(8, std::max(most >> generator.between(0, 6), 8));
      const std::string call = std::regex_replace(std::regex_replace(victim.call, std::regex("T"), type),
                                                  std::regex("N"), std::to_string(extent));
      const std::uint64_t seed = generator.between(0, 999);
      const bool beside_huge = round % 2 == 0;
      INFO(call, " --seed ", seed, ", beside a huge input: ", beside_huge);
      Planter planter(open_request(request_from_words(call, 0, seed)),
                      beside_huge ? std::optional(victim.huge_input) : std::nullopt);
      if (!narrow) planter.put_large_element_off(generator);
      planter.shift_last_row();
      planter.drop_term(generator);
    }
  }
}

}  // namespace
}  // namespace tensorop
