#include "harness/models/perturbed_run.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <ranges>

#include "ops/registry.hpp"
#include "runtime/preconditions.hpp"
#include "tensor/splitmix.hpp"

namespace tensorop {
namespace {

// They come of comparing floats, and say where an element is. A comparison's or a quantiser's result does
// not.
bool chooses_indices(const Operation& operation) {
  const auto is_index = [](const TensorInfo& info) { return info.dtype == DType::i64; };
  return !operation.inputs.empty() && is_float(operation.data_type()) &&
         std::ranges::any_of(operation.outputs, is_index) && !operation.name.starts_with("cast") &&
         operation.name != "shape" && operation.name != "size";
}

bool is_float_arithmetic(const Operation& operation) {
  return operation.sum_length > 0 && std::ranges::any_of(operation.outputs, is_float, &TensorInfo::dtype);
}

// As the arithmetic on a mask or a counter is, in any runtime. Moving that would make ties of its zeros and
// ones.
bool is_exact_arithmetic(const Call& call) {
  static constexpr std::array arithmetic{"add",     "sub",        "mul",   "div", "sum",
                                         "cum_sum", "reduce_sum", "range", "cast"};
  const Operation& operation = call.operation;
  const TensorInfo& output = operation.outputs.front();
  if (operation.is_group || std::ranges::count(arithmetic, operation.name) == 0 || !is_float(output.dtype))
    return false;
  std::vector<Tensor> wide_inputs;
  for (const Value& input : call.inputs) {
    const Tensor given = input.reader().read_all();
    wide_inputs.push_back(is_float(given.dtype()) ? converted(given, DType::f64) : given);
  }
  Json params = *call.params;
  if (operation.name == "cast") params["to"] = "f64";
  if (operation.name == "range") params["dtype"] = "f64";
  HostReference wide(configure(find_operator(operation.name), params, infos_of(wide_inputs)),
                     values_of(wide_inputs));
  // There is no type to check f64 in, but what f32 holds has bits to spare.
  const DType type = output.dtype == DType::f64 ? DType::f32 : output.dtype;
  for (Range part{0, 0}; part.first + part.count < output.elements();) {
    part.first += part.count;
    part.count = std::min(output.elements() - part.first, 64 + part.first);
    const Tensor values = wide.read(0, part);
    for (std::int64_t i = 0; i < part.count; ++i) {
      if (to_double(type, float_bits(type, values.value(i))) != values.value(i)) return false;
    }
  }
  return true;
}

}  // namespace

bool may_round(const Call& call) {
  const Operation& operation = call.operation;
  // A runtime may leave out a cast to 16 bits.
  const bool narrows = operation.name.starts_with("cast") && is_16_bit_float(operation.outputs.front()) &&
                       operation.inputs.front().dtype != operation.outputs.front().dtype;
  return narrows || operation.is_group || is_float_arithmetic(operation) || operation.error.near_ties ||
         operation.error.rounds_floats_to_integers;
}

bool reads_any(const Node& node, const std::unordered_set<Slot>& slots) {
  const auto is_one = [&](Slot slot) { return slots.contains(slot); };
  return std::ranges::any_of(node.inputs, is_one) || std::ranges::any_of(node.captures, is_one);
}

const TensorSource* find_golden(const Model& model, const NamedSources& goldens, Slot slot) {
  if (slot == no_slot || model.values[slot].in_subgraph) return nullptr;
  const auto found = goldens.find(model.values[slot].name);
  return found == goldens.end() ? nullptr : &found->second;
}

bool can_replace(const TensorInfo& golden, const TensorInfo& ours, bool has_late_extents) {
  return golden == ours || (has_late_extents && golden.dtype == ours.dtype && golden.rank() == ours.rank());
}

const TensorSource* PerturbedRun::golden_of(Slot slot) const {
  return find_golden(shared_.runner.model(), shared_.goldens, slot);
}

bool PerturbedRun::is_skipped(const Node& node) const {
  return &node != target_ && !change_.keeps_f32 && std::ranges::all_of(node.outputs, [&](Slot slot) {
    return slot == no_slot || golden_of(slot) != nullptr;
  });
}

std::optional<Directions> PerturbedRun::directions_for(std::uint64_t tensor) const {
  std::optional<Directions> directions = change_.directions;
  const auto place = static_cast<std::uint64_t>(outer_ - shared_.runner.model().graph.nodes.data());
  if (directions) directions->seed = splitmix(splitmix(splitmix(directions->seed, place), calls_), tensor);
  return directions;
}

void PerturbedRun::note_maker(const Node& node, const Call& call) {
  if (!call.operation.only_reshapes) {
    last_call_ = call;
    last_outputs_ = node.outputs;
  } else if (golden_of(node.inputs.front()) == nullptr) {
    std::ranges::replace(last_outputs_, node.inputs.front(), node.outputs.front());
  }
}

std::optional<PerturbedRun::Maker> PerturbedRun::maker_of(Slot slot) const {
  const auto found = std::ranges::find(last_outputs_, slot);
  if (!last_call_ || found == last_outputs_.end()) return std::nullopt;
  return Maker{*last_call_, static_cast<int>(found - last_outputs_.begin())};
}

void PerturbedRun::note_small_operands(const Node& node, const Call& call) {
  const Operation& operation = call.operation;
  for (int i = 0; i < std::ssize(operation.inputs); ++i) {
    // Exporters put a bias on either side of an Add.
    if ((i > 0 || operation.name == "add" || operation.name == "mul") && may_hide(operation, i) &&
        operation.inputs[i].elements() < operation.outputs.front().elements())
      shared_.small_operands.emplace_back(&node, i);
  }
}

bool PerturbedRun::casts_rounded_input(const Node& node) const {
  return node.is_added && shared_.runner.model().values[node.inputs.front()].is_rounded;
}

bool PerturbedRun::rounds(const Node& node, const Call& call) {
  if (!may_round(call)) return false;
  if (casts_rounded_input(node)) return true;
  if (&node != outer_ || node.kind != Node::Kind::operation) return !is_exact_arithmetic(call);
  const auto [entry, is_new] = shared_.exact.try_emplace(&node);
  if (is_new) entry->second = is_exact_arithmetic(call);
  return !entry->second;
}

std::vector<Value> PerturbedRun::compute_and_perturb(const Node& node, const Call& call) {
  const Operation& operation = call.operation;
  const auto known = shared_.bounds.find(&node);
  std::vector<Value> outputs;
  std::vector<RoundingBounds> found;
  const auto fits = [](const Value& output, const RoundingBounds& bounds) {
    return bounds.atols.empty() || std::ssize(bounds.atols) == output.info().elements();
  };
  if (known != shared_.bounds.end()) outputs = compute_on_host(shared_.runner.host(), call);
  const bool is_known = known != shared_.bounds.end() && std::ranges::equal(outputs, known->second, fits);
  std::int64_t bytes = 0;
  if (!is_known) {
    require_valid_values(operation, call.inputs);
    Check check(operation, call.inputs);
    outputs.clear();
    for (int i = 0; i < std::ssize(operation.outputs); ++i) {
      BoundedAnswer answer = check.bounded_answer(i, Against::later_golden);
      outputs.emplace_back(answer.values);
      bytes += std::ssize(answer.atols) * static_cast<std::int64_t>(sizeof(double));
      found.push_back({answer.common, std::move(answer.atols)});
    }
  }
  for (int i = 0; change_.directions && i < std::ssize(outputs); ++i) {
    if (std::ranges::count(operation.error.moved_outputs, i) > 0) continue;
    outputs[i] =
        perturbed(outputs[i].reader().read_all(), is_known ? known->second[i] : found[i], *directions_for(i));
  }
  if (known == shared_.bounds.end() && &node == outer_ && node.kind == Node::Kind::operation &&
      bytes <= shared_.free_bytes) {
    shared_.free_bytes -= bytes;
    shared_.bounds.emplace(&node, std::move(found));
  }
  return outputs;
}

std::vector<Value> PerturbedRun::compute(const Node& node, const Call& call) {
  // A loop that waits for two floats to be equal might now never end.
  const auto first_run = shared_.calls.find(outer_);
  if (++calls_; first_run != shared_.calls.end() && calls_ > 4 * first_run->second + 1000) return {};
  const bool is_operation = &node == outer_ && node.kind == Node::Kind::operation;
  const bool is_narrow = std::ranges::any_of(call.operation.inputs, is_16_bit_float) ||
                         std::ranges::any_of(call.operation.outputs, is_16_bit_float);
  if (change_.without && change_.without->first == &node) {
    Call lacking = call;
    Value& operand = lacking.inputs.at(change_.without->second);
    operand = neutral_operand(operand.reader().read_all());
    return unrounded_.compute(shared_.runner.host(), lacking);
  }
  if (change_.grid && casts_rounded_input(node)) {
    // The other runtime may have had any input that rounds to the stored one.
    Call unstored = call;
    const double step = std::exp2(-traits_of(call.operation.outputs.front().dtype).mantissa_bits);
    unstored.inputs = {
        perturbed(call.inputs.front().reader().read_all(), {{.rtol = step}}, directions_for(0).value())};
    return unrounded_.compute(shared_.runner.host(), unstored);
  }
  if (change_.keeps_f32 && (is_narrow || !change_.directions))
    return unrounded_.compute(shared_.runner.host(), call);
  if (is_operation) note_maker(node, call);
  follows_indices_ = follows_indices_ || chooses_indices(call.operation);
  const bool is_needed = !is_operation || !is_skipped(node);
  const bool matters =
      is_needed || (!is_rounded_ && std::ranges::any_of(call.operation.outputs, is_16_bit_float));
  const bool is_inexact = matters && !call.draws && rounds(node, call);
  is_rounded_ = is_rounded_ || is_inexact;
  if (!is_needed) {
    std::vector<Value> unread;
    for (const TensorInfo& info : call.operation.outputs) unread.push_back(placeholder(info));
    const auto fits = [&](std::size_t i) {
      const TensorSource* golden = i < node.outputs.size() ? golden_of(node.outputs[i]) : nullptr;
      return golden == nullptr ||
             can_replace(golden->info, unread[i].info(), call.operation.has_late_extents);
    };
    if (std::ranges::all_of(std::views::iota(std::size_t{0}, unread.size()), fits)) return unread;
  }
  for (const auto* infos : {&call.operation.inputs, &call.operation.outputs}) {
    for (const TensorInfo& info : *infos) {
      if (is_16_bit_float(info)) shared_.least_fault = std::max(shared_.least_fault, least_fault(info.dtype));
    }
  }
  if (call.operation.error.has_noisy_goldens)
    shared_.least_fault = std::max(shared_.least_fault, least_fault(DType::i8));
  if (is_operation && is_inexact && !shared_.calls.contains(&node)) note_small_operands(node, call);
  shared_.has_drawn = shared_.has_drawn || call.draws;
  if (call.draws && change_.redraw != 0) {
    Json params = *call.params;
    params["seed"] = splitmix(change_.redraw, std::hash<Json>()(params["seed"])) >> 40;
    const Operation& own = call.operation;
    return shared_.runner.host().apply(configure(find_operator(own.name), params, own.inputs), call.inputs);
  }
  if (const auto choices = OpenChoices::of(call.operation, call.inputs)) {
    shared_.has_chosen = true;
    if (change_.choice != 0) {
      std::vector<Value> outputs = compute_on_host(shared_.runner.host(), call);
      for (Value& output : outputs) output = choices->another(output.reader().read_all(), change_.choice);
      return outputs;
    }
  }
  Call moved = call;
  if (is_float_arithmetic(call.operation))
    std::ranges::transform(call.inputs, moved.inputs.begin(), moved_apart);
  return is_inexact ? compute_and_perturb(node, moved) : compute_on_host(shared_.runner.host(), moved);
}

void PerturbedRun::start(const Node& node) {
  if (node.in_subgraph) return;
  outer_ = &node;
  calls_ = 0;
  follows_indices_ = reads_any(node, picked_);
  is_rounded_ = !node.graphs.empty() || !node.unsupported.empty() || reads_any(node, rounded_);
}

// A moved value may be an index that is out of range, or make shapes disagree. That run then has no answer.
void PerturbedRun::fail(const Node& node, const Error& error) {
  if (error.code() == ExitCode::system_failure) throw naming_node(error, node);
}

void PerturbedRun::finish(const Node& node, NodeOutputs& outputs) {
  if (node.in_subgraph) return;
  shared_.calls.try_emplace(&node, calls_);
  if (&node == target_) computed_ = outputs;
  for (std::size_t i = 0; i < outputs.size() && node.kind != Node::Kind::constant; ++i) {
    std::optional<Value>& output = outputs[i];
    const TensorSource* golden = golden_of(node.outputs[i]);
    if (golden != nullptr && (!output || can_replace(golden->info, output->info(), true))) {
      std::optional<DumpedMoves> moves;
      if (change_.directions && !change_.keeps_f32 && is_rounded_ && is_16_bit_float(golden->info)) {
        moves = DumpedMoves{*change_.directions, *directions_for(i)};
        moves->alike.by_value = true;
      }
      const Value dumped = open_lazily(*golden, shared_.runner.spool(), moves);
      if (change_.keeps_f32 && output) unrounded_.replace(*output, dumped);
      output = dumped;
    } else if (follows_indices_ && node.outputs[i] != no_slot) {
      picked_.insert(node.outputs[i]);
    }
    if (is_rounded_ && output && is_16_bit_float(output->info())) rounded_.insert(node.outputs[i]);
  }
}

std::vector<NamedValue> PerturbedRun::tensors_at(const Node& node, Slot slot) {
  target_ = &node;
  while (outer_ != &node) interpreter_.step(*this);
  const std::optional<Value>& output =
      computed_.at(std::ranges::find(node.outputs, slot) - node.outputs.begin());
  if (!output) return {};
  const std::optional<ModelValue> held =
      output->info().absent ? interpreter_.held(slot) : ModelValue{*output};
  return held ? tensors_in(shared_.runner.model().values[slot].name, *held) : std::vector<NamedValue>();
}

}  // namespace tensorop
