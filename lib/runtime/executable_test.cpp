// What an executable does where a driver or the limits stand in its way.

#include <doctest/doctest.h>

#include <algorithm>

#include "families/check/problem.hpp"
#include "harness/compare/check.hpp"
#include "testing/support/drawn_call.hpp"

namespace tensorop {
namespace {

// A real device, but for one kernel.
class RefusingDevice final : public Device, private Program {
 public:
  enum class When { building, launching };

  RefusingDevice(Device& real, std::string kernel, When when)
      : real_(real), kernel_(std::move(kernel)), when_(when) {}

  [[nodiscard]] const DeviceInfo& info() const override { return real_.info(); }
  void start() override { real_.start(); }
  std::unique_ptr<Buffer> allocate(std::int64_t size) override {
    ++allocations;
    return real_.allocate(size);
  }
  std::span<std::byte> staging(std::int64_t size) override { return real_.staging(size); }
  [[nodiscard]] TransferCounts transfer_counts() const override { return real_.transfer_counts(); }
  void start_timer(std::size_t launches) override { real_.start_timer(launches); }
  std::optional<double> finish() override { return real_.finish(); }
  Program& program(const Kernel& kernel) override {
    if (kernel.name != kernel_ || kernel.definitions.find(definition) == std::string::npos)
      return real_.program(kernel);
    if (when_ == When::building) throw system_failure("refused to build");
    return *this;
  }

  int allocations = 0;
  std::string definition;  // Only programs that have this are refused.

 private:
  void launch(std::span<Buffer* const> /*buffers*/, const Arguments& /*arguments*/,
              Range /*groups*/) override {
    throw system_failure("refused to launch");
  }

