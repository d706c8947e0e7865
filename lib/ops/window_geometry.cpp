#include "ops/window_geometry.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "families/window/problem.hpp"
#include "ops/common.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

constexpr std::string_view each_axis = "one for each axis of the kernel";

std::int64_t floor_divide(std::int64_t value, std::int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

std::int64_t ceil_divide(std::int64_t value, std::int64_t divisor) {
  return floor_divide(value + divisor - 1, divisor);
}

void pad_to_same(WindowAxis& axis, bool extra_at_end) {
  axis.output = ceil_divide(axis.input, axis.stride);
  const std::int64_t total = std::max<std::int64_t>(reach(axis, axis.output) - axis.input, 0);
  axis.pad_before = extra_at_end ? total / 2 : total - total / 2;
  axis.pad_after = total - axis.pad_before;
}

void count_windows(WindowAxis& axis, bool ceil_mode, bool may_be_small, std::size_t position) {
  const std::int64_t padded = axis.pad_before + axis.input + axis.pad_after;
  const std::int64_t room = padded - reach(axis, 1);
  axis.output = 1 + (ceil_mode || (may_be_small && room < 0) ? ceil_divide(room, axis.stride)
                                                             : floor_divide(room, axis.stride));
  if (ceil_mode && (axis.output - 1) * axis.stride >= axis.pad_before + axis.input) --axis.output;
  if (axis.output < (may_be_small ? 0 : 1)) {
    throw bad_input(
        "parameter 'kernel_shape' gives a window that spans {} on spatial axis {}; wanted at most the "
        "padded extent, {}",
        reach(axis, 1), position, padded);
  }
}

/// All but each axis's `output`.
std::vector<WindowAxis> read_axes(Params& params, const Shape& extents, const Shape& kernel) {
  const std::size_t count = extents.size();
  const Shape strides = params.integers("strides", count, each_axis, {1, max_span});
  const Shape dilations = params.integers("dilations", count, each_axis, {1, max_span});
  const Shape pads = params.integers(
      "pads", 2 * count, "the start of each axis of the kernel, then the end of each", {0, max_span});
  const std::string auto_pad = params.text("auto_pad");
  if (auto_pad != "NOTSET" && pads != Shape(pads.size(), 0)) {
    throw bad_input("parameter 'pads' is [{}] and 'auto_pad' is {}; wanted only one of them",
                    fmt::join(pads, ","), auto_pad);
  }

  std::vector<WindowAxis> axes;
  for (std::size_t i = 0; i < count; ++i) {
    if (saturating_product(kernel[i] - 1, dilations[i]) >= max_span) {
      throw bad_input("parameter 'dilations' spreads {} taps {} apart; wanted a window that spans at most {}",
                      kernel[i], dilations[i], max_span);
    }
    const WindowAxis axis{.input = extents[i],
                          .kernel = kernel[i],
                          .stride = strides[i],
                          .dilation = dilations[i],
                          .pad_before = pads[i],
                          .pad_after = pads[count + i]};
    axes.push_back(axis);
  }
  return axes;
}

}  // namespace

