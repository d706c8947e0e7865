#include "harness/bench/profile.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "harness/cases/stored_problem.hpp"
#include "harness/models/device_run.hpp"

namespace tensorop {
namespace {

BenchCase case_of(const Node& node, const Call& call, Spool& spool) {
  BenchCase subject{
      .name = node.name, .request = {call.operation, call.params}, .module = node.module, .count = 0};
  for (const Value& input : call.inputs) {
    // A copy, so that the device's buffer is not held.
    const std::shared_ptr<Store> store = spool.make(input.info().bytes());
    input.save(store);
    subject.request.sources.push_back(
        {.name = node.name, .info = input.info(), .load = [reader = TensorReader(input.info(), store)] {
           return reader.read_all();
         }});
  }
  return subject;
}

void add_to_operators(const Profile::Row& row, std::vector<Profile::Operator>& operators) {
  const std::string& name = row.subject->request.operation.name;
  auto entry = std::ranges::find(operators, name, &Profile::Operator::name);
  if (entry == operators.end()) entry = operators.insert(entry, {name});
  entry->count += row.subject->count;
  entry->seconds += row.seconds;
  entry->seconds_at_limit += row.seconds * row.measurement->share_of_limit();
}

}  // namespace

ModelProblems distinct_problems(ModelSetup& setup, ModelRunner& runner,
                                const std::function<bool(const Node&)>& wanted) {
  Interpreter& interpreter = setup.interpreter();
  ModelProblems problems;
  std::map<std::string, std::size_t> places;
  std::set<std::pair<const Node*, std::size_t>> listed;
  DeviceRun run(runner, interpreter);
  run.on_call = [&](const Node& node, const Call& call) {
    if (call.on_host || (call.constant && setup.fused()) || !wanted(node)) return;
    const auto [place, is_new] = places.try_emplace(problem_key(call.operation), problems.cases.size());
    if (is_new) problems.cases.push_back(case_of(node, call, runner.spool()));
    BenchCase& subject = problems.cases[place->second];
    ++subject.count;
    if (!listed.emplace(&node, place->second).second) return;
    std::ranges::copy(node.members.empty() ? std::vector{node.name} : node.members,
                      std::back_inserter(subject.nodes));
  };
  runner.drive(interpreter, run);
  for (const CaseResult& result : run.results()) {
    if (result.on_host) problems.host_nodes.push_back(result.name);
  }
  return problems;
}

std::vector<Profile> profiles_of(std::span<const BenchResult> results) {
  std::vector<Profile> profiles;
  for (const MeasuredDevice& device : devices_in(results)) {
    Profile& profile = profiles.emplace_back(Profile{device});
    for (const BenchResult& result : results) {
      const Measurement* one = result.on(device.info);
      if (one == nullptr) continue;
      const Profile::Row row{&result.subject, one,
                             one->timing.median * static_cast<double>(result.subject.count)};
      profile.rows.push_back(row);
      profile.seconds += row.seconds;
      if (one->passed()) add_to_operators(row, profile.operators);
      if (!one->passed()) profile.untimed += std::ssize(result.subject.nodes);
    }
    std::ranges::stable_sort(profile.rows, std::greater(), &Profile::Row::seconds);
    std::ranges::stable_sort(profile.operators, std::greater(), &Profile::Operator::seconds);
  }
  return profiles;
}

std::vector<Profile::Operator> operators_of(std::span<const Profile> profiles) {
  std::vector<Profile::Operator> all;
  for (const Profile& profile : profiles) {
    for (const Profile::Operator& op : profile.operators) {
      auto entry = std::ranges::find(all, op.name, &Profile::Operator::name);
      if (entry == all.end()) entry = all.insert(entry, {op.name, op.count});
      entry->seconds += profile.share(op.seconds);
    }
  }
  std::ranges::stable_sort(all, std::greater(), &Profile::Operator::seconds);
  return all;
}

std::string shapes_text(const Operation& operation) {
  std::vector<std::string> shapes;
  for (const TensorInfo& input : operation.inputs) {
    // Scales and biases say little.
    if (shapes.size() < 2 && (shapes.empty() || input.rank() > 1))
      shapes.push_back(format_shape(input.shape));
  }
  return fmt::format("{}", fmt::join(shapes, ", "));
}

}  // namespace tensorop
