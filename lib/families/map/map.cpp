#include <algorithm>
#include <bit>
#include <map>
#include <optional>

#include "families/map/expr_printer.hpp"
#include "families/map/formula_table.hpp"
#include "families/map/formulas.hpp"
#include "families/map/map_chunk.hpp"
#include "families/map/problem.hpp"
#include "plan/arithmetic.hpp"
#include "plan/launch_builder.hpp"
#include "plan/plan.hpp"

namespace tensorop {
namespace {

struct MapKernel : LaunchSettings {
  int chunks = 1;  // For each work item.
  KERNEL_SETTINGS("map", chunks)
};

struct MapLines : LaunchSettings {
  int piece = 4096;  // Elements for each work item.
  KERNEL_SETTINGS("map_lines", piece)
};

template <KernelSettings Kernel>
LaunchBuilder start_map(Kernel kernel, const MapProblem& problem, int lanes, const Destination& to) {
  // An argument keeps a compiler from fusing two steps' arithmetic, which it could not as a constant.
  if (has_several_steps(problem.expr)) kernel.fixed = 0;
  LaunchBuilder launch(kernel);
  launch.writes_chunks("output", to.writes[0], size_of(problem.output.dtype), lanes);
  describe_map(problem, lanes, to.reads, to.features, launch);
  return launch;
}

void emit_map(const MapKernel& kernel, const MapProblem& problem, const Destination& to) {
  int widest = size_of(problem.output.dtype);
  for (const TensorInfo& input : problem.inputs) widest = std::max(widest, size_of(input.dtype));
  const int lanes = 16 / widest;
  const std::int64_t chunks = divide_up(problem.output.elements(), lanes);
  LaunchBuilder launch = start_map(kernel, problem, lanes, to);
  launch.define("CHUNKS", kernel.chunks);
  launch.argument("chunks", chunks);
  to.plan.launches.push_back(launch.for_items(divide_up(chunks, kernel.chunks)));
}

void emit_map(const MapLines& kernel, const MapProblem& problem, const Destination& to) {
  LaunchBuilder launch = start_map(kernel, problem, 1, to);
  launch.argument("piece_length", kernel.piece);
  to.plan.launches.push_back(launch.for_items(divide_up(problem.output.elements(), kernel.piece)));
}

// Takes an expression with more inputs than a launch can bind, and stores parts of it as further inputs.
class MapSplitter {
 public:
  MapSplitter(const MapProblem& problem, const Choice& choice, const Destination& to)
      : choice_(choice),
        to_(to),
        shape_(problem.output.shape),
        room_(std::min(to.features.max_buffers - 1, most_map_inputs)),
        infos_(problem.inputs),
        values_(to.reads) {}

  void emit_to(const Expr& whole, ValueId target) {
    const Expr expr = fits(whole) ? whole : with_stored_parts(whole);
    MapProblem part{expr, {}, {expr.type(), shape_}};
    Destination to{to_.features, to_.plan, {}, {target}};
    // A launch numbers only the inputs that it reads.
    std::vector<Expr> renumbered(infos_.size(), expr);
    for (const int input : expr.inputs()) {
      renumbered[input] = Expr::input(static_cast<int>(part.inputs.size()), infos_[input].dtype);
      part.inputs.push_back(infos_[input]);
      to.reads.push_back(values_[input]);
    }
    part.expr = expr.substituted(renumbered);
    KernelTable<MapKernel, MapLines>::visit(choice_, [&](const auto& kernel) { emit_map(kernel, part, to); });
  }

 private:
  [[nodiscard]] bool fits(const Expr& expr) const { return std::ssize(expr.inputs()) <= room_; }

  Expr stored_in(const Expr& expr, ValueId buffer) {
    emit_to(expr, buffer);
    infos_.push_back({expr.type(), shape_});
    values_.push_back(buffer);
    return Expr::input(static_cast<int>(values_.size()) - 1, expr.type());
  }

  ValueId new_buffer(DType type) { return to_.plan.add_temporary({product(shape_) * size_of(type)}); }

  Expr with_stored_parts(const Expr& expr) {
    std::vector<Expr> operands = expr.operands();
    for (Expr& operand : operands) {
      if (operand.inputs().size() < 2) continue;
      const auto known = stored_.find(operand);
      operand = known != stored_.end()
                    ? known->second
                    : stored_.emplace(operand, stored_in(operand, new_buffer(operand.type()))).first->second;
    }
    Expr rest = Expr::apply(expr.formula().name, operands, expr.type());
    if (fits(rest)) return rest;
    if (expr.formula().arity != Formula::any_arity)
      throw unsupported("a kernel cannot take enough buffers there");
    return folded_in_turn(expr.formula().name, operands, expr.type());
  }

  // Each launch takes the result so far, unrounded, and as many more operands as it can. For a mean that is
  // the sum divided by a power of two, which keeps it in range and changes none of its digits.
  Expr folded_in_turn(std::string_view formula, std::span<const Expr> operands, DType result) {
    const bool is_mean = formula == "mean";
    const DType carried = is_mean || formula == "sum" ? computed_type(result) : result;
    const std::span<const Expr> terms = operands.first(operands.size() - (is_mean ? 1 : 0));
    std::vector<Expr> link;
    std::optional<Expr> weight;
    const auto linked = [&](const Expr& divisor, DType type) {
      if (weight) link.push_back(*weight);
      if (is_mean) link.push_back(divisor);
      return Expr::apply(weight ? "continued_mean" : formula, link, type);
    };
    std::vector<ValueId> buffers;
    for (std::size_t taken = 0; taken < terms.size(); ++taken) {
      if (std::ssize(link) == room_) {
        // Two buffers take turns.
        if (buffers.size() < 2) buffers.push_back(new_buffer(carried));
        std::swap(buffers.front(), buffers.back());
        const DType real = computed_type(is_mean ? result : DType::f32);
        const Expr divisor =
            Expr::constant({real, float_bits(real, static_cast<double>(std::bit_ceil(taken)))});
        link = {stored_in(linked(divisor, carried), buffers.front())};
        if (is_mean) weight = divisor;
      }
      link.push_back(terms[taken]);
    }
    return linked(operands.back(), result);
  }

  const Choice& choice_;
  const Destination& to_;
  Shape shape_;
  int room_;
  std::vector<TensorInfo> infos_;  // Of the problem's inputs, and then of the stored parts.
  std::vector<ValueId> values_;
  std::map<Expr, Expr> stored_;
};

}  // namespace

MapProblem map_problem(std::string_view formula, std::vector<TensorInfo> inputs, TensorInfo output,
                       std::span<const Constant> constants) {
  std::vector<DType> types;
  std::ranges::transform(inputs, std::back_inserter(types), &TensorInfo::dtype);
  return {formula_expr(formula, types, output.dtype, constants), std::move(inputs), std::move(output)};
}

std::vector<Choice> choices(const MapProblem& /*problem*/, const Features& features) {
  std::vector<Choice> result =
      choices_around(MapKernel{groups_of(256, features)}, &MapKernel::chunks, {2, 4}, features);
  if (features.serial_items) result.insert(result.begin(), {MapLines{{1}}, MapLines{{1}, 256}});
  return result;
}

void emit(const MapProblem& problem, const Choice& choice, Destination& to) {
  MapSplitter(problem, choice, to).emit_to(problem.expr, to.writes[0]);
}

}  // namespace tensorop
