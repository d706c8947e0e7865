#include <cmath>

#include "families/map/formulas.hpp"
#include "ops/index_kernels.hpp"
#include "ops/operators.hpp"
#include "reference/signals.hpp"

namespace tensorop {
namespace {

DType filter_type(const Params& params) {
  return require_among("parameter 'output_datatype'", params.type("output_datatype"), numeric_types());
}

void define_window(double b, double c, Params& params, Operation& operation) {
  const TensorInfo output{filter_type(params), {params.integer("size", {0, max_span})}};
  const std::int64_t period = output.shape[0] == 1 && !params.flag("periodic")
                                  ? 0
                                  : output.shape[0] - (params.flag("periodic") ? 0 : 1);
  const DType real = output.dtype == DType::f64 ? DType::f64 : DType::f32;
  set_output(operation, 0, output);
  count_bytes(operation, 0);
  operation.sum_length = 1;
  lower_to(operation, GenerateProblem{.kernel = "cosine_window",
                                      .output = output,
                                      .numbers = {{"period", period}},
                                      .elements = {{"constant", float_bits(real, 1 - 2 * b)},
                                                   {"linear", float_bits(real, 2 * b - 8 * c)},
                                                   {"square", float_bits(real, 8 * c)}},
                                      .computes_in = real});
  operation.reference = [=](std::span<const Tensor>, int, Range range) {
    return reference::cosine_window(b, c, period, output.dtype, range);
  };
}

// The bins at which the filters begin, peak and end. Like a shape, they follow from the parameters alone.
Shape mel_edges(const Params& params, std::int64_t filters, std::int64_t length) {
  const double lower = params.finite_real("lower_edge_hertz", 0);
  const double upper = params.finite_real("upper_edge_hertz", lower);
  const auto rate = static_cast<double>(params.integer("sample_rate", {1, max_span}));
  if (upper > rate)
    throw bad_input(
        "parameter 'upper_edge_hertz' is {}; wanted at most the sample rate, {}, and usually half of it",
        upper, rate);
  const auto mel = [](double hertz) { return 2595 * std::log10(1 + hertz / 700); };
  const double step = (mel(upper) - mel(lower)) / static_cast<double>(filters + 2);
  Shape edges;
  for (std::int64_t i = 0; i < filters + 2; ++i) {
    const double hertz = 700 * (std::pow(10, (mel(lower) + static_cast<double>(i) * step) / 2595) - 1);
    edges.push_back(static_cast<std::int64_t>(static_cast<double>(length + 1) * hertz / rate));
  }
  return edges;
}

void define_mel_weights(Params& params, Operation& operation) {
  const std::int64_t filters = params.integer("num_mel_bins", {0, 1 << 20});
  const std::int64_t length = params.integer("dft_length", {0, 1 << 30});
  const TensorInfo output{filter_type(params), {length / 2 + 1, filters}};
  const Shape edges = mel_edges(params, filters, length);
  set_output(operation, 0, output);
  count_bytes(operation, 0);
  operation.sum_length = 1;
  const TensorInfo table{DType::i64, {filters + 2}};
  Lowering lowering;
  const ValueId on_device = lowering.add_temporary(table);
  const GenerateProblem weights{.kernel = "mel_weights",
                                .output = output,
                                .inputs = {{"edges", table}},
                                .extents = {{"filters", filters}},
                                .computes_in = output.dtype};
  lowering.steps = {{TableProblem{edges}, {}, {on_device}}, {weights, {on_device}, {ValueId::output(0)}}};
  lower_to_steps(operation, lowering);
  operation.reference = [=](std::span<const Tensor>, int, Range range) {
    return reference::mel_weights(edges, output.dtype, range);
  };
}

ParamSchema output_datatype() {
  return {"output_datatype", ParamKind::type, "f32",
          "The result's type; an integer is 1 at a peak, and else 0"};
}

OperatorSchema cosine_window(std::string name, std::string summary, double b, double c = 0) {
  return {.name = std::move(name),
          .group = "Signals",
          .summary = std::move(summary),
          .outputs = {{"output", "[size]"}},
          .params = {input_param(0, {"size", ParamKind::integer, "", "How many points it has", true}),
                     {"periodic", ParamKind::flag, "1",
                      "Whether point i has x = 2 pi i / size, and not 2 pi i / (size - 1)"},
                     output_datatype()},
          .types = numeric_types(),
          .example = {{}, {"size=16", "output_datatype={T}"}},
          .define = std::bind_front(define_window, b, c)};
}

}  // namespace

std::vector<OperatorSchema> signal_filter_operators() {
  return {
      cosine_window("hann_window", "0.5 - 0.5 cos x", 0.5),
      cosine_window("hamming_window", "25/46 - 21/46 cos x", 21.0 / 46),
      cosine_window("blackman_window", "0.42 - 0.5 cos x + 0.08 cos 2x", 0.5, 0.08),
      {.name = "mel_weight_matrix",
       .group = "Signals",
       .summary = "Triangular filters that take a one-sided spectrum to the mel scale",
       .outputs = {{"output", "[dft_length / 2 + 1, num_mel_bins]"}},
       .params =
           {input_param(0, {"num_mel_bins", ParamKind::integer, "", "How many filters there are", true}),
            input_param(1, {"dft_length", ParamKind::integer, "", "The transform's length", true}),
            input_param(2, {"sample_rate", ParamKind::integer, "", "Samples a second", true}),
            input_param(3, {"lower_edge_hertz", ParamKind::real, "", "Where the first filter begins", true}),
            input_param(
                4, {"upper_edge_hertz", ParamKind::real, "", "A bound on where the last one ends", true}),
            output_datatype()},
       .types = numeric_types(),
       .example = {{},
                   {"num_mel_bins=4", "dft_length=32", "sample_rate=8000", "lower_edge_hertz=0",
                    "upper_edge_hertz=4000", "output_datatype={T}"}},
       .define = define_mel_weights},
  };
}

}  // namespace tensorop
