// Runs the OpenCL kernels in Oclgrind, which sees stray accesses, races and uninitialised values that do no
// harm on PoCL. scripts/ci/check-kernels starts this suite inside it.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <regex>
#include <sstream>
#include <utility>

#include "backend/device.hpp"
#include "harness/compare/check.hpp"
#include "harness/compare/compare_report.hpp"
#include "plan/arithmetic.hpp"
#include "plan/launch_builder.hpp"
#include "runtime/schedule.hpp"
#include "testing/kernel_checks/variants.hpp"
#include "testing/properties/activated_calls.hpp"
#include "testing/support/test_folder.hpp"

namespace tensorop {
namespace {

class Simulator {
 public:
  explicit Simulator(const std::filesystem::path& kernel_dir = {})
      : devices_({.use_cache = false, .kernel_dir = kernel_dir}), device_(*devices_.find("oclgrind").device) {
    const char* log = std::getenv("OCLGRIND_LOG");
    REQUIRE(log != nullptr);
    log_ = log;
    device_.start();
    take_reports();
  }

  /// Leaves uninitialised what `contents` does not cover, but for the slack that kernels may read.
  std::unique_ptr<Buffer> allocate(std::int64_t bytes, std::span<const std::byte> contents = {}) {
    const std::int64_t padded = round_up(std::max<std::int64_t>(bytes, 1), vector_bytes);
    std::unique_ptr<Buffer> buffer = device_.allocate(padded);
    buffer->write(0, contents);
    buffer->write(bytes, std::vector<std::byte>(padded - bytes));
    return buffer;
  }

  void launch(const Launch& launch, std::span<Buffer* const> buffers) {
    device_.start_timer(1);
    device_.program(launch.kernel).launch(buffers, launch.arguments, {launch.first_group, launch.groups});
    device_.finish();
  }

  /// The start of what Oclgrind has reported since the last call.
  std::string take_reports() {
    std::ostringstream text;
    text << std::ifstream(log_).rdbuf();
    return text.str().substr(std::exchange(reported_, text.str().size()), 1200);
  }

