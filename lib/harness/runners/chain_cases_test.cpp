// Chains in case files, and under `run`.

#include <doctest/doctest.h>

#include <fstream>

#include "harness/runners/chain_run.hpp"
#include "harness/runners/golden_runner.hpp"
#include "testing/support/test_folder.hpp"

namespace tensorop {
namespace {

struct ChainCases {
  /// `keys` are those of one case, but for its name.
  CaseResult result_on(const std::string& device, const std::string& keys,
                       const GoldenOptions& options = {}) {
    const std::string file = folder.path() / "cases.json";
    std::ofstream(file) << R"({"cases": [{"name": "chain", )" << keys << "}]}";
    return GoldenRunner({devices, {device}}, options).run(find_cases(std::vector{file}).cases.at(0)).at(0);
  }

  TestFolder folder;
  Devices devices;
};

TEST_CASE_FIXTURE(ChainCases, "a case's golden is that of its chain's last step") {
  const std::string chain =
      R"("op": "neg", "inputs": [[1.0, -2]], "then": [{"op": "mul", "inputs": [3]}, {"op": "clip", "params": {"min": 0}}], )";
  CHECK(result_on("ref", chain + R"("expect": [[0, 6]])").status == CaseStatus::passed);
  const CaseResult wrong =
      result_on("ref", chain + R"("expect": [[0, 6.1]])", {.save_failures = folder.path() / "failures"});
  CHECK(wrong.status == CaseStatus::failed);
  CHECK(wrong.message.starts_with("step 3: 1 of 2"));
  const Case saved = find_cases(std::vector{wrong.saved.string()}).cases.at(0);
  CHECK(saved.request.op == "clip");
  CHECK(GoldenRunner({devices, {"ref"}}, {}).run(saved).at(0).status == CaseStatus::failed);

  CHECK(result_on("ref", chain + R"("expect": ["y.npy"])", {.update = true}).status == CaseStatus::passed);
  CHECK(open_source(folder.path() / "y.npy").load().value(1) == 6);
}

TEST_CASE_FIXTURE(ChainCases, "a golden's tolerance is not that of the steps before it" *
                                  doctest::test_suite("drivers")) {
  const std::string chain =
      R"("op": "exp", "inputs": ["rand:f32:999"], "atol": 0, "rtol": 0, "then": [{"op": "greater", "inputs": [9]}, {"op": "reduce_max", "params": {"keepdims": 0}}])";
  CHECK(result_on("auto", chain + R"(, "expect": [{"dtype": "bool", "shape": [], "data": [0]}])").status ==
        CaseStatus::passed);
  CHECK(result_on("auto", chain).message.starts_with("step 1"));
}

TEST_CASE_FIXTURE(ChainCases, "--update keeps a file that a later step reads") {
  save_tensor(folder.path() / "b.npy", open_source("[5.0]").load());
  const std::string chain =
      R"("op": "neg", "inputs": [[1.0]], "then": [{"op": "add", "inputs": ["b.npy"]}], "expect": ["b.npy"])";
  CHECK(result_on("ref", chain, {.update = true, .force = true}).status == CaseStatus::failed);
  CHECK(open_source(folder.path() / "b.npy").load().value(0) == 5);
}

TEST_CASE_FIXTURE(ChainCases, "a malformed chain is an error, and a later step's refusal counts") {
  const auto outcome = [&](const std::string& rest) {
    return result_on("ref", R"("op": "neg", "inputs": [[1, 2]], )" + rest);
  };
  CHECK(outcome(R"("then": {"op": "abs"})").message.find("a list of steps") != std::string::npos);
  CHECK(outcome(R"("then": ["abs"])").message.find("step 2") != std::string::npos);
  CHECK(outcome(R"("then": [{"op": "abs", "expect": [1]}])").message.find("step 2") != std::string::npos);
  CHECK(outcome(R"("then": [{"op": "abs"}], "kernel": "k.cl")").message.find("does not go with") !=
        std::string::npos);
  CHECK(outcome(R"("then": [{"op": "gather", "inputs": [2]}], "refused": true)").status ==
        CaseStatus::passed);
  CHECK(outcome(R"("then": [{"op": "gather", "inputs": [1]}], "refused": true)").status ==
        CaseStatus::failed);
  CHECK(outcome(R"("then": [{"op": "gahter"}], "refused": true)").status == CaseStatus::failed);
}

TEST_CASE_FIXTURE(ChainCases,
                  "each step of a case's chain runs on the device" * doctest::test_suite("drivers")) {
  const CaseResult result =
      result_on("auto", R"("op": "relu", "inputs": ["rand:f32:8x8"], "then": [{"op": "reduce_sum"}])");
  CHECK(result.status == CaseStatus::passed);
  CHECK(result.kernels.size() >= 2);
}

TEST_CASE("a chain's golden is allowed what its earlier steps may have rounded, and no more") {
  Devices devices;
  const auto verdict = [&](const std::string& golden) {
    // The last step is exact, and shows the last bit of the first's 2.7182817.
    Request request{"exp", {}, {"[1.0]"}};
    request.then = {{"sub", {}, {"2.71875"}}, {"mul", {}, {"4194304"}}};
    return run_chain(request, {devices, {"ref"}}, {.expect = {golden}}).verdict();
  };
  CHECK(verdict("[-1964]") == CaseStatus::passed);
  CHECK(verdict("[-1963]") == CaseStatus::passed);
  CHECK(verdict("[-1900]") == CaseStatus::failed);
}

}  // namespace
}  // namespace tensorop
