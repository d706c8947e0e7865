#include "backend/cache_folder.hpp"
#include "commands/bench_arguments.hpp"
#include "runtime/memory.hpp"

namespace tensorop {

BenchedModel::BenchedModel(const BenchArguments& arguments) : arguments_(arguments) {
  refuse_with_model(!arguments.request.params.empty(), "-p");
  refuse_with_model(!arguments.sweeps.empty(), "--sweep");
  model_ = load_model(arguments.request.op);
  require_runnable(model_);
  inputs_ = arguments.model.open(model_, arguments.request.inputs, arguments.seed);
}

ModelProblems BenchedModel::problems(Devices& devices) const {
  Spool spool(MemoryShares(reference_of(devices).info.max_memory).spool);
  Interpreter interpreter = start_interpreter(model_, inputs_, spool);
  const InferredShapes inferred = checked_shapes(model_, interpreter);
  Progress progress(!arguments_.report.quiet);
  ModelOptions options = model_options(arguments_.device, progress);
  if (arguments_.device.options.use_cache && arguments_.candidate.empty())
    options.tuning = TuningStore(cache_folder());
  options.allow_unsupported = arguments_.allow_unsupported;
  ModelRunner runner(model_, devices.find_all(arguments_.device.names()), reference_of(devices), options);
  runner.require_support(inferred);
  runner.compile(inferred);
  ModelProblems problems = distinct_problems(
      runner, interpreter, [&](const Node& node) { return passes_filters(arguments_.filters, node.name); });
  if (problems.cases.empty()) {
    throw bad_input("{} has no node to time on a device{}", model_.path,
                    arguments_.filters.empty() ? "" : "; --filter must match a whole name, as '*conv*' does");
  }
  for (BenchCase& one : problems.cases) one.tolerance = arguments_.tolerance;
  return problems;
}

}  // namespace tensorop