 private:
  Devices devices_;
  Device& device_;
  std::string log_;
  std::size_t reported_ = 0;
};

// An Executable will not do: its guard bytes would hide stray and uninitialised reads, and its warm-up would
// cause some.
std::vector<Tensor> simulate(Simulator& simulator, const Variant& variant, const Plan& plan) {
  std::map<ValueId::Kind, std::vector<std::unique_ptr<Buffer>>> buffers;
  auto& outputs = buffers[ValueId::Kind::output];
  for (const Tensor& input : variant.inputs)
    buffers[ValueId::Kind::input].push_back(simulator.allocate(input.info().bytes(), input.bytes()));
  for (const Temporary& scratch : plan.temporaries)
    buffers[ValueId::Kind::temporary].push_back(simulator.allocate(scratch.bytes, scratch.contents));
  // A paste reads its output, only to get it into the cache.
  for (const TensorInfo& output : variant.operation.outputs)
    outputs.push_back(simulator.allocate(output.bytes(), std::vector(output.bytes(), std::byte{0xd7})));
  for (const Launch& launch : plan.launches) {
    const ValueId target = launch.buffers.front();
    if (launch.kernel.name == "copy_paste" && target.kind == ValueId::Kind::temporary)
      buffers[target.kind][target.index]->write(
          0, std::vector(plan.temporaries[target.index].bytes, std::byte{0xd7}));
  }
  for (const Preset& preset : variant.operation.lower().presets)
    outputs[preset.output]->write(0, variant.inputs[preset.input].bytes());

  for (const Launch& launch : plan.launches) {
    std::vector<Buffer*> own;
    for (const ValueId& slot : launch.buffers) own.push_back(buffers[slot.kind][slot.index].get());
    simulator.launch(launch, own);
  }
  std::vector<TensorInfo> infos = variant.operation.outputs;
  for (const LateExtent& late : variant.operation.lower().late_extents) {
    Tensor count(TensorInfo{DType::i32, {}});
    buffers[late.count.kind][late.count.index]->read(0, count.bytes());
    infos[late.output].shape[late.axis] = static_cast<std::int64_t>(count.bits(0));
  }
  std::vector<Tensor> results;
  for (std::size_t i = 0; i < outputs.size(); ++i)
    outputs[i]->read(0, results.emplace_back(infos[i]).bytes());
  return results;
}

void check_simulated(Simulator& simulator, const Variant& variant, const Plan& plan) {
  INFO(variant.name, " [", variant.candidate, "]");
  const std::vector<Tensor> results = simulate(simulator, variant, plan);
  CHECK(simulator.take_reports() == "");
  for (int output = 0; output < std::ssize(results); ++output) {
    const Comparison comparison =
        Check(variant.operation, values_of(variant.inputs)).against_reference(output, results[output]);
    CHECK_MESSAGE(comparison.match(), comparison_text(comparison));
  }
}

TEST_CASE("every kernel variant runs clean in Oclgrind" * doctest::test_suite("oclgrind")) {
  Simulator simulator;
  const std::vector<Variant> variants = setting_variants(std::vector{model_cl_gpu(), model_cl_processor()});
  MESSAGE(variants.size(), " variants");
  for (const Variant& variant : variants) {
    check_simulated(simulator, variant, variant.plan());
  }
}

// Gives each work item eight more words of local memory, as emulated/tensor_cores.cl wants.
Plan with_room_to_emulate(Plan plan) {
  for (Launch& launch : plan.launches) {
    if (!launch.kernel.name.ends_with("_mma")) continue;
    launch.kernel.definitions =
        std::regex_replace(launch.kernel.definitions, std::regex("#define LOCAL_WORDS"),
                           "#define LOCAL_WORDS (EXCHANGE + 8 * GROUP_SIZE)\n#define EXCHANGE");
  }
  return plan;
}

TEST_CASE("attention and quantised products are right on emulated tensor cores" *
          doctest::test_suite("oclgrind")) {
  Simulator simulator(TENSOROP_EMULATED_KERNELS);
  // It is too slow for every tile, unless that is asked for.
  const bool every_candidate = std::getenv("TENSOROP_EVERY_TILE") != nullptr;
  for (const char* call :
       {"attention rand:f16:1x2x35x16 rand:f16:1x1x70x16 rand:f16:1x1x70x16 none none none rand:i64:1:69..69 "
        "is_causal=1",
        "attention rand:bf16:1x1x3x40 rand:bf16:1x1x520x40 rand:bf16:1x1x520x24 rand:bool:520",
        "attention rand:f16:1x1x20x16 rand:f16:1x1x150x16 rand:f16:1x1x150x16 rand:f16:20x150",
        "mat_mul_nbits rand:f16:1x300 rand:u8:21x10x16 rand:f16:21x10 rand:u8:21x5 K=300 N=21 block_size=32",
        "mat_mul_nbits rand:bf16:11x40 rand:u8:16x3x16 rand:bf16:16x3 none none rand:bf16:16 K=40 N=16 "
        "bits=8 "
        "block_size=16",
        "mat_mul_integer rand:u8:19x150 rand:i8:150x40 rand:u8:19 rand:i8:40",
        "qgemm rand:i8:9x70 rand:f32:1:1..2 rand:i8:1 rand:u8:21x70 rand:f32:1:1..2 rand:u8:1 transB=1"}) {
    const OpenRequest opened = open_request(request_from_words(call, 0));
    Variant variant{call, model_cl_hopper(), opened.operation, load_inputs(opened)};
    variant.device.features.tensor_core_bytes = 160 << 10;
    // A key that the mask hides must do no harm.
    for (std::int64_t key = 0; variant.inputs[3].dtype() == DType::boolean && key < 9; ++key) {
      if (variant.inputs[3].bits(key) == 0)
        variant.inputs[2].set_bits(24 * key, float_bits(DType::bf16, NAN));
    }
    std::vector<std::string> candidates = tuning_candidates(variant.device, variant.operation);
    std::erase_if(candidates, [](const std::string& one) { return one.find("_mma") == std::string::npos; });
    REQUIRE(!candidates.empty());
    for (const std::string& candidate :
         std::span(candidates).first(every_candidate ? candidates.size() : 1)) {
      variant.candidate = candidate;
      check_simulated(simulator, variant, with_room_to_emulate(variant.plan()));
    }
  }
}

TEST_CASE("activations are right after an integer product on emulated tensor cores" *
          doctest::test_suite("oclgrind")) {
  Simulator simulator(TENSOROP_EMULATED_KERNELS);
  const std::vector<ActivatedCall> calls = epilogue_calls(model_cl_hopper(), "gemm_integer_mma");
  // It is too slow for them all.
  for (const ActivatedCall& call : std::span(calls).last(2)) {
    const Variant variant{call.name, model_cl_hopper(), call.operation, call.inputs, call.candidate};
    CHECK(call.mismatch(simulate(simulator, variant, with_room_to_emulate(variant.plan())).front()) == "");
    CHECK(simulator.take_reports() == "");
  }
}

TEST_CASE("Oclgrind reports faults that are planted" * doctest::test_suite("oclgrind")) {
  const std::vector<std::pair<std::string, std::string>> faults{
      {"Invalid read", "words[item] = words[item + 4];"},
      {"Invalid write", "words[item + 4] = 0;"},
      {"data race", "passed[item] = item; words[item] = passed[0];"},
      {"unwritten", "words[item] += 1;"},
      {"unwritten",
       "if (item < 3) passed[item] = item; barrier(CLK_LOCAL_MEM_FENCE); words[item] = passed[3 - item];"}};
  for (const auto& [report, statements] : faults) {
    const TestFolder folder;
    std::ofstream(folder.path() / "map.inc") << "void work(CONTEXT int group, int item) {\n"
                                             << statements << "}\n";
    Simulator simulator(folder.path());
    const std::unique_ptr<Buffer> words = simulator.allocate(16);
    LaunchBuilder launch("map", LaunchSettings{.group = 4});
    launch.writes("words", ValueId::output(0), "int");
    launch.local_array("passed", "int", 4);
    launch.argument("unused", 0);
    simulator.launch(launch.for_groups(1), std::vector{words.get()});
    const std::string reports = simulator.take_reports();
    CHECK_MESSAGE(reports.find(report) != std::string::npos, statements, "\n", reports);
  }
}

}  // namespace
}  // namespace tensorop
