#include "families/copy/named_inputs.hpp"
#include "families/copy/problem.hpp"
#include "families/generate/problem.hpp"
#include "plan/arithmetic.hpp"
#include "plan/launch_builder.hpp"
#include "plan/sharder.hpp"
#include "plan/work_shares.hpp"

namespace tensorop {
namespace {

// Each of these kernels goes by the name of its own file.
struct Generate : LaunchSettings {
  int chunk = 4;  // In bytes.
  std::optional<int> turns;
  KERNEL_SETTINGS("generate", chunk, turns)
};

CopyProblem table_copy(const TableProblem& problem) {
  const std::int64_t count = std::ssize(problem.values);
  return {.element_bytes = 8, .source_elements = count, .axes = {{count, 1, count}}};
}

// An index kernel may index a 64-bit element by its words.
void require_words_indexable(const TensorInfo& info) {
  require_indexable(info.elements() * divide_up(size_of(info.dtype), 4));
}

// Some consecutive elements of the output. An input that does not follow it is taken whole.
Shard generated_shard(GenerateProblem part, const Operands& operands, const Tile& tile) {
  const Shape space{part.output.elements()};
  part.first = tile.first[0];
  part.output.shape = tile.extents;
  std::vector<Region> reads;
  for (IndexKernelInput& input : part.inputs) {
    const ValueId store = operands.reads[reads.size()];
    if (input.follows_output) input.info.shape = tile.extents;
    reads.push_back(input.follows_output ? tile_of(store, space, size_of(input.info.dtype), tile)
                                         : Region{store, {0, input.info.bytes()}});
  }
  return shard_of(part, reads, {tile_of(operands.writes[0], space, size_of(part.output.dtype), tile)});
}

}  // namespace

FillProblem::FillProblem(const TensorInfo& info, Bits value)
    : GenerateProblem{.kernel = "fill", .output = info, .elements = {{"value", value}}, .chunk_bytes = 16} {
  // One program serves every type of a size.
  output.dtype = piece_type(size_of(info.dtype));
}

DType piece_type(std::int64_t block_bytes) {
  if (block_bytes % 4 == 0) return block_bytes % 8 == 0 ? DType::u64 : DType::u32;
  return block_bytes % 2 == 0 ? DType::u16 : DType::u8;
}

TensorInfo in_pieces(const TensorInfo& info, DType piece) {
  return {piece, {info.bytes() / size_of(piece)}};
}

std::vector<Choice> choices(const GenerateProblem& problem, const Features& features) {
  const int size = size_of(problem.output.dtype);
  const Generate preferred{groups_of(256, features), std::max(problem.chunk_bytes, size)};
  std::vector<Choice> result = choices_around(preferred, &Generate::chunk,
                                              {std::max(std::min(problem.chunk_bytes, 4), size)}, features);
  if (problem.plane_outputs > 0 && features.gpu) {
    // Few groups that each stay long on one plane keep it in the first-level cache.
    Generate large{groups_of(1024, features), preferred.chunk};
    const std::int64_t each =
        std::min(problem.plane_outputs, problem.output.elements() / (8 * units_to_fill(features)));
    const std::int64_t turns = std::min<std::int64_t>(each * size / large.chunk / large.group, 16);
    const bool pays = turns > 1 && !features.few_registers;
    large.turns = pays ? floor_power_of_two(turns) : 2;
    result.insert(pays ? result.begin() : result.end(), large);
  }
  for (Choice& choice : result) choice.kernel = problem.kernel;
  return result;
}

void emit(const GenerateProblem& problem, const Choice& choice, Destination& to) {
  const std::int64_t elements = problem.output.elements();
  const auto kernel = choice.as<Generate>();
  const int lanes = kernel.chunk / size_of(problem.output.dtype);
  require_indexable(std::max(problem.reach, problem.first + elements));
  require_words_indexable(problem.output);

  LaunchBuilder launch(problem.kernel, choice.launch());
  launch.follows_indices();
  if (problem.computes_in == DType::f64) launch.require_arithmetic(DType::f64, to.features);
  launch.writes("result", to.writes[0]);
  launch.define_type("result", problem.output.dtype);
  std::vector<NamedInput> inputs;
  for (const auto& [name, info, follows_output] : problem.inputs)
    inputs.push_back({name, to.reads[inputs.size()], info.dtype, info.elements()});
  read_inputs(launch, inputs, to);
  const int turns = kernel.turns.value_or(1);
  launch.define("TURNS", turns);
  launch.define("CHUNK", kernel.chunk);
  launch.define("LANES", lanes);
  launch.argument("chunks", divide_up(elements, lanes));
  launch.argument("elements", elements);
  launch.argument("first", problem.first);
  for (const auto& [name, value] : problem.constants) launch.define(name, value);
  for (const auto& [name, value] : problem.extents) launch.divisor(name, std::max<std::int64_t>(value, 1));
  for (const auto& [name, value] : problem.numbers) launch.argument(name, value);
  for (auto [name, values] : problem.extent_lists) {
    std::ranges::replace(values, 0, 1);
    launch.divisors(name, values);
  }
  for (const auto& [name, values] : problem.number_lists) launch.arguments(name, values);
  for (const auto& [name, bits] : problem.elements) launch.element_argument(name, bits);
  to.plan.launches.push_back(launch.for_items(divide_up(elements, std::int64_t{lanes} * turns)));
}

void add_stages(const GenerateProblem& problem, const Operands& operands, Sharder& sharder) {
  sharder.add({.space = {problem.output.elements()},
               .least = {aligned_elements},
               .shard = std::bind_front(generated_shard, problem, operands)});
}

void emit_generated(const GenerateProblem& part, std::vector<ValueId> reads, ValueId target,
                    const Destination& whole) {
  Destination to{whole.features, whole.plan, std::move(reads), {target}};
  emit(part, choices(part, whole.features).front(), to);
}

std::vector<Choice> choices(const TableProblem& problem, const Features& features) {
  return choices(table_copy(problem), features);
}

void emit(const TableProblem& problem, const Choice& choice, Destination& to) {
  Destination from_table{
      to.features, to.plan, {to.plan.add_temporary(Temporary::holding(problem.values))}, to.writes};
  emit(table_copy(problem), choice, from_table);
}

}  // namespace tensorop
