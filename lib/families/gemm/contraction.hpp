#pragma once

// The one description of a batch of GEMMs. Matrix products and convolutions, of floats and of bytes, are
// lowered to it, and every GEMM kernel is planned from it.

#include <array>
#include <optional>

#include "families/gemm/layout.hpp"
#include "families/gemm/problem.hpp"

namespace tensorop {

/// Numbers that go with the output's elements, such as a bias or scales. The layout has the output's axes,
/// with a stride of 0 along those on which it broadcasts.
struct Table {
  DType dtype = DType::f32;
  Layout layout;

  bool operator==(const Table&) const = default;
};

/// Elements that are codes of a few bits, packed along K with the first in a byte's lowest bits. Each block
/// of them has its own scale and zero point. Zero points that are u8 are packed alike, from a new byte in
/// each row; without any, the zero point is the middle code.
struct Blocks {
  int bits = 4;
  std::int64_t length = 32;  ///< A power of two, from 16 on.

  bool operator==(const Blocks&) const = default;
};

/// How numbers are stored: each is (element - zero point) * scale, as far as there are such tables.
struct Format {
  DType dtype = DType::f32;
  std::optional<Table> zero_point;
  std::optional<Table> scale;
  std::optional<Blocks> blocks;  ///< If so, `dtype` is that of the scales, and of the decoded numbers.
  /// For gemm_wgmma: the 8-bit type of which each element is really two, neighbours along K.
  std::optional<DType> pairs_of;

  bool operator==(const Format&) const = default;
};

/// Makes an operand the im2col matrix of some images, with a row for each window and a column for each
/// channel and tap. The operand's layout is then the images': its rows are {images, pixels}, and its columns
/// the channels.
struct Patches {
  std::vector<WindowAxis> axes;
  bool transposed = false;  ///< As in ConvProblem.
  bool channels_last = false;

  /// The product of one field over the axes, and each axis's.
  [[nodiscard]] std::int64_t total(std::int64_t WindowAxis::*field) const { return product(each(field)); }
  [[nodiscard]] Shape each(std::int64_t WindowAxis::*field) const;
  /// Whether each window is just the pixel at its own place.
  [[nodiscard]] bool are_pixels() const;
  bool operator==(const Patches&) const = default;
};

/// A or B. Its rows are the output's rows or columns, and its columns are K.
struct Factor {
  Layout layout;
  Format format;
  std::optional<Patches> patches;
  /// If it is to be packed: the matrix whose dense copy, with aligned rows, `layout` is a view of.
  std::optional<Layout> source;
  bool constant = false;  ///< As GemmHints::constant_weights.

  [[nodiscard]] std::int64_t depth() const;
  /// Elements to the next row and to the next column, along the innermost axis of each.
  [[nodiscard]] std::int64_t mn_stride() const { return layout.rows.back().stride; }
  [[nodiscard]] std::int64_t k_stride() const { return layout.columns.back().stride; }
  /// Whether neighbours along K are neighbours in memory.
  [[nodiscard]] bool k_major() const { return k_stride() == 1; }
  bool operator==(const Factor&) const = default;
};

/// What becomes of each sum: alpha * sum + beta * addend, stored in the format `result`. Between
/// quantised factors, the addend is an i32 that joins the sum before any scale does.
struct Epilogue {
  Format result;
  double alpha = 1;
  std::optional<Table> addend;
  double beta = 1;
  std::optional<int> linked_operands;  ///< As in GemmHints.

  bool operator==(const Epilogue&) const = default;
};

/// output = epilogue(A transpose(B)). Until `bound`, each layout's slot is an input whose number is a place
/// among the problem's reads.
struct Contraction {
  Shape batch;                    ///< At least one axis.
  std::array<Factor, 2> factors;  ///< One may have more columns than the other, which are zeros.
  Layout output;                  ///< Fills a dense tensor.
  Epilogue epilogue;

  [[nodiscard]] DType dtype() const { return factors[0].format.dtype; }
  [[nodiscard]] DType result() const { return epilogue.result.dtype; }
  [[nodiscard]] std::int64_t m() const { return length_of(output.rows); }
  [[nodiscard]] std::int64_t n() const { return length_of(output.columns); }
  [[nodiscard]] std::int64_t k() const { return std::min(factors[0].depth(), factors[1].depth()); }
  [[nodiscard]] std::int64_t outputs() const { return product(batch) * m() * n(); }
  /// The factor that has patches; null in a matrix product.
  [[nodiscard]] const Factor* images() const;
  /// Equal terms all round the same way. From here on, that shows in a run of 256 of them.
  [[nodiscard]] bool has_long_sums() const { return dtype() == DType::f32 && k() > (1 << 17); }

  /// The layouts of the factors' tables and the epilogue's.
  [[nodiscard]] std::vector<Layout*> tables();
  /// With the factors exchanged, and so the output's rows and columns.
  [[nodiscard]] Contraction transposed() const;
  /// Of a convolution whose images are B: with a GEMM for each image.
  [[nodiscard]] Contraction with_images_as_batch() const;
  /// With the values that the problem reads as its slots.
  [[nodiscard]] Contraction bound(std::span<const ValueId> reads) const;

  bool operator==(const Contraction&) const = default;
};

/// A batch axis of each operand is one of the contraction's.
Contraction contraction_of(const MatMulProblem& problem);
/// The weights are A, with columns of {channels, taps}; the images are B; and the groups are the batch.
Contraction contraction_of(const ConvProblem& conv);

/// A product with neighbouring batch axes merged, and with those on which only A varies taken into M.
Contraction with_merged_batch(Contraction gemm);

/// Gives a launch what epilogue.inc expects.
void define_epilogue(const Contraction& gemm, LaunchBuilder& launch);

/// Gives a launch the windows' axes, as every kernel that works out a patch's pixels names them.
void describe_patches(const Patches& patches, LaunchBuilder& launch);

/// A dense copy of a matrix, with rows that are filled up with zeros to a multiple of `lanes`; or its own
/// slot, if it is that already. Its columns are one axis.
ValueId in_whole_chunks(const Layout& matrix, DType type, int lanes, Destination& to);

/// Makes a factor's lines in memory begin at multiples of `lanes`, by a copy if they do not.
void align_lines(Factor& factor, const Shape& batch, int lanes, Destination& to);

}  // namespace tensorop
