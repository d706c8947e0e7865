#include <algorithm>
#include <array>

#include "families/copy/problem.hpp"
#include "ops/common.hpp"
#include "ops/operators.hpp"
#include "ops/params.hpp"
#include "reference/movement.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

struct Mode {
  std::string_view name;
  Border border;
  reference::PadMode reference;
};

constexpr std::array modes{Mode{"constant", Border::constant, reference::PadMode::constant},
                           Mode{"reflect", Border::reflect, reference::PadMode::reflect},
                           Mode{"edge", Border::edge, reference::PadMode::edge},
                           Mode{"wrap", Border::wrap, reference::PadMode::wrap},
                           Mode{"symmetric", Border::symmetric, reference::PadMode::symmetric}};

reference::Padding read_padding(Params& params, const TensorInfo& input, const Mode& mode) {
  params.default_to("axes", first_axes(input.shape.size()));
  const auto axes = resolve_axes("axes", params.integers("axes"), input);
  const Shape pads = params.integers(
      "pads", 2 * axes.size(), "the start of each padded axis, then the end of each", {-max_span, max_span});
  reference::Padding padding{Shape(input.shape.size()), Shape(input.shape.size()), mode.reference,
                             params.element("constant_value", input.dtype)};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    padding.before[axes[i]] = pads[i];
    padding.after[axes[i]] = pads[axes.size() + i];
  }
  return padding;
}

void define_pad(Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  const Mode& mode = *std::ranges::find(modes, params.text("mode"), &Mode::name);
  const reference::Padding padding = read_padding(params, input, mode);

  CopyProblem problem{.element_bytes = size_of(input.dtype),
                      .source_elements = input.elements(),
                      .border = mode.border,
                      .fill = padding.constant};
  const Shape strides = dense_strides(input.shape);
  Shape shape;
  std::int64_t elements_kept = 1;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    const std::int64_t before = padding.before[axis];
    const std::int64_t after = padding.after[axis];
    const std::int64_t skipped = std::max<std::int64_t>(-before, 0);
    const std::int64_t kept = input.shape[axis] - skipped + std::min<std::int64_t>(after, 0);
    if (kept < 0) {
      throw bad_input("parameter 'pads' crops {} from axis {}; wanted at most its extent, {}",
                      input.shape[axis] - kept, axis, input.shape[axis]);
    }
    shape.push_back(before + input.shape[axis] + after);
    if (kept == 0 && shape.back() > 0 && mode.border != Border::constant) {
      throw bad_input("parameter 'mode' is {}, but axis {} has no element to repeat; wanted constant",
                      mode.name, axis);
    }
    elements_kept *= kept;
    problem.source_offset += skipped * strides[axis];
    problem.axes.push_back({shape.back(), strides[axis], kept, before + skipped});
  }
  if (elements_kept == 0) problem.source_offset = 0;

  set_output(operation, 0, {input.dtype, shape});
  count_bytes(operation, elements_kept * size_of(input.dtype));
  lower_to(operation, problem);
  operation.reference = [padding](std::span<const Tensor> inputs, int, Range range) {
    return reference::pad(inputs[0], padding, range);
  };
}

}  // namespace

std::vector<OperatorSchema> pad_operators() {
  std::vector<std::string> mode_names;
  mode_names.reserve(modes.size());
  for (const Mode& mode : modes) mode_names.emplace_back(mode.name);
  return {
      {.name = "pad",
       .group = "Movement",
       .summary = "Adds a border, or crops",
       .inputs = {{"x", "The data"}},
       .outputs = {{"y", "The padded data"}},
       .params =
           {ParamSchema{.name = "pads",
                        .kind = ParamKind::integers,
                        .help =
                            "What to add at the start of each padded axis, then at the end of each; negative "
                            "crops first; one number stands for all",
                        .required = true,
                        .pytorch_note = "PyTorch lists start and end in pairs, from the last axis backwards"}
                .from_input(1),
            {.name = "mode",
             .kind = ParamKind::choice,
             .default_value = "constant",
             .help = "What the border holds, as in numpy.pad",
             .choices = mode_names,
             .pytorch_note = "PyTorch calls edge replicate, and wrap circular"},
            ParamSchema{"constant_value", ParamKind::element, "0", "The border's value in constant mode"}
                .from_input(2),
            ParamSchema{"axes", ParamKind::integers, "", "The padded axes; by default all"}.from_input(3)},
       .types = storable_types(),
       .example = {{"rand:{T}:2x4x5"}, {"pads=2", "axes=1,2", "mode=reflect"}},
       .define = define_pad}};
}

}  // namespace tensorop
