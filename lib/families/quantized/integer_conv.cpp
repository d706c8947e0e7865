#include "families/quantized/integer_launches.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

// Gives a launch what integer_patches.inc expects, and returns the images.
NamedInput describe_images(const Contraction& gemm, LaunchBuilder& launch) {
  const Factor& images = gemm.factors[1];
  for (const WindowAxis& axis : images.patches->axes)
    require_indexable(std::abs(axis.pad_before) + axis.output * axis.stride + axis.kernel * axis.dilation);
  describe_patches(*images.patches, launch);
  launch.argument("channels", length_of(images.layout.columns));
  launch.argument("pixels", length_of(images.layout.rows));
  launch.divisor("all_taps", images.patches->total(&WindowAxis::kernel));
  return named_factor("b", images, gemm.batch);
}

}  // namespace

ValueId emit_im2col(const Contraction& gemm, Destination& to) {
  const std::int64_t row_words = round_up(gemm.n(), 16) / 4;
  const std::int64_t words = product(gemm.batch) * gemm.k() * row_words;
  const ValueId matrix = to.plan.add_temporary({4 * words});
  LaunchBuilder launch("integer_im2col", groups_of(256, to.features));
  std::vector<NamedInput> inputs{describe_images(gemm, launch)};
  if (const std::optional<Table>& zero_point = gemm.factors[1].format.zero_point)
    inputs.push_back({"b_zero", zero_point->layout.slot, zero_point->dtype, 1});
  launch.argument("words", words);
  launch.divisor("row_words", row_words);
  launch.divisor("k", gemm.k());
  launch.argument("n", gemm.n());
  launch.writes("y", matrix);
  read_inputs(launch, inputs, to);
  to.plan.launches.push_back(launch.for_items(words));
  return matrix;
}

std::vector<Choice> IntegerDirect::choices(const Contraction& gemm, const Features& features) {
  if (gemm.images() == nullptr || gemm.k() > 1024) return {};
  return {IntegerDirect{groups_of(128, features)}};
}

void IntegerDirect::emit(const Contraction& gemm, Destination& to) const {
  LaunchBuilder launch(*this);
  const NamedInput images = describe_images(gemm, launch);
  launch.argument("k", gemm.k());
  launch.divisor("a_matrices", matrices_in(gemm.factors[0].layout, gemm.batch));
  describe_epilogue(gemm, {}, to.writes[0], {named_factor("a", gemm.factors[0], gemm.batch), images}, launch,
                    to);
  add_by_fours(gemm, launch, to.plan);
}

}  // namespace tensorop
