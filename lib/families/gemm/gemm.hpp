#pragma once

// What matrix products and convolutions both come down to: a batch of [rows, depth] times [depth, columns].

#include "families/window/problem.hpp"
#include "plan/launch_builder.hpp"
#include "plan/plan.hpp"

namespace tensorop {

/// One side of a product: a's rows or b's columns, each a line of `depth` elements. Strides count elements.
struct Factor {
  ValueId slot;
  Shape batch_strides;
  std::int64_t line_stride = 0;
  std::int64_t depth_stride = 0;
  /// Whether each line is what one window covers of channels-last images. Pixels are line_stride apart.
  bool patches = false;

  /// Whether neighbours in memory are neighbours in the sum, and not in different lines.
  [[nodiscard]] bool along() const { return depth_stride == 1; }
};

/// Where the output's elements lie, or those that are added to them.
struct Placement {
  Shape batch_strides;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 1;
};

struct Product {
  DType dtype = DType::f32;
  DType result = DType::f32;
  Shape batch;  ///< At least one axis.
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::int64_t depth = 1;
  std::array<Factor, 2> factors;

  Placement output;  ///< Fills a dense tensor, and its columns are neighbours.
  /// If not 0, only so many columns are neighbours, and the next begin image_stride further on.
  std::int64_t image_columns = 0;
  std::int64_t image_stride = 0;
  double alpha = 1;
  std::optional<ValueId> addend;
  Placement addend_placement;
  double beta = 1;

  /// For a factor of patches, whose depth is the taps times `channels`.
  std::vector<WindowAxis> windows;
  std::int64_t channels = 0;
  bool transposed = false;

  [[nodiscard]] std::int64_t outputs() const { return product(batch) * rows * columns; }
};

/// The tiled kernels' choices, the best guess first.
std::vector<Choice> tiled_choices(const Product& product, const Limits& limits);

/// How many elements a tiled kernel reads at once. Every line of its factors begins at a multiple of it, and
/// where they are read along, they are filled up to one with zeros.
int factor_lanes(const Choice& choice);

void emit_tiled(const Product& product, const Choice& choice, Destination& to);

/// Each of a's rows times the whole of b, at any alignment.
std::vector<Choice> vector_choices(const Product& product, const Limits& limits);
void emit_vectors(const Product& product, const Choice& choice, Destination& to);

/// How a sum is cut: a launch takes `parts` pieces of `length` side by side, and the next adds to those.
struct SumPlan {
  std::int64_t parts = 1;
  std::int64_t length = 1;
  std::int64_t launches = 1;

  /// Into about `wanted_parts`, each a multiple of `step`, and none longer than `longest`.
  SumPlan(std::int64_t depth, std::int64_t wanted_parts, std::int64_t step, std::int64_t longest);
};

/// The most columns that one aligned store can hold, up to `most`.
int output_lanes(const Product& product, const SumPlan& sum, int most);

/// Gives a launch what product_output.cl and .glsl expect, and adds it to the plan as often as the sum needs.
void add_product_launches(const Product& product, const SumPlan& sum, int lanes, LaunchBuilder launch,
                          std::int64_t groups, Destination& to);

}  // namespace tensorop
