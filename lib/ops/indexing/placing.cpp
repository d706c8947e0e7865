// Operators in which an element's coordinates say where it comes from.

#include <fmt/format.h>

#include <algorithm>

#include "ops/index_kernels.hpp"
#include "ops/operators.hpp"
#include "reference/indexing.hpp"
#include "reference/movement.hpp"

namespace tensorop {
namespace {

void define_trilu(Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  if (input.rank() < 2) throw bad_input("the input is {}; wanted at least two axes", describe(input));
  const std::int64_t rows = input.shape[input.rank() - 2];
  const std::int64_t columns = input.shape.back();
  const std::int64_t k = std::clamp(params.integer("k"), -rows, columns);
  const bool upper = params.flag("upper");
  set_output(operation, 0, input);

  // The elements of a matrix whose diagonal is at most `last`: a triangle, without its corners beyond the
  // matrix.
  const auto up_to = [&](std::int64_t last) {
    const auto triangle = [](std::int64_t side) {
      return side <= 0 ? 0 : 0.5 * static_cast<double>(side) * static_cast<double>(side + 1);
    };
    const std::int64_t side = rows + last;
    return static_cast<std::int64_t>(triangle(side) - triangle(side - rows) - triangle(side - columns) +
                                     triangle(side - rows - columns));
  };
  const std::int64_t matrices = split_at(input.shape, 0, input.rank() - 2).length;
  count_bytes(operation,
              matrices * (upper ? rows * columns - up_to(k - 1) : up_to(k)) * size_of(input.dtype));
  const TensorInfo pieces{piece_type(size_of(input.dtype)), input.shape};
  lower_to(operation,
           GenerateProblem{.kernel = "band",
                           .output = pieces,
                           .inputs = {{"data", pieces, true}},
                           .extents = {{"rows", rows}, {"columns", columns}},
                           .numbers = {{"least", upper ? k : -rows}, {"most", upper ? columns : k}},
                           .chunk_bytes = 16});
  operation.reference = [=](std::span<const Tensor> inputs, int, Range range) {
    return reference::trilu(inputs[0], k, upper, range);
  };
}

void define_reverse_sequence(Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  const TensorInfo& lengths = index_input(operation, 1, "sequence_lens");
  const std::int64_t time = params.integer("time_axis", {0, 1});
  if (params.integer("batch_axis", {0, 1}) == time)
    throw bad_input("parameters 'batch_axis' and 'time_axis' are both {}; wanted 0 and 1, in either order",
                    time);
  if (input.rank() < 2 || lengths.shape != Shape{input.shape[1 - time]}) {
    throw bad_input(
        "the input is {} and 'sequence_lens' {}; wanted at least two axes, and a length for each position on "
        "axis {}",
        describe(input), describe(lengths), 1 - time);
  }
  require_within(operation, 1, "sequence_lens", {ValidValues::Kind::within, 0, input.shape[time]},
                 "the extent of the time axis");
  set_output(operation, 0, input);
  count_bytes(operation, input.bytes() + lengths.bytes());
  const std::int64_t block_bytes = split_at(input.shape, 0, 2).inner * size_of(input.dtype);
  const DType piece = piece_type(block_bytes);
  lower_to(operation,
           GenerateProblem{.kernel = "reverse_sequence",
                           .output = in_pieces(input, piece),
                           .inputs = {{"data", in_pieces(input, piece)}, {"lengths", lengths}},
                           .constants = {{"TIME_FIRST", 1 - time}},
                           .extents = {{"second", input.shape[1]}, {"inner", block_bytes / size_of(piece)}}});
  operation.reference = [time](std::span<const Tensor> inputs, int, Range range) {
    return reference::reverse_sequence(inputs[0], inputs[1], time, range);
  };
}

void define_center_crop_pad(Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  params.default_to("axes", first_axes(input.shape.size()));
  const std::vector<std::size_t> axes = resolve_axes("axes", params.integers("axes"), input);
  const Shape wanted = params.integers("shape", axes.size(), "one for each of the axes", {0, max_span});
  Shape shape = input.shape;
  for (std::size_t i = 0; i < axes.size(); ++i) shape[axes[i]] = wanted[i];
  set_output(operation, 0, {input.dtype, shape});

  CopyProblem problem = strided_copy(input, shape, dense_strides(input.shape));
  reference::Padding padding;
  std::int64_t kept = 1;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    // Truncating leaves the odd one at the end, whether it is added or cut.
    const std::int64_t before = (shape[i] - input.shape[i]) / 2;
    padding.before.push_back(before);
    padding.after.push_back(shape[i] - input.shape[i] - before);
    CopyAxis& axis = problem.axes[i];
    axis.source_extent = std::min(shape[i], input.shape[i]);
    axis.pad_before = std::max<std::int64_t>(before, 0);
    problem.source_offset += (axis.pad_before - before) * axis.source_stride;
    kept *= axis.source_extent;
  }
  if (kept == 0) problem.source_offset = 0;
  count_bytes(operation, kept * size_of(input.dtype));
  lower_to(operation, problem);
  operation.reference = [padding](std::span<const Tensor> inputs, int, Range range) {
    return reference::pad(inputs[0], padding, range);
  };
}

std::vector<reference::PoolAxis> col2im_axes(Params& params) {
  constexpr std::int64_t most = INT32_MAX;
  const Shape image = params.integers("image_shape", {1, most});
  const std::size_t rank = image.size();
  if (rank == 0) throw bad_input("parameter 'image_shape' is empty; wanted the extent of each spatial axis");
  constexpr std::string_view each = "one for each axis of the image";
  const Shape block = params.integers("block_shape", rank, each, {1, most});
  const Shape strides = params.integers("strides", rank, each, {1, most});
  const Shape dilations = params.integers("dilations", rank, each, {1, most});
  const Shape pads = params.integers("pads", 2 * rank,
                                     "the start of each axis of the image, then the end of each", {0, most});
  std::vector<reference::PoolAxis> axes;
  for (std::size_t i = 0; i < rank; ++i) {
    const std::int64_t padded = image[i] + pads[i] + pads[rank + i];
    const std::int64_t span = (block[i] - 1) * dilations[i] + 1;
    if (span > padded)
      throw bad_input("a block spans {} on spatial axis {}; wanted at most the padded extent, {}", span, i,
                      padded);
    axes.push_back({image[i], (padded - span) / strides[i] + 1, block[i], strides[i], dilations[i], pads[i],
                    pads[rank + i]});
  }
  return axes;
}

void define_col2im(Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  const std::vector<reference::PoolAxis> axes = col2im_axes(params);
  GenerateProblem problem{.kernel = "col2im",
                          .inputs = {{"columns", input}},
                          .constants = {{"RANK", std::ssize(axes)}},
                          .computes_in = input.dtype};
  std::int64_t taps = 1;
  std::int64_t windows = 1;
  std::int64_t tries = 1;
  for (const reference::PoolAxis& axis : axes) {
    const std::int64_t own =
        std::min({axis.kernel, axis.output, (axis.kernel - 1) * axis.dilation / axis.stride + 1});
    for (const auto& [name, value] : {std::pair{"image", axis.input},
                                      {"stride", axis.stride},
                                      {"dilation", axis.dilation},
                                      {"tries", own}})
      problem.extent_lists[name].push_back(value);
    for (const auto& [name, value] :
         {std::pair{"block", axis.kernel}, {"windows", axis.output}, {"pad", axis.pad_before}})
      problem.number_lists[name].push_back(value);
    problem.reach = std::max(problem.reach, axis.pad_before + axis.input + axis.pad_after);
    taps = saturating_product(taps, axis.kernel);
    windows = saturating_product(windows, axis.output);
    tries = saturating_product(tries, own);
  }
  if (input.rank() != 3 || input.shape[1] % taps != 0 || input.shape[2] != windows) {
    throw bad_input("the input is {}; wanted [N, a multiple of the block's {} taps, {} blocks]",
                    describe(input), taps, windows);
  }
  Shape shape = problem.extent_lists["image"];
  shape.insert(shape.begin(), {input.shape[0], input.shape[1] / taps});
  set_output(operation, 0, {input.dtype, shape});
  count_bytes(operation, input.bytes());
  operation.flops = input.elements();
  operation.sum_length = is_float(input.dtype) ? tries : 0;
  problem.output = operation.outputs[0];
  problem.numbers = {{"all_tries", tries}, {"all_windows", windows}};
  operation.lower = [problem, tries] {
    constexpr std::int64_t most_terms = 4096;
    if (tries > most_terms)
      throw unsupported("up to {} blocks overlap, and the kernel's limit is {}", tries, most_terms);
    return Lowering{{step_on(problem, 1, 1)}};
  };
  operation.reference = [axes](std::span<const Tensor> inputs, int, Range range) {
    return reference::col2im(inputs[0], axes, range);
  };
}

}  // namespace

