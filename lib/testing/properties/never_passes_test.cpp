// Zeros, a negated result, a scaled one and a dropped operand never pass, in any operator that rounds:
// against the reference, as a golden, and inside a model. On ordinary data they all fail.

#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <regex>

#include "harness/cases/request.hpp"
#include "harness/compare/compare_report.hpp"
#include "harness/models/layer_tests.hpp"
#include "ops/registry.hpp"
#include "testing/properties/generator.hpp"
#include "testing/properties/settings.hpp"

namespace tensorop {
namespace {

/// Sizes and forms beyond the operators' own examples. T stands for the type.
constexpr std::array larger_calls{
    "reduce_sum rand:T:16x3000 axes=1",
    "reduce_mean rand:T:3000x16:1..2 axes=0",
    "reduce_prod rand:T:24x200:0.9..1.1 axes=1",
    "reduce_log_sum_exp rand:T:16x300:-4..4 axes=1",
    "cum_sum rand:T:2x2000 axis=1",
    "cum_prod rand:T:8x300:0.9..1.1 axis=1",
    "negative_log_likelihood_loss rand:T:60x5:-4..-1 rand:i64:60:0..4",
    "softmax_cross_entropy_loss rand:T:60x5:-4..-1 rand:i64:60:0..4",
    "softmax rand:T:4x1000:-8..8",
    "log_softmax rand:T:4x1000:-8..8",
    "layer_normalization rand:T:4x768:2..4 rand:T:768:1..2 rand:T:768",
    "rms_normalization rand:T:4x768 rand:T:768:1..2",
    "instance_normalization rand:T:1x3x900 rand:T:3:1..2 rand:T:3",
    "group_normalization rand:T:1x4x500 rand:T:4:1..2 rand:T:4 num_groups=2",
    "lrn rand:T:1x16x6x6 size=5 alpha=1",
    "gelu rand:T:2000:-8..8 approximate=tanh",
    "resize rand:T:1x4x700 scales=1,1.5,1.7 mode=linear",
    "resize rand:T:1x9x300 scales=1,0.7,0.6 mode=cubic antialias=1",
    "grid_sample rand:T:1x3x60x60 rand:T:1x9x20x2",
    "mat_mul rand:T:8x4096 rand:T:4096x8",
    "gemm rand:T:16x1024 rand:T:1024x16 rand:T:16",
    "conv rand:T:1x64x6x6 rand:T:8x64x3x3 rand:T:8 pads=1",
    "conv_transpose rand:T:1x32x6x6 rand:T:32x4x4x4 rand:T:4 strides=2",
    "einsum rand:T:16x300 rand:T:300x20 rand:T:20x16 equation=ij,jk,kl",
    "det rand:T:16x10x10",
    "det rand:T:20x4x4",
    "attention rand:T:1x2x16x64:-2..2 rand:T:1x2x128x64:-2..2 rand:T:1x2x128x64 rand:T:16x128",
    "attention rand:T:1x1x4x32 rand:T:1x1x2048x32 rand:T:1x1x2048x32",
    "rnn rand:T:40x2x3 rand:T:1x8x3 rand:T:1x8x8:-0.5..0.5 rand:T:1x16",
    "gru rand:T:40x2x3 rand:T:1x24x3 rand:T:1x24x8:-0.5..0.5 rand:T:1x48",
    "lstm rand:T:40x2x3 rand:T:1x32x3 rand:T:1x32x8:-0.5..0.5 rand:T:1x64",
    "dft rand:T:1x3000x2",
    "stft rand:T:1x600x1 rand:T:400:1..2 frame_step=100"};

Tensor mapped(const Tensor& tensor, const std::function<double(double)>& function) {
  Tensor result(tensor.info());
  for (std::int64_t i = 0; i < tensor.elements(); ++i)
    result.set_bits(i, float_bits(tensor.dtype(), function(tensor.value(i))));
  return result;
}

TensorSource source_of(const Tensor& tensor) {
  return {.name = "planted",
          .info = tensor.info(),
          .load = [=] { return tensor; },
          .elements = memory_store(tensor)};
}

/// The operator between a product that rounds its first input, and an identity.
class ModelAround {
 public:
  ModelAround(const OpenRequest& request, std::span<const Tensor> inputs) {
    Node main = node_of(request.operation.name);
    for (const auto& item : request.given_params->items())
      main.attributes[item.key()] = std::make_shared<const Json>(item.value());
    for (const Tensor& input : inputs) {
      while (std::ranges::count(main.schema->params, std::ssize(main.inputs), &ParamSchema::onnx_input) > 0)
        main.inputs.push_back(no_slot);
      main.inputs.push_back(add_value(fmt::format("input {}", main.inputs.size()), input));
    }
    if (!inputs.empty() && is_float(inputs[0].dtype())) {
      Node before = node_of("mul");
      Tensor factor(TensorInfo{inputs[0].dtype(), {}});
      factor.set_bits(0, float_bits(factor.dtype(), 0.97));
      before.inputs = {main.inputs[0], add_value("factor", factor)};
      before.outputs = {main.inputs[0] = add_value("before")};
      before.name = "before";
      model_.graph.nodes.push_back(before);
      rounded_ =
          reference_output(configure(*before.schema, nullptr, std::array{inputs[0].info(), factor.info()}),
                           std::array{inputs[0], factor}, 0);
    }
    Node after = node_of("identity");
    after.inputs = main.outputs = {add_value("result")};
    after.outputs = {add_value("y")};
    model_.graph.nodes.insert(model_.graph.nodes.end(), {main, after});
  }