std::vector<ParamSchema> window_params() {
  return {
      {.name = "strides",
       .kind = ParamKind::integers,
       .default_value = "1",
       .help = "Step between windows on each spatial axis; one number stands for all",
       .pytorch_note = "PyTorch's pools default to the kernel's size"},
      {.name = "pads",
       .kind = ParamKind::integers,
       .default_value = "0",
       .help =
           "Padding at the start of each spatial axis, then at the end of each; one number stands for all",
       .pytorch_note = "PyTorch's padding=(a, b) is pads=a,b,a,b"},
      {.name = "auto_pad",
       .kind = ParamKind::choice,
       .default_value = "NOTSET",
       .help = "SAME pads so that output = ceil(input / stride), the odd one at the end (UPPER) or the start "
               "(LOWER); VALID does not pad",
       .choices = {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"}},
      {.name = "dilations",
       .kind = ParamKind::integers,
       .default_value = "1",
       .help = "Step between a window's taps on each spatial axis; one number stands for all"},
  };
}

std::vector<WindowAxis> place_windows(Params& params, const Shape& extents, const Shape& kernel,
                                      bool ceil_mode, bool may_be_small) {
  std::vector<WindowAxis> axes = read_axes(params, extents, kernel);
  const std::string auto_pad = params.text("auto_pad");
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (auto_pad.starts_with("SAME")) {
      pad_to_same(axes[i], auto_pad == "SAME_UPPER");
    } else {
      // ONNX's output shape for VALID is the same in both modes.
      count_windows(axes[i], ceil_mode && auto_pad == "NOTSET", may_be_small, i);
    }
  }
  return axes;
}

std::vector<WindowAxis> spread_windows(Params& params, const Shape& extents, const Shape& kernel) {
  std::vector<WindowAxis> axes = read_axes(params, extents, kernel);
  const std::string auto_pad = params.text("auto_pad");
  const Shape extra = params.integers("output_padding", axes.size(), each_axis, {0, max_span});
  const Shape wanted = params.has("output_shape")
                           ? params.integers("output_shape", axes.size(), each_axis, {1, max_span})
                           : Shape();
  for (std::size_t i = 0; i < axes.size(); ++i) {
    WindowAxis& axis = axes[i];
    if (axis.input == 0 || saturating_product(axis.input, axis.stride) > max_span) {
      throw bad_input("spatial axis {} has {} positions, {} apart in the output; wanted them to span 1 to {}",
                      i, axis.input, axis.stride, max_span);
    }
    const std::int64_t whole = reach(axis, axis.input) + extra[i];
    axis.output = whole - axis.pad_before - axis.pad_after;
    if (!wanted.empty() || auto_pad.starts_with("SAME")) {
      axis.output = wanted.empty() ? axis.input * axis.stride : wanted[i];
      // Where the output is the longer, SAME adds at both ends, and output_shape alone only at the end.
      const std::int64_t cut =
          auto_pad.starts_with("SAME") ? whole - axis.output : std::max<std::int64_t>(whole - axis.output, 0);
      axis.pad_before = auto_pad == "SAME_UPPER" ? floor_divide(cut, 2) : ceil_divide(cut, 2);
      axis.pad_after = cut - axis.pad_before;
    }
    if (axis.output < 1) {
      throw bad_input("parameter 'pads' cuts {} and {} from spatial axis {}; wanted less than its extent, {}",
                      axis.pad_before, axis.pad_after, i, whole);
    }
  }
  return axes;
}

void require_input_in_every_window(const WindowAxis& axis, std::size_t position) {
  const auto check = [&](std::int64_t window) {
    const std::int64_t start = window * axis.stride - axis.pad_before;
    const std::int64_t tap = start < 0 ? ceil_divide(-start, axis.dilation) : 0;
    if (tap >= axis.kernel || start + tap * axis.dilation >= axis.input) {
      throw bad_input(
          "parameter 'pads' ({} before, {} after) leaves window {} on spatial axis {} with no input "
          "element (extent {}, kernel {}, dilation {}); wanted one in every window",
          axis.pad_before, axis.pad_after, window, position, axis.input, axis.kernel, axis.dilation);
    }
  };
  if (axis.output == 0) return;
  check(0);
  check(axis.output - 1);
  // Taps further apart than the input is long can straddle it. Their phase repeats, or misses, this soon.
  if (axis.dilation <= axis.input) return;
  for (std::int64_t window = 1; window < axis.output && window <= axis.input; ++window) check(window);
}

std::int64_t positions_read(const WindowAxis& axis) {
  if (axis.output == 0) return 0;
  if (axis.dilation == 1 && axis.stride <= axis.kernel) {
    return std::min(axis.input, (axis.output - 1) * axis.stride + axis.kernel - axis.pad_before);
  }
  // Positions are window * stride + tap * dilation - pad_before. Loop over the term with fewer values.
  struct Term {
    std::int64_t count;
    std::int64_t step;
  };
  Term outer{axis.output, axis.stride};
  Term inner{axis.kernel, axis.dilation};
  if (outer.count > inner.count) std::swap(outer, inner);
  const std::int64_t divisor = std::gcd(outer.step, inner.step);

  std::int64_t total = 0;
  for (std::int64_t i = 0; i < outer.count; ++i) {
    // (i, j) is the same position as (i - inner.step / divisor, j + outer.step / divisor), counted already.
    const std::int64_t first_new = i < inner.step / divisor ? 0 : inner.count - outer.step / divisor;
    const std::int64_t start = i * outer.step - axis.pad_before;
    const std::int64_t first = std::max({std::int64_t{0}, first_new, ceil_divide(-start, inner.step)});
    const std::int64_t end = std::min(inner.count, ceil_divide(axis.input - start, inner.step));
    total += std::max<std::int64_t>(end - first, 0);
  }
  return total;
}

}  // namespace tensorop