std::vector<OperatorSchema> placing_operators() {
  const TensorSchema same{"y", "Of the same type and shape"};
  const std::vector<OperatorSchema> all{
      {.name = "trilu",
       .summary = "The upper or lower triangle of each matrix, and zeros elsewhere",
       .inputs = {{"x", "Matrices in the last two axes"}},
       .outputs = {same},
       .params = {input_param(1, {"k", ParamKind::integer, "0",
                                  "The last diagonal kept; a positive one is above the main one"}),
                  {"upper", ParamKind::flag, "1", "0 keeps the lower triangle"}},
       .types = every_type(),
       .example = {{"rand:{T}:2x4x5"}},
       .define = define_trilu,
       .only_moves = true},
      {.name = "reverse_sequence",
       .summary = "Reverses the first elements of each sequence in a batch",
       .inputs = {{"x", "With the batch and time as its first two axes"},
                  {"sequence_lens", "i32 or i64: how many, for each of the batch"}},
       .outputs = {same},
       .params = {{"batch_axis", ParamKind::integer, "1", "0 or 1"},
                  {"time_axis", ParamKind::integer, "0", "The other"}},
       .types = every_type(),
       .example = {{"rand:{T}:5x3x2", "rand:i64:3:1..5"}},
       .define = define_reverse_sequence,
       .only_moves = true},
      {.name = "center_crop_pad",
       .summary = "Crops, or pads with zeros, about the centre; the odd one is at the end",
       .inputs = {{"x", "The data"}},
       .outputs = {{"y", "With the new extents"}},
       .params = {input_param(1,
                              {"shape", ParamKind::integers, "", "The new extent of each of the axes", true}),
                  {"axes", ParamKind::integers, "", "By default all"}},
       .types = every_type(),
       .example = {{"rand:{T}:7x4x3"}, {"shape=4,7", "axes=0,1"}},
       .define = define_center_crop_pad,
       .only_moves = true},
      {.name = "col2im",
       .summary = "Adds up sliding blocks into an image, as torch.nn.Fold does",
       .inputs = {{"x", "[N, C * taps of a block, blocks]"}},
       .outputs = {{"y", "[N, C, image_shape...]"}},
       .params = {input_param(1,
                              {"image_shape", ParamKind::integers, "", "The image's spatial extents", true}),
                  input_param(2, {"block_shape", ParamKind::integers, "",
                                  "A block's taps on each axis; one number stands for all", true}),
                  {"strides", ParamKind::integers, "1", "Step between blocks"},
                  {"pads", ParamKind::integers, "0",
                   "Padding at the start of each axis, then at the end of each"},
                  {"dilations", ParamKind::integers, "1", "Step between a block's taps"}},
       .types = every_type(),
       .example = {{"rand:{T}:1x8x12"}, {"image_shape=4,5", "block_shape=2"}},
       .define = define_col2im}};
  return in_group("Indexing", {all});
}

}  // namespace tensorop
