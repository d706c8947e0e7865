#include "harness/bench/bench_case.hpp"

#include <algorithm>

#include "tensor/error.hpp"

namespace tensorop {
namespace {

void check_sweeps(std::span<const Case> cases, std::span<const Sweep> sweeps) {
  for (const Sweep& sweep : sweeps) {
    if (std::ranges::count(sweeps, sweep.name, &Sweep::name) > 1) {
      throw bad_input("--sweep names {} twice; wanted each name once", sweep.name);
    }
    if (std::ranges::none_of(cases, [&](const Case& one) { return mentions(one.request, sweep); })) {
      throw bad_input("--sweep names {0}, but no input, parameter or flag of --kernel has {{{0}}} in it",
                      sweep.name);
    }
  }
}

std::vector<BenchCase> open_points(const Case& source, std::span<const Sweep> sweeps) {
  std::vector<BenchCase> opened;
  std::vector<std::string> last_inputs;
  std::vector<TensorSource> last_sources;
  for (const SweepPoint& point : expand_sweeps(source.request, sweeps)) {
    BenchCase one{.name = source.name, .sweep = point.bindings, .tolerance = source.tolerance};
    for (const Binding& binding : point.bindings)
      one.name += fmt::format(" {}={}", binding.name, binding.value);
    try {
      const auto chain = std::make_shared<const Chain>(point.request);
      one.request = chain->opened().front();
      // A long sweep over one file must not hold it open once for each point.
      if (point.request.inputs == last_inputs) one.request.sources = last_sources;
      last_inputs = point.request.inputs;
      last_sources = one.request.sources;
      const std::vector<std::string> goldens =
          point.bindings.empty() ? source.expect : std::vector<std::string>();
      if (chain->last() != nullptr) one.expected = chain->open_goldens(goldens, chain->last()->operation);
      if (!point.request.then.empty()) {
        one.chain = chain;
        one.chain_goldens = goldens;
      }
    } catch (const Error& error) {
      if (error.code() != ExitCode::bad_input) throw;
      one.request.operation.name = point.request.op;
      one.refusal = error.what();
    }
    opened.push_back(std::move(one));
  }
  return opened;
}

// Each of the built-in kernel's points, followed by the variants of the user's own at that point.
std::vector<BenchCase> beside_built_in(const Case& source, std::span<const Sweep> sweeps,
                                       std::vector<BenchCase> own) {
  Case plain = source;
  plain.request.kernel = {};
  const OwnKernel& kernel =
      *std::ranges::find_if(own, &std::string::empty, &BenchCase::refusal)->request.operation.own_kernel;
  const Api api = kernel.api;
  const std::string name = kernel.name();
  std::vector<BenchCase> all;
  for (BenchCase& point : open_points(plain, sweeps)) {
    const std::vector<Binding> bindings = point.sweep;
    all.push_back(std::move(point));
    for (BenchCase& variant : own) {
      const auto shares = [&](const Binding& binding) {
        return std::ranges::find(variant.sweep, binding.name, &Binding::name)->value == binding.value;
      };
      if (!std::ranges::all_of(bindings, shares)) continue;
      all.emplace_back(variant).name.insert(source.name.size(), " " + name);
    }
  }
  for (BenchCase& one : all) one.api = api;
  return all;
}

}  // namespace

std::vector<BenchCase> open_bench_cases(std::span<const Case> cases, std::span<const Sweep> sweeps) {
  check_sweeps(cases, sweeps);
  std::vector<BenchCase> all;
  for (const Case& source : cases) {
    const std::string place =
        source.file.empty() ? "" : fmt::format("{}: case '{}': ", source.file.string(), source.name);
    if (!source.error.empty()) throw bad_input("{}", source.error);
    std::vector<BenchCase> points = open_points(source, sweeps);
    if (std::ranges::none_of(points, &std::string::empty, &BenchCase::refusal)) {
      throw bad_input("{}{}", place, points.front().refusal);
    }
    if (!source.request.kernel.file.empty()) points = beside_built_in(source, sweeps, std::move(points));
    std::ranges::move(points, std::back_inserter(all));
  }
  return all;
}

}  // namespace tensorop
