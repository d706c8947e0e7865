#include "families/copy/named_inputs.hpp"
#include "families/copy/problem.hpp"
#include "families/gemm/problem.hpp"
#include "families/map/expr_printer.hpp"
#include "families/map/formulas.hpp"
#include "families/recurrent/problem.hpp"
#include "families/reduce/row_lanes.hpp"
#include "plan/arithmetic.hpp"
#include "plan/work_shares.hpp"

namespace tensorop {
namespace {

// Each step is launches of its own, which the host holds.
constexpr std::int64_t most_steps = 1 << 17;

struct RecurrentRows : LaunchSettings {
  int row_threads = 16;
  int sequences = 1;
  int blocks = 1;
  KERNEL_SETTINGS("recurrent_rows", row_threads, sequences, blocks)

  [[nodiscard]] int tasks() const { return group / row_threads; }
  [[nodiscard]] std::int64_t partials(int gates) const {
    return std::int64_t{gates} * sequences * tasks() * (row_threads + 1);
  }
};

// Some launches that are the same in every step, and then the cell's kernel.
struct StepPart {
  std::vector<Launch> launches;
  LaunchBuilder cell;
};

class RecurrentSteps {
 public:
  RecurrentSteps(const RecurrentProblem& problem, const Choice& choice, Destination& to)
      : problem_(problem),
        choice_(choice),
        to_(to),
        real_(computed_type(problem.dtype)),
        units_(problem.directions * problem.batch * problem.hidden),
        state_size_((problem.gates == 4 ? 2 : 1) * units_) {}

  // Two buffers hold the state in turn, so that the last step writes the problem's.
  void add_whole_steps(const RecurrentRows& kernel) {
    const std::array states{to_.writes[1], to_.plan.add_temporary({state_size_ * size_of(real_)})};
    const std::int64_t unit_groups = divide_up(problem_.hidden, kernel.tasks() / kernel.blocks);
    const std::int64_t line_groups =
        divide_up(problem_.batch, std::int64_t{kernel.blocks} * kernel.sequences);
    LaunchBuilder cell = start_cell(1, to_.writes[0]);
    cell.reads("earlier", to_.reads[1]);
    cell.local_array("partials", "Real", kernel.partials(problem_.gates));
    cell.define("ROW_THREADS", kernel.row_threads);
    cell.define("SEQUENCES", kernel.sequences);
    cell.define("BLOCKS", kernel.blocks);
    cell.define("LANES", widest_lanes(size_of(real_), problem_.hidden));
    cell.divisor("unit_groups", unit_groups);
    cell.divisor("line_groups", line_groups);
    const std::int64_t weights = problem_.directions * problem_.hidden * problem_.gates * problem_.hidden;
    read_cell_inputs(cell, {{"r", to_.reads[2], real_, weights}});
    for (std::int64_t step = 0; step < problem_.steps; ++step) {
      LaunchBuilder numbered = cell;
      numbered.argument("step", step);
      Launch launch = numbered.for_groups(problem_.directions * line_groups * unit_groups);
      const std::int64_t left = problem_.steps - step;
      launch.buffers[1] = launch.written[1] = states.at((left - 1) % 2);
      if (step > 0) launch.buffers[2] = states.at(left % 2);
      to_.plan.launches.push_back(std::move(launch));
    }
  }

  void add_steps_with_gemms() {
    emit_part(CopyProblem{size_of(real_), state_size_, 0, {{state_size_, 1, state_size_}}}, to_.reads[1],
              to_.writes[1], to_);
    first_ = to_.plan.launches.size();
    std::vector<NamedInput> products{times_r("recurrent",
                                             problem_.quantizes_state ? quantized_state() : to_.writes[1],
                                             to_.reads[2], problem_.gates - (problem_.resets_first ? 1 : 0))};
    std::vector<StepPart> parts;
    if (problem_.resets_first) {
      const ValueId reset = to_.plan.add_temporary({units_ * size_of(real_)});
      parts.push_back(ending_in_cell(0, reset, products));
      products.push_back(times_r("candidate", reset, to_.reads[3], 1));
    }
    parts.push_back(ending_in_cell(1, to_.writes[0], products));
    for (std::int64_t step = 0; step < problem_.steps; ++step) {
      for (const StepPart& part : parts) {
        to_.plan.launches.insert(to_.plan.launches.end(), part.launches.begin(), part.launches.end());
        LaunchBuilder cell = part.cell;
        cell.argument("step", step);
        to_.plan.launches.push_back(cell.for_items(units_));
      }
    }
  }

 private:
  ValueId quantized_state() {
    const ValueId result = to_.plan.add_temporary({units_ * size_of(real_)});
    const LaunchSettings settings = groups_of(128, to_.features);
    LaunchBuilder launch("quantize_state", settings);
    define_row_lanes(launch, {settings.group, settings.group}, "float", to_.features);
    launch.argument("units", problem_.batch * problem_.hidden);
    launch.argument("directions", problem_.directions);
    launch.writes("result", result);
    launch.reads("state", to_.writes[1]);
    to_.plan.launches.push_back(launch.for_groups(problem_.directions));
    return result;
  }

