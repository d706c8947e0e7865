#include "runtime/probes.hpp"

#include <doctest/doctest.h>

#include "runtime/schedule.hpp"
#include "testing/support/drawn_call.hpp"
#include "testing/support/test_folder.hpp"

namespace tensorop {
namespace {

TEST_CASE("a probe that crashes, hangs or cannot start is a fault, and harms nobody") {
  const auto outcome = [](const std::string& script) {
    const ProbeResult result =
        await_probe("/bin/sh", {"-c", "exec >&0; " + script}, script.ends_with("600") ? 1000 : 60'000);
    return result.fault + (result.lasts ? "" : ", for now");
  };
  CHECK(outcome("echo started; echo passed") == "");
  CHECK(outcome("echo started; echo its answer was wrong") == "its answer was wrong");
  CHECK(outcome("echo started; kill -KILL $$") == "it crashed");
  CHECK(outcome("echo started; exec sleep 600") == "it hung");
  CHECK(outcome("exit 3").ends_with(", for now"));
  CHECK_FALSE(await_probe("/no/such/program", {}, 1000).lasts);
}

TEST_CASE("a probe's process has the environment that this one started with") {
  setenv("CHANGED_BY_A_DRIVER", "1", 1);
  CHECK(await_probe("/bin/sh", {"-c", "exec >&0; echo started; echo ${CHANGED_BY_A_DRIVER:-passed}"}, 60'000)
            .fault == "");
  unsetenv("CHANGED_BY_A_DRIVER");
}

TEST_CASE("a probe runs once for each driver, unless it could not be tried") {
  const TestFolder folder;
  int runs = 0;
  const auto trusts = [&](const char* driver, FastPath path, const ProbeResult& result) {
    Probes probes({.driver = driver}, ProgramCache(folder.path()), [&](const DeviceInfo&, FastPath) {
      ++runs;
      return result;
    });
    try {
      for (int time = 0; time < 2; ++time) probes.require(path, [] {});
      return true;
    } catch (const FailedProbe&) {
      return false;
    }
  };
  for (int process = 0; process < 2; ++process) {
    CHECK(trusts("580", FastPath::gemm_tma, {}));
    CHECK(trusts("550", FastPath::gemm_wgmma, {}));
    CHECK_FALSE(trusts("550", FastPath::gemm_tma, {"wrong"}));
    CHECK(runs == 3);
  }
  CHECK_FALSE(trusts("570", FastPath::gemm_tma, {"busy", false}));
  CHECK(trusts("570", FastPath::gemm_tma, {}));
}

TEST_CASE("a fast path that is withdrawn leaves the next best") {
  DeviceInfo hopper{.api = Api::cl,
                    .features = in_opencl({.max_group_size = 1024,
                                           .local_memory_bytes = 48 << 10,
                                           .max_buffers = 16,
                                           .compute_units = 132,
                                           .tensor_core_bytes = 160 << 10,
                                           .wgmma = true})};
  const Operation product =
      open_request(request_from_words("mat_mul rand:f16:4096x4096 rand:f16:4096x4096", 1)).operation;
  for (const FastPath path : {FastPath::gemm_tma, FastPath::gemm_wgmma, FastPath::gemm_mma, FastPath::none}) {
    CHECK(Schedule(hopper, product).whole().value().launches.back().fast_path == path);
    withdraw(path, hopper.features);
  }
}

}  // namespace
}  // namespace tensorop
