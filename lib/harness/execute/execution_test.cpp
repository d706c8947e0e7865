#include "harness/execute/execution.hpp"

#include <doctest/doctest.h>

#include "harness/execute/chain.hpp"
#include "testing/support/drawn_call.hpp"
#include "testing/support/test_folder.hpp"

namespace tensorop {
namespace {

Job job_from(const Request& request) {
  const OpenRequest opened = open_request(request);
  const ChainStep step{opened};
  return step.job(step.load(), {});
}

TEST_CASE("a job is checked against the reference, its goldens or both") {
  Devices devices;
  Session host(devices.find("ref"));
  Job job = job_from({"top_k", {"k=1"}, {"[1.0,3,2]"}, {}, 0, 2});
  const Outcome outcome = execute(host, job);
  job.goldens = {open_source("[2.0]").load()};
  const auto kinds = [&](Compare with) {
    std::string letters;
    for (const Finding& one : job.check(outcome, with).comparisons)
      letters += fmt::format("{}{}", one.kind == Finding::Kind::golden ? 'g' : 'r', one.output);
    return letters;
  };
  CHECK(kinds(Compare::reference) == "r0r1");
  CHECK(kinds(Compare::golden) == "g0");
  CHECK(kinds(Compare::golden_else_reference) == "g0r1");
  CHECK(kinds(Compare::both) == "r0g0r1");
  CHECK(job.check(outcome).result().status == CaseStatus::passed);
  const CheckResult wrong = job.check(outcome, Compare::both).result();
  CHECK(wrong.status == CaseStatus::failed);
  CHECK(wrong.report.starts_with("output 1 is not the golden"));
}

TEST_CASE("only NaNs from an earlier step make a check inconclusive") {
  Devices devices;
  Session host(devices.find("ref"));
  Job job = job_from({"neg", {}, {"[nan]"}});
  const Outcome outcome = execute(host, job);
  CHECK(job.check(outcome).result().status == CaseStatus::passed);
  job.follows_others = true;
  CHECK(job.check(outcome).result().status == CaseStatus::inconclusive);
}

TEST_CASE("a job runs with the user's candidate, else the stored one, else the default" *
          doctest::test_suite("drivers")) {
  const TestFolder folder;
  Devices devices;
  Session session(devices.find("auto"));
  const Job job = job_from(request_from_words("max_pool rand:f32:1x4x16x16 kernel_shape=3", 0));
  const std::vector<std::string> all = tuning_candidates(session.device(), job.operation());
  REQUIRE(all.size() >= 3);
  const TuningStore store(folder.path());
  const auto ran_with = [&](const std::string& candidate) {
    const Outcome outcome = execute(session, job, {candidate, store});
    return fmt::format("{} {}", name_of(outcome.chosen), outcome.candidate);
  };
  CHECK(ran_with("") == "default " + all[0]);
  store.store(session.device(), job.operation(), all[1]);
  CHECK(ran_with("") == "stored " + all[1]);
  CHECK(ran_with("default") == "default " + all[0]);
  CHECK(ran_with(all[2]) == "forced " + all[2]);
  CHECK_THROWS_WITH(ran_with("no_such_kernel"), doctest::Contains("does not apply"));
}

TEST_CASE("auto is the first device that can do the work" * doctest::test_suite("drivers")) {
  Devices devices;
  const DeviceChoice choice(devices, {"auto"});
  const std::string best = choice.targets().front().info.id;
  const auto nobody = [](const DeviceInfo& device) { throw unsupported("{} cannot", device.id); };
  CHECK_THROWS_WITH(static_cast<void>(choice.targets(IfNoneCan::refuse, nobody)), (best + " cannot").c_str());
  CHECK(choice.targets(IfNoneCan::take_best, nobody).front().info.id == best);
  CHECK(choice.targets(IfNoneCan::take_reference, nobody).front().info.id == "ref");
  CHECK(DeviceChoice(devices, {best, "auto", "ref"}).targets().size() == 2);
  CHECK(DeviceChoice(devices, {best}).targets(IfNoneCan::refuse, nobody).front().info.id == best);

  const Api api = choice.targets().front().info.api;
  CHECK(DeviceChoice(devices, {"ref"}, true).within(api).targets().front().info.id == best);
  CHECK_THROWS_WITH(static_cast<void>(DeviceChoice(devices, {"ref"}).within(api)),
                    doctest::Contains("-d is ref"));
}

TEST_CASE("a chain opens a step once its input's shape is known, and names a step that fails") {
  Devices devices;
  Session host(devices.find("ref"));
  const auto result_of_picking = [&](const std::string& index) {
    Request request{"non_zero", {}, {"[0,5,0,7]"}};
    request.then = {{"reshape", {"shape=2"}}, {"gather", {}, {index}}};
    const Chain chain(request);
    CHECK(chain.opened().size() == 1);
    std::vector<Value> outputs;
    chain.walk(
        [&](const ChainStep& step) { return outputs = execute(host, step.job(step.load(), {})).outputs; });
    return outputs.front().reader().bits(0);
  };
  CHECK(result_of_picking("1") == 3);
  CHECK_THROWS_WITH(result_of_picking("2"), doctest::Contains("step 3: gather"));
}

}  // namespace
}  // namespace tensorop