  NamedInput times_r(const char* name, ValueId state, ValueId r, int gates) {
    const ValueId result = to_.plan.add_temporary({gates * units_ * size_of(real_)});
    const MatMulProblem gemm{real_,
                             real_,
                             {problem_.directions, problem_.batch, problem_.hidden},
                             {problem_.directions, gates * problem_.hidden, problem_.hidden},
                             false,
                             true};
    Destination part{to_.features, to_.plan, {state, r}, {result}};
    emit(gemm, choices(gemm, to_.features).front(), part);
    return {name, result, real_, gates * units_};
  }

  // With read_cell_inputs, what cells.inc expects.
  [[nodiscard]] LaunchBuilder start_cell(int phase, ValueId target) const {
    const std::int64_t steps = problem_.steps;
    const std::int64_t hidden = problem_.hidden;
    const std::int64_t width = problem_.directions * hidden;
    LaunchBuilder launch(choice_.kernel, choice_.launch());
    launch.follows_indices();
    launch.require_arithmetic(problem_.dtype, to_.features);
    define_activations(problem_.activations, to_.features, launch);
    launch.define("FUNCTIONS", std::ssize(problem_.activations) / problem_.directions);
    launch.define("BIDIRECTIONAL", problem_.directions - 1);
    launch.define("GATES", problem_.gates);
    launch.define("RESETS_FIRST", problem_.resets_first ? 1 : 0);
    launch.define("PHASE", phase);
    launch.define("COUPLED", problem_.coupled ? 1 : 0);
    launch.define_type("y", phase == 0 ? real_ : problem_.dtype);
    launch.argument("units", units_);
    launch.divisor("hidden", hidden);
    launch.divisor("batch", problem_.batch);
    launch.argument("directions", problem_.directions);
    launch.argument("steps", steps);
    launch.argument("reversed", problem_.reversed);
    launch.arguments("token_stride", problem_.batch_first ? Shape{1, steps} : Shape{problem_.batch, 1});
    launch.arguments("y_stride", problem_.batch_first ? Shape{width, steps * width, hidden}
                                                      : Shape{units_, hidden, problem_.batch * hidden});
    launch.writes("y", target);
    launch.writes("state", to_.writes[1]);
    return launch;
  }

  void read_cell_inputs(LaunchBuilder& launch, std::vector<NamedInput> inputs) {
    const std::int64_t width = problem_.directions * problem_.hidden;
    inputs.push_back({"projected", to_.reads[0], real_, problem_.steps * problem_.gates * units_});
    auto next = to_.reads.begin() + (problem_.resets_first ? 4 : 3);
    if (problem_.has_bias) inputs.push_back({"bias", *next++, real_, 2 * width * problem_.gates});
    if (problem_.has_peepholes) inputs.push_back({"peepholes", *next++, real_, 3 * width});
    if (problem_.has_lengths) inputs.push_back({"lengths", *next, DType::i32, problem_.batch});
    read_inputs(launch, inputs, to_);
  }

  // Takes back the launches since the last part.
  StepPart ending_in_cell(int phase, ValueId target, const std::vector<NamedInput>& inputs) {
    LaunchBuilder launch = start_cell(phase, target);
    read_cell_inputs(launch, inputs);
    std::vector<Launch>& all = to_.plan.launches;
    StepPart part{{all.begin() + static_cast<std::ptrdiff_t>(first_), all.end()}, launch};
    all.resize(first_);
    return part;
  }

  const RecurrentProblem& problem_;
  const Choice& choice_;
  Destination& to_;
  DType real_;
  std::int64_t units_;
  std::int64_t state_size_;
  std::size_t first_ = 0;
};

}  // namespace

std::vector<Choice> choices(const RecurrentProblem& problem, const Features& features) {
  const Choice with_gemms("recurrent_step", groups_of(128, features));
  const int size = size_of(computed_type(problem.dtype));
  const std::int64_t chunks = problem.hidden / widest_lanes(size, problem.hidden);
  const int sequences =
      floor_power_of_two(std::min<std::int64_t>(problem.batch, features.few_registers ? 2 : 4));
  std::vector<Choice> result;
  for (const int group : {sequences > 1 ? 256 : 128, 128, 512}) {
    for (const int threads : {sequences > 1 ? 16 : 32, 8, 32}) {
      RecurrentRows kernel{groups_of(group, features), threads, sequences};
      kernel.blocks =
          floor_power_of_two(std::min<std::int64_t>(problem.batch / sequences, kernel.tasks() > 8 ? 4 : 2));
      if (!problem.resets_first && !problem.quantizes_state && chunks <= threads * max_item_loads &&
          kernel.partials(problem.gates) * size <= features.local_memory_bytes)
        result.emplace_back(kernel);
    }
  }
  // Beyond this, the GEMM's reuse of its operands saves more than a launch costs.
  const std::int64_t products =
      problem.directions * problem.batch * problem.gates * problem.hidden * problem.hidden;
  const bool rows_win = features.gpu && (problem.batch <= 8 || products <= units_to_fill(features) << 20);
  result.insert(rows_win ? result.end() : result.begin(), with_gemms);
  return result;
}

void emit(const RecurrentProblem& problem, const Choice& choice, Destination& to) {
  if (problem.steps > most_steps)
    throw unsupported("it has {} steps, and a device takes at most {}", problem.steps, most_steps);
  RecurrentSteps steps(problem, choice, to);
  choice.is<RecurrentRows>() ? steps.add_whole_steps(choice.as<RecurrentRows>())
                             : steps.add_steps_with_gemms();
}

}  // namespace tensorop