  /// The operator's first input, where the model changes it.
  [[nodiscard]] const std::optional<Tensor>& rounded() const { return rounded_; }

  /// The worst of what `test -d ref` says of a dump that has this result, in every value or in the last
  /// alone.
  CaseResult verdict(const Tensor& result, bool whole) {
    LayerOptions options{.goldens = {{"y", source_of(result)}}};
    if (whole) options.goldens["result"] = source_of(result);
    if (whole && rounded_) options.goldens["before"] = source_of(*rounded_);
    for (const Node& node : model_.graph.nodes) options.selected.insert(&node);
    const Target host = devices_.find("ref");
    ModelRunner runner(model_, {host}, host, {});
    Interpreter interpreter(model_, runner.spool(), 0);
    std::vector<CaseResult> results = LayerTests(runner, interpreter, std::move(options)).run();
    std::erase_if(results, [](const CaseResult& one) { return one.checked_later; });
    return std::ranges::max(results, {}, &CaseResult::status);
  }

 private:
  static Node node_of(const std::string& op) {
    return {.name = op, .operator_set = 23, .schema = &find_operator(op)};
  }

  Slot add_value(const std::string& name, const std::optional<Tensor>& given = {}) {
    model_.values.push_back({name, given ? std::optional(source_of(*given)) : std::nullopt});
    return model_.slots[name] = static_cast<Slot>(model_.values.size() - 1);
  }

