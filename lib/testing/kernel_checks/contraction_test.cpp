// The views that gemm_wgmma is given, read on the host, so that they are tested without a Hopper GPU.

#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include "families/gemm/views.hpp"
#include "harness/cases/request.hpp"
#include "runtime/host_reference.hpp"
#include "testing/properties/generator.hpp"

namespace tensorop {
namespace {

struct HostPlace {
  std::int64_t offset = 0;
  std::uint32_t bits = 0;
};

HostPlace place_along(const Side& side, std::int64_t index) {
  HostPlace place;
  for (auto axis = side.rbegin(); axis != side.rend(); index /= axis++->extent) {
    const std::int64_t along = index % axis->extent;
    const WindowBounds& bounds = axis->bounds;
    place.offset += along * axis->stride;
    if (axis->role == LayoutAxis::Role::tap) place.bits |= 1U << (axis->first_bit + along);
    for (int tap = 0; axis->role == LayoutAxis::Role::corner && tap < bounds.taps; ++tap) {
      const std::int64_t position = along * bounds.step - bounds.pad + tap * bounds.dilation;
      if (position < 0 || position >= bounds.limit) place.bits |= 1U << (axis->first_bit + tap);
    }
  }
  return place;
}

// Nothing for padding.
std::optional<std::size_t> index_in(const Layout& view, std::int64_t matrix, std::int64_t row,
                                    std::int64_t column) {
  const HostPlace down = place_along(view.rows, row);
  const HostPlace across = place_along(view.columns, column);
  if (column >= length_of(view.columns) || (down.bits & across.bits) != 0) return std::nullopt;
  return view.start + (matrix == 0 ? 0 : matrix * view.batch_strides[0]) + down.offset + across.offset;
}

using Numbers = std::vector<double>;

double element_in(const Numbers& tensor, std::optional<std::size_t> index) {
  return index ? tensor.at(*index) : 0;
}

Numbers operand_numbers(const Contraction& gemm, int operand, const std::vector<Numbers>& inputs) {
  const Numbers& input = inputs[gemm.factors[operand].layout.slot.index];
  const std::optional<Layout>& source = gemm.factors[operand].source;
  if (!source) return input;
  const std::int64_t pitch = packed_pitch(*source);
  Numbers copy;
  for (std::int64_t i = 0; i < length_of(source->rows) * pitch; ++i)
    copy.push_back(element_in(input, index_in(*source, 0, i / pitch, i % pitch)));
  return copy;
}

// Appends each result to its element's list, so that one written twice or never shows.
void contract(const Contraction& gemm, const std::vector<Numbers>& inputs, std::vector<Numbers>& output) {
  const Numbers a = operand_numbers(gemm, 0, inputs);
  const Numbers b = operand_numbers(gemm, 1, inputs);
  for (std::int64_t i = 0; i < gemm.batch[0] * gemm.m() * gemm.n(); ++i) {
    const std::int64_t matrix = i / gemm.n() / gemm.m();
    const std::int64_t m = i / gemm.n() % gemm.m();
    const std::int64_t n = i % gemm.n();
    double sum = gemm.epilogue.addend
                     ? element_in(inputs[2], index_in(gemm.epilogue.addend->layout, matrix, m, n))
                     : 0;
    for (std::int64_t k = 0; k < gemm.k(); ++k)
      sum += element_in(a, index_in(gemm.factors[0].layout, matrix, m, k)) *
             element_in(b, index_in(gemm.factors[1].layout, matrix, n, k));
    if (const auto index = index_in(gemm.output, matrix, m, n)) output.at(*index).push_back(sum);
  }
}

std::string draw_small_convolution(Generator& generator) {
  const bool transposed = generator.one_in(2);
  const bool channels_last = generator.one_in(2);
  const std::int64_t groups = generator.between(1, 2);
  const std::int64_t in = generator.pick({1, 3, 8});
  const std::int64_t out = generator.between(1, 3);
  Shape image{generator.between(1, 2)};
  Shape weights{groups * (transposed ? in : out), transposed ? out : in};
  Shape strides, dilations, pads;
  for (std::int64_t axes = generator.pick({1, 2, 2, 3}); axes > 0; --axes) {
    image.push_back(generator.between(1, 5));
    weights.push_back(generator.between(1, 4));
    strides.push_back(generator.between(1, 3));
    dilations.push_back(generator.pick({1, 1, 1, 2}));
    pads.insert(pads.end(), {generator.between(0, 2), generator.between(0, 2)});
  }
  image.insert(channels_last ? image.end() : image.begin() + 1, groups * in);
  return fmt::format(
      "{} rand:f32:{} rand:f32:{} rand:f32:{} group={} layout={} strides={} dilations={} pads={} {}",
      transposed ? "conv_transpose" : "conv", fmt::join(image, "x"), fmt::join(weights, "x"), groups * out,
      groups, channels_last ? "nhwc" : "nchw", fmt::join(strides, ","), fmt::join(dilations, ","),
      fmt::join(pads, ","), transposed && generator.one_in(3) ? "output_padding=1" : "");
}

TEST_CASE("a convolution's views give the reference's answer, with every packing") {
  Generator generator(1);
  int checked = 0;
  for (int draw = 0; draw < 300; ++draw) {
    const std::string call = draw_small_convolution(generator);
    OpenRequest request;
    try {
      request = open_request(request_from_words(call, 1));
    } catch (const Error&) {
      continue;  // The window does not fit.
    }
    const std::vector<Tensor> tensors = load_inputs(request);
    std::vector<Numbers> inputs;
    for (const Tensor& tensor : tensors) {
      inputs.emplace_back();
      for (std::int64_t i = 0; i < tensor.elements(); ++i) inputs.back().push_back(tensor.value(i));
    }
    const std::int64_t elements = request.operation.outputs[0].elements();
    const Tensor expected = reference_output(request.operation, tensors, 0);
    const Contraction whole = contraction_of(*request.operation.lower().steps[0].problem.as<ConvProblem>());
    for (const Packings& packings : packings_for(whole)) {
      std::vector<Numbers> output(elements);
      for (const Contraction& gemm : strided_views(whole, packings)) contract(gemm, inputs, output);
      std::int64_t wrong = 0;
      for (std::int64_t i = 0; i < elements; ++i)
        wrong += output[i].size() == 1 && std::abs(output[i][0] - expected.value(i)) < 1e-5 ? 0 : 1;
      CHECK_MESSAGE(wrong == 0, call);
      ++checked;
    }
  }
  CHECK(checked > 300);
}

}  // namespace
}  // namespace tensorop
