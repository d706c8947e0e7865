#pragma once

// What operators lower to. A problem is a plain value that says what to compute, and nothing of how.
// Problems need not be tidy: the families merge axes and drop those of extent 1.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tensor/tensor.hpp"

namespace tensorop {

/// What a copy reads beyond the ends of a source axis, as in numpy.pad.
enum class Border { constant, edge, reflect, symmetric, wrap };

/// Output position i along this axis reads source position i - pad_before, of source_extent.
struct CopyAxis {
  std::int64_t extent = 1;
  std::int64_t source_stride = 0;  ///< In elements; may be negative or 0.
  std::int64_t source_extent = 1;  ///< Equal to extent where nothing is padded.
  std::int64_t pad_before = 0;     ///< 0 or more: crop through source_offset and source_extent.
};

/// Fills a dense output from a strided, padded view. Reads: source. Writes: output.
struct CopyProblem {
  int element_bytes = 4;
  std::int64_t source_elements = 0;  ///< Of the whole source tensor.
  std::int64_t source_offset = 0;
  std::vector<CopyAxis> axes;
  Border border = Border::constant;
  Bits fill = 0;
};

/// Writes a dense source into a window of a larger tensor, and nothing else. Reads: source. Writes: target.
struct PasteProblem {
  int element_bytes = 4;
  Shape source;
  Shape target;
  Shape offset;
};

/// A number that a formula takes beside its inputs.
struct Constant {
  DType dtype = DType::f32;
  Bits bits = 0;
};

/// Fills an output of [rows, the sum of `widths`] with inputs of [rows, width], side by side. No width is 0.
/// Reads: inputs. Writes: output.
struct JoinProblem {
  int element_bytes = 4;
  std::int64_t rows = 1;
  Shape widths;

  /// The same as one paste for each input.
  [[nodiscard]] std::vector<PasteProblem> pastes() const;
};

/// Applies a formula to inputs that broadcast to the output's shape. Reads: inputs. Writes: output.
struct MapProblem {
  std::string formula;  ///< A name in the table of formulas.
  std::vector<TensorInfo> inputs;
  TensorInfo output;
  std::vector<Constant> constants;  ///< At most two.
};

/// How many elements become one. Integers are summed in 32 bits, or in 64 if they have that many, and wrap.
struct Reducer {
  enum class Kind {
    max,
    min,
    max_with_index,  ///< Also writes the i64 flat index, in the input, of the first maximum.
    arg_max,         ///< Writes only the i64 position along the reduced axis. A NaN wins.
    arg_min,
    sum,
    product,
    mean,            ///< Of floats, or of bytes and then rounded half away from zero.
    truncated_mean,  ///< Of integers.
    sum_of_squares,
    root_mean_square,
    lp_norm,
    l1_norm,  ///< These two are slower than lp_norm, but no sum overflows or vanishes on the way.
    l2_norm,
    log_sum,
    log_sum_exp,
    inverse_deviation,  ///< 1 / sqrt(variance + epsilon).
  };
  Kind kind = Kind::max;
  double p = 2;          ///< Of lp_norm.
  double epsilon = 0;    ///< Of inverse_deviation.
  bool last = false;     ///< Whether arg_max and arg_min take the last of equals.
  bool partial = false;  ///< Whether the accumulators are written as they are, for another kernel to finish.
  std::optional<DType> result;  ///< A float type to round to, in place of the input's.
};

struct WindowAxis {
  std::int64_t input = 1;
  std::int64_t output = 1;
  std::int64_t kernel = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad_before = 0;
  std::int64_t pad_after = 0;  ///< As declared, without ceil mode's overhang.
};

/// How many input positions a run of windows covers.
constexpr std::int64_t reach(const WindowAxis& axis, std::int64_t windows) {
  return (windows - 1) * axis.stride + (axis.kernel - 1) * axis.dilation + 1;
}

/// Slides a window over an input of [planes, axes..., channels]. Every window holds an input element.
/// Reads: input. Writes: output, and indices for max_with_index.
struct WindowProblem {
  DType dtype = DType::f32;
  Reducer reducer;
  std::int64_t planes = 1;
  std::vector<WindowAxis> axes;  ///< One to three.
  std::int64_t channels = 1;
  bool count_padding = false;         ///< Whether a mean's divisor includes declared padding.
  bool column_major_indices = false;  ///< Whether indices run over `axes` in reverse order.
};

/// The extents of a problem that a smaller one was cut from. Planning for them keeps the order of each sum.
struct Uncut {
  std::int64_t outer = 1;
  std::int64_t terms = 1;  ///< All that become one result, and so a mean's divisor.
  std::int64_t inner = 1;  ///< The smaller one's is this modulo 16, or a multiple of 16.
};

/// Reduces the middle axis, which is not empty, of an input of [outer, length, inner].
/// Reads: input. Writes: output, and indices for max_with_index.
struct ReduceProblem {
  DType dtype = DType::f32;
  Reducer reducer;
  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;
  /// For axes that are not neighbours: what is left is reduced again as each [outer, length, inner].
  std::vector<std::array<std::int64_t, 3>> further;
  std::optional<Uncut> uncut;  ///< Never with `further`.
  bool merges = false;         ///< Whether the input holds a partial reducer's accumulators.
};

/// The same pool as a reduction, if its one window is the whole plane.
std::optional<ReduceProblem> as_reduction(const WindowProblem& pool);

/// Running sums along the middle axis of [outer, length, inner]. Reads: input. Writes: output.
struct ScanProblem {
  DType dtype = DType::f32;
  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;
  bool exclusive = false;
  bool reverse = false;
  /// If so, it also reads the sums to start from: [outer, inner] of the computed type.
  bool carried = false;
};

/// A scale and a bias of one type and size. Flat index i takes their element i / period, modulo the size.
struct Affine {
  Tensor scale;
  Tensor bias;
  std::int64_t period = 1;
};

/// Rescales [outer, length, inner] by statistics of its middle axis. Reads: input. Writes: output.
struct NormalizeProblem {
  enum class Kind {
    softmax,
    log_softmax,
    standardize,
    root_mean_square,
    l1,
    l2,
    local_response,  ///< By (epsilon + alpha * the mean square in a window along the axis) ^ -beta.
  };
  DType dtype = DType::f32;
  DType result = DType::f32;
  Kind kind = Kind::softmax;
  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;
  double epsilon = 0;
  std::optional<Affine> affine;
  /// If given, `standardize` takes these, which repeat along `outer`, in place of the input's own.
  std::vector<double> means;
  std::vector<double> variances;
  std::int64_t window = 1;
  double alpha = 0;
  double beta = 0;
  std::optional<Uncut> uncut;
  bool given_totals = false;  ///< If so, it also reads the totals of normalize.hpp; needs `uncut`.
};

/// Output position i along this axis moves the input by i * data_stride, and the indices by i * index_stride.
struct GatherAxis {
  std::int64_t extent = 1;
  std::int64_t data_stride = 0;
  std::int64_t index_stride = 0;
};

/// Fills a dense output with blocks of the data; an index, which is valid but may count from the end, moves a
/// block along one more axis. Strides count blocks. Reads: data, indices. Writes: output.
struct GatherProblem {
  std::int64_t block_bytes = 4;
  std::int64_t data_blocks = 0;
  int index_bytes = 8;
  std::vector<GatherAxis> axes;
  std::int64_t indexed_extent = 1;
  std::int64_t indexed_stride = 1;
};

/// Each output position along an axis is a weighted sum of `taps` input positions.
struct ResizeAxis {
  std::size_t axis = 0;
  std::int64_t taps = 1;
  std::vector<std::int64_t> positions;  ///< [outputs, taps]; all -1 for an output outside the input.
  std::vector<double> weights;          ///< [outputs, taps]
  std::optional<double> uncut_growth;   ///< Outputs over inputs, of the axis that this one was cut from.

