#pragma once

// What operators lower to. A problem is a plain value that says what to compute, and nothing of how.
// Problems need not be tidy: the families merge axes and drop those of extent 1.

#include <cstdint>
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

/// Applies a formula to inputs that broadcast to the output's shape. Reads: inputs. Writes: output.
struct MapProblem {
  std::string formula;  ///< A name in the table of formulas.
  std::vector<TensorInfo> inputs;
  TensorInfo output;
};

/// How many elements become one.
struct Reducer {
  enum class Kind {
    max,
    max_with_index,  ///< Also writes the i64 flat index, in the input, of the first maximum.
    mean,
    root_mean_square,
    lp_norm,
  };
  Kind kind = Kind::max;
  double p = 2;  ///< Of lp_norm.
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

/// Reduces the middle axis, which is not empty, of an input of [outer, length, inner].
/// Reads: input. Writes: output, and indices for max_with_index.
struct ReduceProblem {
  DType dtype = DType::f32;
  Reducer reducer;
  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;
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

using Problem =
    std::variant<CopyProblem, PasteProblem, MapProblem, WindowProblem, ReduceProblem, SampleProblem>;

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
