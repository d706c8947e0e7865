#include "harness/models/model_runner.hpp"

#include <fmt/ranges.h>

#include <set>

#include "harness/cases/stored_problem.hpp"
#include "harness/models/compilers.hpp"
#include "io/files/signals.hpp"
#include "model/narrowing.hpp"
#include "plan/if_supported.hpp"
#include "runtime/memory.hpp"
#include "tensor/stopwatch.hpp"

namespace tensorop {

ModelRunner::ModelRunner(const Model& model, std::vector<Target> targets, const Target& host,
                         ModelOptions options)
    : model_(model),
      targets_(std::move(targets)),
      options_(std::move(options)),
      spool_(std::make_shared<Spool>(MemoryShares(host.info.max_memory).spool)),
      host_(host, {spool_}),
      sessions_({spool_, options_.on_note}) {}

std::optional<Operation> ModelRunner::narrowed(const Node& node, const Call& call) const {
  if (!options_.narrow || options_.stays_f32(node)) return std::nullopt;
  return retyped(call, DType::f32, *options_.narrow);
}

void ModelRunner::require_support(const InferredShapes& inferred) const {
  constexpr std::size_t most_listed = 10;
  if (options_.allow_unsupported) return;
  std::vector<std::string> refusals;
  std::set<std::string> supported;
  for (const auto& [node, call] : inferred.calls) {
    if (call.constant || (options_.wanted && !options_.wanted(*node))) continue;
    const Operation operation = narrowed(*node, call).value_or(call.operation);
    const std::string key = problem_key(operation);
    if (supported.contains(key)) continue;
    try {
      for (const Target& target : targets_) planned_kernels(target.info, operation);
      supported.insert(key);
    } catch (const Error& error) {
      if (error.code() != ExitCode::unsupported) throw naming_node(error, *node);
      refusals.emplace_back(naming_node(error, *node).what());
    }
  }
  const std::size_t count = refusals.size();
  if (count == 0) return;
  refusals.resize(std::min(count, most_listed));
  if (count > most_listed) refusals.push_back(fmt::format("and {} more", count - most_listed));
  throw unsupported("the device cannot run {} of the nodes; --allow-unsupported runs them on ref\n  {}",
                    count, fmt::join(refusals, "\n  "));
}

void ModelRunner::compile(const InferredShapes& inferred) {
  all_foreseen_ = inferred.complete;
  if (!options_.side_by_side) return;
  for (const Target& target : targets_) {
    if (target.device == nullptr) continue;
    std::set<std::string> problems;
    std::set<Kernel> kernels;
    std::vector<CompileJob> jobs;
    for (const auto& [node, call] : inferred.calls) {
      if (options_.wanted && !options_.wanted(*node)) continue;
      CompileJob job{narrowed(*node, call).value_or(call.operation)};
      // Several of them run at once.
      if (job.operation.bytes > target.info.max_memory / 32 ||
          !problems.insert(problem_key(job.operation)).second)
        continue;
      job.candidate = options_.kernels.candidate_for(target.info, job.operation);
      const auto schedule =
          if_supported([&] { return Schedule(target.info, job.operation, {job.candidate}); });
      if (!schedule || !schedule->whole()) continue;
      bool is_new = false;
      for (const Launch& launch : schedule->whole()->launches)
        is_new =
            (kernels.insert(launch.kernel).second && target.device->would_cache(launch.kernel)) || is_new;
      if (is_new) jobs.push_back(std::move(job));
    }
    const Stopwatch watch;
    compile_side_by_side(target.info, jobs, [&](std::int64_t done, std::int64_t total) {
      options_.on_progress(done, total, "compiling for " + target.info.id);
    });
    compile_seconds_ += watch.seconds();
  }
}

double ModelRunner::own_compile_seconds() {
  double seconds = 0;
  for (const Target& target : targets_) seconds += session(target).phases().compile;
  return seconds;
}

void ModelRunner::drive(Interpreter& interpreter, Visitor& visitor, const std::function<bool()>& enough) {
  // Loading a program from the cache takes less.
  constexpr double seconds_of_a_compile = 0.2;
  const std::vector<Node>& nodes = model_.graph.nodes;
  for (std::int64_t done = 0; !interpreter.finished() && !(enough && enough()); ++done) {
    options_.on_progress(done, std::ssize(nodes), nodes[done].name);
    const CrashNote note(fmt::format("{}: {}", model_.path, describe(nodes[done])));
    const double before = own_compile_seconds();
    interpreter.step(visitor);
    if (!all_foreseen_ && options_.side_by_side && own_compile_seconds() - before > seconds_of_a_compile)
      compile(infer_shapes(model_, interpreter));
  }
}

}  // namespace tensorop