  [[nodiscard]] std::int64_t outputs() const { return std::ssize(positions) / taps; }
};

/// Resamples one or more axes, which are listed in order. Reads: input. Writes: output.
struct ResizeProblem {
  TensorInfo input;
  std::vector<ResizeAxis> axes;
  bool interpolate = true;  ///< Otherwise there is one tap, and elements are only moved.
  Bits outside = 0;
};

/// Where one output row or column lies in the image: `weight` of the way from `low` to `high`.
struct Tap {
  std::int64_t low = 0;
  std::int64_t high = 0;
  float weight = 0;
  bool inside = true;
};

/// Samples an image of [N, H, W, C] on one grid for each box. Reads: image. Writes: f32 [boxes, rows,
/// columns, C].
struct SampleProblem {
  TensorInfo image;
  std::vector<std::int64_t> box_images;  ///< For each box, its index in N.
  std::vector<Tap> rows;                 ///< [boxes, rows]
  std::vector<Tap> columns;              ///< [boxes, columns]
  bool interpolate = true;               ///< Otherwise only `low` is read.
  float outside = 0;                     ///< The result where a row or a column is not inside.
};

/// alpha * a b + beta * c, over the last two axes. The others, of which a and b have equally many, broadcast.
/// Reads: a, b, and c if there is one. Writes: output.
struct MatMulProblem {
  DType dtype = DType::f32;
  DType result = DType::f32;  ///< The same, or the type that it is computed in.
  Shape a;                    ///< As stored.
  Shape b;
  bool transpose_a = false;
  bool transpose_b = false;
  double alpha = 1;
  double beta = 1;
  std::optional<std::array<std::int64_t, 2>> c;  ///< The output's rows or 1, and its columns or 1.
};

/// ONNX's Conv or ConvTranspose, whose order the weights are in. Padding counts as zeros.
/// Reads: input, weights, and the bias if there is one. Writes: output.
struct ConvProblem {
  DType dtype = DType::f32;
  DType result = DType::f32;  ///< The same, or the type that it is computed in.
  std::int64_t images = 1;
  std::int64_t groups = 1;
  std::int64_t input_channels = 1;  ///< In one group.
  std::int64_t output_channels = 1;
  std::vector<WindowAxis> axes;  ///< One to three.
  bool channels_last = false;
  bool has_bias = false;
  /// If so, input i and tap t add to output i * stride + t * dilation - pad_before.
  bool transposed = false;
  bool finite_weights = true;  ///< Matters only if transposed.
};

using Problem = std::variant<CopyProblem, PasteProblem, JoinProblem, MapProblem, WindowProblem, ReduceProblem,
                             SampleProblem, ScanProblem, NormalizeProblem, GatherProblem, ResizeProblem,
                             MatMulProblem, ConvProblem>;

/// One problem, with the operator's inputs that it reads and the outputs that it writes, by position.
struct Step {
  Problem problem;
  std::vector<int> reads;
  std::vector<int> writes;
};

/// An output that holds an input's data before the steps run.
struct Preset {
  int output = 0;
  int input = 0;
};

/// A whole operator. A step that has nothing to write is skipped.
struct Lowering {
  std::vector<Step> steps;
  std::vector<Preset> presets;
};

}  // namespace tensorop