  Model model_;
  Devices devices_{{}};
  std::optional<Tensor> rounded_;
};

struct Fault {
  std::string name;
  Tensor wrong;
};

// Where a value is near 0, rounding alone gives a large share of it. So a fault must move several.
std::int64_t moved_elements(const Tensor& wrong, const Tensor& right, std::int64_t terms) {
  const Tolerance rounding = default_tolerance(right.dtype(), terms);
  return compare(wrong, right, {4 * rounding.atol, 4 * rounding.rtol}).mismatches;
}

/// Those that the result's type can show.
std::vector<Fault> faults_of(const Operation& operation, const std::vector<Tensor>& inputs,
                             const Tensor& right, double share) {
  std::vector<Fault> faults{
      {"zeros", mapped(right, [](double) { return 0; })},
      {"negated", mapped(right, std::negate())},
      {"scaled up", mapped(right, [=](double value) { return value * (1 + share); })},
      {"scaled down", mapped(right, [=](double value) { return value / (1 + share); })}};
  for (int i = 1; i < std::ssize(inputs); ++i) {
    if (!is_float(inputs[i].dtype())) continue;
    std::vector<Tensor> fewer = inputs;
    fewer[i] = neutral_operand(inputs[i]);
    const Tensor wrong = reference_output(operation, fewer, 0);
    if (moved_elements(wrong, right, operation.sum_length) >= std::min<std::int64_t>(8, right.elements()))
      faults.push_back({fmt::format("without input {}", i + 1), wrong});
  }
  std::erase_if(faults, [&](const Fault& fault) {
    return moved_elements(fault.wrong, right, operation.sum_length) == 0;
  });
  return faults;
}

void plant_faults(const OpenRequest& request, std::vector<Tensor> inputs, bool is_ordinary) {
  const Operation& operation = request.operation;
  ModelAround model(request, inputs);
  if (model.rounded()) inputs[0] = *model.rounded();
  Check check(operation, values_of(inputs));
  const Tensor right = check.answer(0);
  for (const bool whole : {true, false})
    CHECK((model.verdict(right, whole).status == CaseStatus::passed || std::isnan(right.value(0))));
  const DType data = is_float(operation.data_type()) ? operation.data_type() : right.dtype();
  const double share = std::max(least_fault(data), least_fault(right.dtype()));
  const std::vector<Fault> faults = faults_of(operation, inputs, right, share);
  CHECK((faults.size() >= 4 || !is_ordinary));
  const auto judge = [&](std::string_view where, CaseStatus status, const std::string& message) {
    INFO(where, ": ", message);
    CHECK(status != CaseStatus::passed);
    CHECK((status == CaseStatus::failed || !is_ordinary));
  };
  for (const Fault& fault : faults) {
    INFO(fault.name);
    const Comparison verified = check.against_reference(0, fault.wrong);
    judge("against ref", status_of(verified), comparison_text(verified));
    const Comparison as_golden = check.against_golden(0, right, fault.wrong);
    judge("as a golden", status_of(as_golden), comparison_text(as_golden));
    for (const bool whole : {true, false}) {
      const CaseResult result = model.verdict(fault.wrong, whole);
      judge(whole ? "in a whole dump" : "as a model's output", result.status, result.message);
    }
  }
}

void plant_faults_in(const Request& call, Generator& generator) {
  INFO(fmt::format("{} {} {} --seed {}", call.op, fmt::join(call.inputs, " "), fmt::join(call.params, " "),
                   call.seed));
  const OpenRequest request = open_request(call);
  const Operation& operation = request.operation;
  if (operation.sum_length == 0 || !is_float(operation.outputs[0].dtype) || call.op.starts_with("random"))
    return;
  const std::vector<Tensor> inputs = load_inputs(request);
  // A lone sum of both signs may happen to cancel, and is then ill-conditioned.
  plant_faults(request, inputs, operation.outputs[0].elements() > 1 || call.inputs.front().ends_with("-1"));
  const std::vector<std::pair<std::string, std::function<double(double)>>> spreads{
      {"times 16", [](double value) { return 16 * value; }},
      {"plus 300", [](double value) { return value + 300; }},
      {"times 2^-6 to 2^6",
       [&](double value) { return std::ldexp(value, static_cast<int>(generator.between(-6, 6))); }}};
  for (const auto& [spread, function] : spreads) {
    const std::string name = spread;
    INFO(name);
    std::vector<Tensor> spread_inputs = inputs;
    // Both factors of a product, but not what says where to read.
    for (int i = 0; i < std::min<int>(2, static_cast<int>(inputs.size())); ++i) {
      if (is_float(inputs[i].dtype()) && std::ranges::count(operation.position_inputs, i) == 0)
        spread_inputs[i] = mapped(inputs[i], function);
    }
    plant_faults(request, spread_inputs, false);
  }
}

TEST_CASE("zeros, a negated or scaled result and a dropped operand never pass") {
  Generator generator(property_seed());
  for (const DType type : {DType::f32, DType::f16, DType::bf16}) {
    for (const OperatorSchema& schema : all_operators()) {
      if (std::ranges::count(schema.types, type) == 0) continue;
      plant_faults_in({.op = schema.name,
                       .params = schema.example.params_for(type),
                       .inputs = schema.example.inputs_for(type),
                       .seed = generator.bits() % 1000},
                      generator);
    }
    for (const char* call : larger_calls) {
      const std::string words = std::regex_replace(call, std::regex("T"), std::string(name_of(type)));
      plant_faults_in(request_from_words(words, 0, generator.bits() % 1000), generator);
    }
  }
}

}  // namespace
}  // namespace tensorop