  Device& real_;
  std::string kernel_;
  When when_;
};

TEST_CASE("a kernel that does not build or launch means planning again without it" *
          doctest::test_suite("drivers")) {
  const DrawnCall pool("max_pool rand:f32:1x4x64x64 kernel_shape=3 strides=2");
  for (const auto when : {RefusingDevice::When::building, RefusingDevice::When::launching}) {
    for (const std::int64_t max_memory : {1 << 30, 64 << 10}) {
      Devices devices({.max_memory = max_memory});
      const Target real = devices.find(built_apis().back());
      const std::string by_default = planned_kernels(real.info, pool.operation).front();
      RefusingDevice device(*real.device, by_default, when);
      std::vector<std::string> notes;
      Session session({real.info, &device},
                      {.on_note = [&](std::string_view note) { notes.emplace_back(note); }});
      for (int time = 0; time < 2; ++time) {
        Executable executable = session.prepare(pool.operation, pool.inputs, {.guard_outputs = true});
        executable.run();
        CHECK(std::ranges::count(executable.kernels(), by_default) == 0);
        CHECK(Check(pool.operation, pool.inputs).fault_in(executable.outputs()) == "");
      }
      REQUIRE(notes.size() == 1);
      CHECK(notes[0].find("in place of " + by_default + " (refused to") != std::string::npos);
      if (max_memory < 1 << 30) continue;
      CHECK_THROWS_WITH(
          session.prepare(pool.operation, pool.inputs, {.candidate = by_default, .forced = true}),
          when == RefusingDevice::When::building ? "refused to build" : "refused to launch");
    }
  }
}

TEST_CASE("a refused tiling leaves its kernel's other tilings" * doctest::test_suite("drivers")) {
  Devices devices;
  Target real = devices.find(built_apis().back());
  real.info.features.simd_bytes = 0;
  const DrawnCall product("mat_mul rand:f32:100x40 rand:f32:40x100");
  const std::string by_default = Schedule(real.info, product.operation).candidate();
  REQUIRE(by_default.starts_with("gemm_tiled"));
  RefusingDevice device(*real.device, "gemm_tiled", RefusingDevice::When::building);
  device.definition =
      fmt::format("TILE_M {}\n", std::stoi(by_default.substr(by_default.find("tile_m=") + 7)));
  std::string note;
  Session session({real.info, &device}, {.on_note = [&](std::string_view text) { note = text; }});
  Executable executable = session.prepare(product.operation, product.inputs);
  executable.run();
  CHECK(executable.candidate().starts_with("gemm_tiled"));
  CHECK(executable.candidate() != by_default);
  CHECK(note.find("other settings of gemm_tiled") != std::string::npos);
  CHECK(Check(product.operation, product.inputs).fault_in(executable.outputs()) == "");
}

TEST_CASE("where no other kernel is left, the driver's own error is given" * doctest::test_suite("drivers")) {
  Devices devices;
  const Target real = devices.find("auto");
  RefusingDevice device(*real.device, "range", RefusingDevice::When::building);
  const DrawnCall range("range start=0 limit=100 delta=1");
  CHECK_THROWS_WITH(Session({real.info, &device}).apply(range.operation, range.inputs), "refused to build");
}

TEST_CASE("the pool hands a buffer out again, and holds no more than was in use" *
          doctest::test_suite("drivers")) {
  Devices devices;
  RefusingDevice device(*devices.find("auto").device, "", RefusingDevice::When::building);
  const auto pool = std::make_shared<BufferPool>(device);
  pool->take(4096);
  pool->take(4000);
  CHECK(device.allocations == 1);
  // Too small for the idle one, which has to go.
  pool->take(1024);
  pool->take(4096);
  CHECK(device.allocations == 3);
  CHECK(pool->peak_bytes() == 4096);
  CHECK(pool->bytes_in_use() == 0);
}

TEST_CASE("a problem that has no sharding is refused with its size and the limit") {
  const Operation search{
      .name = "search", .inputs = {{DType::i32, {1 << 20}}}, .outputs = {{DType::i32, {}}}, .lower = [] {
        return Lowering{{step_on(FindInvalidProblem{DType::i32, 1 << 20}, 1, 1)}};
      }};
  const DeviceInfo small{
      .id = "gles:0", .api = Api::gles, .name = "small", .features = {.max_buffer_bytes = 1 << 20}};
  CHECK_THROWS_WITH(
      planned_kernels(small, search),
      "gles:0 (small) cannot run this search: it needs a buffer of 4.0 MiB, and the limit is 1.0 MiB");
}

TEST_CASE("on a GPU with a watchdog, no job has more than its share of a product") {
  const Operation gemm = DrawnCall("mat_mul rand:f32:512x512 rand:f32:512x512").operation;
  DeviceInfo device{.api = Api::gles, .features = {.compute_units = 1}};
  const std::vector<Launch> whole = Schedule(device, gemm).whole().value().launches;
  REQUIRE(whole.size() == 1);
  CHECK(!whole[0].ends_job);

  device.features.dispatch_work = 10 * gemm.flops;
  const std::vector<Launch> roomy = Schedule(device, gemm).whole().value().launches;
  REQUIRE(roomy.size() == 1);
  CHECK(roomy[0].kernel == whole[0].kernel);

  device.features.dispatch_work = gemm.flops / 5;
  const std::vector<Launch> slices = Schedule(device, gemm).whole().value().launches;
  std::int64_t done = 0;
  std::int64_t in_job = 0;
  for (const Launch& slice : slices) {
    CHECK(slice.first_group == done);
    done += slice.groups;
    in_job += slice.groups;
    CHECK(5 * in_job <= whole[0].groups);
    if (slice.ends_job) in_job = 0;
  }
  CHECK(done == whole[0].groups);
  CHECK(slices.size() <= 8);
}

TEST_CASE("a candidate is matched by its settings") {
  const DeviceInfo device{.api = Api::gles};
  const Operation gemm = DrawnCall("mat_mul rand:f32:64x64 rand:f32:64x64").operation;
  const auto found = [&](const std::string& text) {
    const Schedule schedule(device, gemm, {text});
    return schedule.has_wanted_candidate() ? schedule.candidate() : "none";
  };
  const std::vector<std::string> names = tuning_candidates(device, gemm);
  for (const std::string& name : names) CHECK(found(name) == name);
  CHECK(found("gemm_tiled") == names.front());
  CHECK(found("  gemm_tiled tile_n=32  tile_k=8 ").find("tile_k=8 tile_m=32 tile_n=32") != std::string::npos);
  for (const char* text : {"", "map", "product_tiles", "gemm_tiled tile_m=3", "gemm_tiled tile=32",
                           "gemm_tiled 32", "gemm_tiled; gemm_tiled"})
    CHECK(found(text) == "none");
}

TEST_CASE("steps that are alike vary together, so that candidates do not grow with the outputs") {
  const DeviceInfo device{.api = Api::gles};
  const auto count = [&](const char* call) {
    return tuning_candidates(device, DrawnCall(call).operation).size();
  };
  CHECK(count("split rand:f32:4x1000 axis=1 num_outputs=1000") ==
        count("split rand:f32:4x100 axis=1 num_outputs=100"));
}

}  // namespace
}  // namespace tensorop
