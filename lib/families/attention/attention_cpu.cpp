#include "families/attention/launches.hpp"
#include "families/map/formulas.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

// A work item's queries and keys lie on its stack.
constexpr std::int64_t longest_cpu_head = 512;

int cpu_lanes(const AttentionProblem& problem, const AttentionCpu& kernel) {
  return kernel.simd_bytes / size_of(computed_type(problem.dtype));
}

AttentionTile cpu_attention_tile(const AttentionProblem& problem, const AttentionCpu& kernel) {
  return {cpu_lanes(problem, kernel) * kernel.thread_vectors, 64, problem.value_size > 128 ? 256 : 128};
}

}  // namespace

std::vector<Choice> AttentionCpu::choices(const AttentionProblem& problem, const Features& features) {
  if (!features.serial_items || features.simd_bytes == 0 || problem.head_size > longest_cpu_head) return {};
  // The sums leave room for the operands in 16 registers; AVX-512 has 32.
  const int native = features.simd_bytes;
  std::vector<AttentionCpu> kernels{
      {{1}, native, native == 64 ? 8 : 4, 2}, {{1}, native, 8, 1}, {{1}, native, 4, 3}};
  // All prompts share a program, which takes longer to compile than a short one to run.
  const bool is_prompt = problem.has_lengths && problem.queries > 1;
  if (!is_prompt && problem.queries * problem.sharing <= cpu_lanes(problem, kernels[1]))
    std::swap(kernels[0], kernels[1]);
  std::vector<Choice> all;
  for (const AttentionCpu& kernel : kernels) {
    const std::int64_t wanted =
        usual_splits(problem, cpu_attention_tile(problem, kernel), features.compute_units, features);
    all.emplace_back(with(kernel, &AttentionCpu::splits, wanted));
  }
  return all;
}

void AttentionCpu::emit(const AttentionProblem& problem, Destination& to) const {
  const AttentionTile tile = cpu_attention_tile(problem, *this);
  LaunchBuilder launch(*this);
  launch.define("HEAD", round_up(std::max<std::int64_t>(problem.head_size, 1), 128));
  launch.define("LANES", cpu_lanes(problem, *this));
  launch.define("THREAD_M", thread_m);
  launch.define("THREAD_N", tile.rows);
  // Each step's sums are added up apart, so more keys than elsewhere stay accurate.
  add_attention_launches(problem, launch, tile, splits, 16'384, group_for_each_tile(0), to);
}

}  // namespace tensorop
