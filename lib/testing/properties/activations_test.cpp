// A row of the table of formulas needs nothing more to work wherever an Expr is taken.

#include <doctest/doctest.h>

#include <map>
#include <set>

#include "families/map/problem.hpp"
#include "harness/execute/chain.hpp"
#include "reference/elementwise.hpp"
#include "runtime/session.hpp"
#include "testing/properties/activated_calls.hpp"

namespace tensorop {
namespace {

Tensor result_on(Session& session, const Operation& operation, const std::vector<Tensor>& inputs,
                 const std::string& candidate = "") {
  Executable executable =
      session.prepare(operation, values_of(inputs),
                      {.candidate = candidate, .forced = !candidate.empty(), .guard_outputs = true});
  executable.run();
  return executable.outputs()[0].reader().read_all();
}

void on_each_driver(const std::function<void(Session&)>& check) {
  Devices devices;
  for (const Target& target : devices.find_all(std::vector<std::string>{"all"})) {
    if (target.info.api == Api::ref) continue;
    INFO(target.info.id);
    Session session(target);
    check(session);
  }
}

TEST_CASE("every activation in the table works in map and in a recurrence" * doctest::test_suite("drivers")) {
  on_each_driver([](Session& session) {
    for (const Formula& row : unary_formulas()) {
      for (const char* call : {"cast rand:f16:41:-5..5 to=f32",
                               "rnn rand:f32:1x3x8 rand:f32:1x7x8 rand:f32:1x7x7 activations=Affine"}) {
        const ActivatedCall test = activated_call(call, row);
        CHECK(test.mismatch(result_on(session, test.operation, test.inputs)) == "");
      }
    }
  });
}

TEST_CASE("every activation in the table works in the epilogues of a device's GEMMs" *
          doctest::test_suite("drivers")) {
  on_each_driver([](Session& session) {
    std::set<std::string> candidates;
    for (const ActivatedCall& test : epilogue_calls(session.device())) {
      INFO(test.candidate);
      CHECK(test.mismatch(result_on(session, test.operation, test.inputs, test.candidate)) == "");
      candidates.insert(test.candidate);
    }
    // Only a processor has gemm_cpu, and only NVIDIA's GPUs have the tensor cores.
    CHECK(candidates.size() >= 5);
  });
}

TEST_CASE("an activation waits for the whole of a sum that is cut into shards" *
          doctest::test_suite("drivers")) {
  Devices devices;
  Target target = devices.find("auto");
  // Less than one row of A.
  target.info.features.max_buffer_bytes = 1 << 14;
  Session session(target);
  const std::string product = "gemm rand:f32:3x9000 rand:f32:9000x2 rand:f32:2 alpha=0.125";
  Request request = request_from_words(product + " --then softsign", 1);
  request.fuse = true;
  const Chain chain(request);
  REQUIRE(chain.size() == 1);
  const ActivatedCall test = activated_call(product, find_formula("softsign"));
  CHECK(test.mismatch(result_on(session, chain.last()->operation, test.inputs)) == "");
}

// The reference's answer, one node at a time.
Tensor evaluated_on_host(const Expr& expr, const std::vector<Tensor>& inputs, const Shape& shape) {
  std::map<Expr, Tensor> values;
  for (const Expr& node : expr.nodes()) {
    std::vector<Tensor> tensors;
    std::vector<reference::Element> constants;
    for (const Expr& operand : node.operands()) {
      if (operand.kind() == Expr::Kind::constant) {
        constants.push_back({operand.type(), operand.constant_bits()});
      } else {
        tensors.push_back(values.at(operand));
      }
    }
    if (node.kind() == Expr::Kind::input) values.emplace(node, inputs[node.input_index()]);
    if (node.kind() != Expr::Kind::formula) continue;
    const reference::Answer answer = reference::elementwise(node.formula().name, tensors, constants,
                                                            {node.type(), shape}, {0, product(shape)});
    values.emplace(node, answer.values.reshaped(shape));
  }
  return values.at(expr);
}

TEST_CASE("an expression of many inputs and types gives the bits that its nodes give one by one" *
          doctest::test_suite("drivers")) {
  const Shape shape{5, 19};
  std::vector<Tensor> inputs;
  std::vector<Expr> x;
  // More than any launch takes.
  for (const char* source : {"f16:5x19", "f16:19", "i64:5x1", "i64:19", "u8:5x19", "f16:5x1", "f16:1",
                             "f16:19", "f16:19", "f16:5x19", "bool:5x19"}) {
    const std::string call = std::string("identity rand:") + source;
    inputs.push_back(load_inputs(open_request(request_from_words(call, 1, inputs.size()))).front());
    x.push_back(Expr::input(static_cast<int>(x.size()), inputs.back().dtype()));
  }
  const auto in_f16 = [](std::string_view formula, const std::vector<Expr>& operands) {
    return Expr::apply(formula, operands, DType::f16);
  };
  const Expr shared = in_f16("mul", {x[0], x[1]});
  const Expr whole = Expr::apply(
      "mod", {Expr::apply("mul", {x[2], x[3]}, DType::i64), Expr::apply("cast", {x[4]}, DType::i64)},
      DType::i64);
  const Expr small = in_f16("add", {in_f16("relu", {shared}), in_f16("cast", {whole})});
  const Expr large = in_f16("where", {x[10], in_f16("max", {shared, x[5], x[6], x[7], x[8], x[9]}), small});
  on_each_driver([&](Session& session) {
    for (const Expr& expr : {small, large, in_f16("sub", {large, shared})}) {
      Operation operation{.name = "expression", .outputs = {{DType::f16, shape}}};
      for (const Tensor& input : inputs) operation.inputs.push_back(input.info());
      const MapProblem problem{expr, operation.inputs, operation.outputs[0]};
      operation.lower = [&] { return Lowering{{step_on(problem, inputs.size(), 1)}}; };
      const Tensor result = result_on(session, operation, inputs);
      CHECK(std::ranges::equal(result.bytes(), evaluated_on_host(expr, inputs, shape).bytes()));
    }
  });
}

}  // namespace
}  // namespace tensorop
