// Drawn calls must give the reference's answer on each back end, through every kernel variant.
// TENSOROP_PROPERTY_SEED chooses other draws, and TENSOROP_PROPERTY_DRAWS more or fewer of them.
// TENSOROP_PROPERTY_THEMES keeps to the themes whose names match a shell pattern.

#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "harness/cases/case_file.hpp"
#include "harness/compare/check.hpp"
#include "harness/compare/compare_report.hpp"
#include "io/tensor_output.hpp"
#include "io/text/json_text.hpp"
#include "ops/registry.hpp"
#include "runtime/session.hpp"
#include "tensor/error.hpp"
#include "testing/properties/draws.hpp"
#include "testing/properties/elementwise_draws.hpp"
#include "testing/properties/least_gles.hpp"
#include "testing/properties/settings.hpp"

namespace tensorop {
namespace {

constexpr int default_draws = 90;
constexpr int shapes_in_a_draw = 3;

struct Call {
  Request request;
  Operation operation;
  std::vector<Tensor> inputs;
  std::vector<Tensor> expected;
  bool awkward = false;  ///< Whether the first inputs are no longer what their rand: sources give.
};

/// A device may flush these, and an infinity times one of them is then NaN.
void flush_subnormals(Tensor& tensor) {
  if (tensor.dtype() != DType::f32 && tensor.dtype() != DType::bf16) return;
  for (std::int64_t i = 0; i < tensor.elements(); ++i) {
    if (std::abs(tensor.value(i)) < 0x1p-126) tensor.set_bits(i, 0);
  }
}

/// Nothing where the draw is not valid, or is too large to be quick.
std::optional<Call> make_call(Request request, Generator& generator) {
  request.seed = generator.between(0, 999);
  OpenRequest opened;
  try {
    opened = open_request(request);
  } catch (const Error& error) {
    if (error.code() != ExitCode::bad_input) throw;
    return std::nullopt;
  }
  const Operation& operation = opened.operation;
  if (operation.bytes > 20'000'000 || operation.flops > 100'000'000) return std::nullopt;

  Call call{request, operation, load_inputs(opened), {}, generator.one_in(2)};
  for (int input = 0; call.awkward && input < std::ssize(call.inputs); ++input) {
    const bool only_data = std::ranges::count(operation.position_inputs, input) +
                               std::ranges::count(operation.preconditions, input, &Precondition::input) ==
                           0;
    if (only_data) add_awkward_values(call.inputs[input], generator, operation.sum_length == 0);
    if (find_operator(operation.name).matrix_product || operation.name.ends_with("_loss") ||
        operation.name == "linear_attention" || operation.name == "causal_conv_with_state" ||
        (operation.name.ends_with("_normalization") && operation.name != "lp_normalization"))
      flush_subnormals(call.inputs[input]);
  }
  for (int output = 0; output < std::ssize(operation.outputs); ++output) {
    call.expected.push_back(reference_output(operation, call.inputs, output));
  }
  return call;
}

/// Stricter than a tolerance of 0, which lets -0 pass for +0 and any NaN for another.
std::string first_changed_bits(const Call& call, const Tensor& actual, const Tensor& expected) {
  const bool may_select_any_nan =
      (call.operation.name.ends_with("max_pool") && call.operation.outputs.size() == 1) ||
      call.operation.name.starts_with("reduce_") || call.operation.name == "max_roi_pool" ||
      call.operation.params->value("reduction", "none") != "none";
  const bool converts = call.operation.data_type() != actual.dtype();
  for (std::int64_t i = 0; i < actual.elements(); ++i) {
    if (actual.bits(i) == expected.bits(i)) continue;
    if ((may_select_any_nan || converts) && std::isnan(actual.value(i)) && std::isnan(expected.value(i)))
      continue;
    return fmt::format("element {} has the bits {:#x}, not {:#x}", i, actual.bits(i), expected.bits(i));
  }
  return "";
}

std::string fault_in(Executable& executable, const Call& call, Check& check) {
  executable.run();
  const std::vector<Value> outputs = executable.outputs();
  for (int output = 0; output < std::ssize(call.expected); ++output) {
    const Tensor actual = outputs[output].reader().read_all();
    const Comparison comparison = check.against_reference(output, actual);
    std::string fault = comparison.match() ? "" : comparison_text(comparison);
    if (fault.empty() && call.operation.sum_length == 0)
      fault = first_changed_bits(call, actual, call.expected[output]);
    if (!fault.empty()) return fmt::format("output {}: {}", output + 1, fault);
  }
  return "";
}

/// Saves the call as a case file, and returns commands that run it again.
std::string reproduction(const Call& call, const Target& target, const std::string& candidate) {
  std::string folder = (std::filesystem::temp_directory_path() / "tensorop-property-XXXXXX").string();
  REQUIRE(mkdtemp(folder.data()) != nullptr);
  const auto save = [&](const std::vector<Tensor>& tensors, std::string_view role) {
    std::vector<std::string> paths;
    for (const Tensor& tensor : tensors) {
      save_tensor(paths.emplace_back(fmt::format("{}/{}{}.npy", folder, role, paths.size())), tensor);
    }
    return paths;
  };
  const std::vector<std::string> inputs = save(call.inputs, "input");
  const std::vector<std::string> expected = save(call.expected, "expected");
  const Json one = {{"name", "drawn"},
                    {"op", call.request.op},
                    {"params", *call.operation.params},
                    {"inputs", inputs},
                    {"expect", expected}};
  write_file(folder + "/case.json", dump_json({{"cases", Json::array({one})}}));

  std::string text = fmt::format("drawn as {}{}\n", fmt::join(call.request.inputs, " "),
                                 call.awkward ? ", with awkward values" : "");
  text +=
      fmt::format("tensorop run {} {} -p '{}' --expect {} -d {}\n", call.request.op, fmt::join(inputs, " "),
                  dump_json(*call.operation.params), fmt::join(expected, " --expect "), target.info.id);
  return text + fmt::format("tensorop bench {}/case.json --hot -d {} --candidate '{}'", folder,
                            target.info.id, candidate);
}

/// Only arithmetic in a type that the device lacks may be left out.
bool may_be_unsupported(const Call& call, const Features& features) {
  const Operation& operation = call.operation;
  if (find_operator(operation.name).only_moves || operation.name == "where") return false;
  const auto lacked = [&](const TensorInfo& info) { return !computes_in(features, info.dtype); };
  return std::ranges::any_of(operation.inputs, lacked) || std::ranges::any_of(operation.outputs, lacked) ||
         (operation.params->value("precision", "") == "f64" && !features.float64);
}

class Checker {
 public:
  explicit Checker(Target target) : target_(std::move(target)), session_(target_) {}

  /// Runs the default, any variant that has not run yet, and with `one_more` some other candidate.
  void check(const Call& call, std::optional<std::uint64_t> one_more) {
    std::vector<std::string> chosen{""};
    try {
      planned_kernels(session_.device(), call.operation);
      const std::vector<std::string> candidates = tuning_candidates(session_.device(), call.operation);
      if (!candidates.empty()) chosen = choose(candidates, one_more);
    } catch (const Error& error) {
      const bool allowed =
          error.code() == ExitCode::unsupported && may_be_unsupported(call, session_.device().features);
      CHECK_MESSAGE(allowed, std::string(error.what()), "\n", reproduction(call, target_, "default"));
      return;
    }
    Check judge(call.operation, values_of(call.inputs));
    for (const std::string& candidate : chosen) {
      std::string fault;
      try {
        Executable executable =
            session_.prepare(call.operation, values_of(call.inputs),
                             {.candidate = candidate, .forced = !candidate.empty(), .guard_outputs = true});
        fault = fault_in(executable, call, judge);
      } catch (const Error& error) {
        fault = error.what();
      }
      ++runs_;
      if (!fault.empty()) FAIL_CHECK(fault, "\n", reproduction(call, target_, candidate));
    }
    operators_.insert(call.operation.name);
  }

  [[nodiscard]] int runs() const { return runs_; }
  [[nodiscard]] const std::set<std::string>& operators() const { return operators_; }

 private:
  std::vector<std::string> choose(const std::vector<std::string>& candidates,
                                  std::optional<std::uint64_t> one_more) {
    const auto uses = [&](const std::string& candidate) -> int& {
      return uses_[candidate.substr(0, candidate.find(' '))];
    };
    std::vector<std::string> chosen;
    const auto take = [&](const std::string& candidate) {
      if (std::ranges::count(chosen, candidate) > 0) return;
      chosen.push_back(candidate);
      ++uses(candidate);
    };
    take(candidates.front());
    for (const std::string& candidate : candidates) {
      if (uses(candidate) == 0) take(candidate);
    }
    if (one_more) take(candidates[*one_more % candidates.size()]);
    return chosen;
  }

  Target target_;
  Session session_;
  std::map<std::string, int> uses_;
  std::set<std::string> operators_;
  int runs_ = 0;
};

/// Each draw has generator of its own, so that it is the same however many others there are.
template <typename Visit>
void for_each_call(std::uint64_t seed, std::uint64_t draws, const std::set<std::string>& skipped_operators,
                   const Visit& visit) {
  std::vector<Theme> rota;
  const char* wanted = std::getenv("TENSOROP_PROPERTY_THEMES");
  for (const Theme& theme : all_themes()) {
    if (wanted == nullptr || glob_matches(wanted, theme.name)) rota.insert(rota.end(), theme.weight, theme);
  }
  REQUIRE(!rota.empty());
  for (std::uint64_t draw = 0; draw < draws; ++draw) {
    INFO("seed ", seed, ", draw ", draw);
    Generator generator(seed * 1'000'003 + draw);
    const ShapeDrawer draw_shape = rota[draw % rota.size()].draw(generator);
    for (int tries = 0, made = 0; tries < 20 && made < shapes_in_a_draw; ++tries) {
      const Request request = draw_shape(generator);
      if (skipped_operators.contains(request.op)) break;
      const std::optional<Call> call = make_call(request, generator);
      if (call) visit(*call, ++made == 1 ? std::optional(generator.bits()) : std::nullopt);
    }
  }
}

/// Puts any bits at all into a third of the elements: every magnitude that a function can meet.
void scramble(Call& call, Generator& generator) {
  for (Tensor& input : call.inputs) {
    for (std::int64_t i = 0; input.dtype() != DType::boolean && i < input.elements(); ++i) {
      if (generator.one_in(3)) input.set_bits(i, generator.bits());
    }
  }
  call.awkward = true;
  call.expected = {reference_output(call.operation, call.inputs, 0)};
}

/// Element-wise operators differ only in their formula, so one call of each, with many values, makes a round.
void check_each_formula(Checker& checker, std::uint64_t seed, std::uint64_t round) {
  Generator generator(seed * 1'000'003 - round - 1);
  for (const OperatorSchema& schema : all_operators()) {
    if (!is_elementwise(schema)) continue;
    INFO("seed ", seed, ", round ", round, ", ", schema.name);
    const ShapeDrawer draw_shape = elementwise_calls(schema, generator, round > 0);
    std::optional<Call> call;
    for (int tries = 0; tries < 100 && (!call || call->expected[0].elements() < 3000); ++tries)
      call = make_call(draw_shape(generator), generator);
    REQUIRE(call);
    // A longer sum of huge terms may overflow on the way.
    if (call->operation.sum_length <= 1) scramble(*call, generator);
    checker.check(*call, std::nullopt);
  }
}

void check_draws(Checker& checker) {
  const std::uint64_t draws = property_draws(default_draws);
  for_each_call(property_seed(), draws, {}, [&](const Call& call, std::optional<std::uint64_t> one_more) {
    checker.check(call, one_more);
  });
  CHECK(checker.runs() >= draws);
}

[[maybe_unused]] void check_device(const Target& target) {
  const std::uint64_t seed = property_seed();
  const std::uint64_t draws = property_draws(default_draws);
  Checker checker(target);
  check_draws(checker);
  for (std::uint64_t round = 0; round < draws / default_draws; ++round)
    check_each_formula(checker, seed, round);
  if (seed != 0 || draws < default_draws || std::getenv("TENSOROP_PROPERTY_THEMES") != nullptr) return;
  // An operator's only draw may have needed 64-bit arithmetic that the device lacks.
  for_each_call(seed, 40 * draws, checker.operators(),
                [&](const Call& call, std::optional<std::uint64_t>) { checker.check(call, std::nullopt); });
  for (const OperatorSchema& schema : all_operators()) {
    CHECK_MESSAGE(checker.operators().contains(schema.name), "no draw reached ", schema.name);
  }
}

#ifdef TENSOROP_OPENCL
TEST_CASE("drawn calls agree with the reference on cl" * doctest::test_suite("properties")) {
  // Fetching a binary for our cache makes PoCL compile twice.
  Devices devices({.use_cache = false});
  check_device(devices.find("cl"));
}
#endif

#ifdef TENSOROP_VULKAN
TEST_CASE("drawn calls agree with the reference on vk" * doctest::test_suite("properties")) {
  Devices devices;
  check_device(devices.find("vk"));
}
#endif

#ifdef TENSOROP_GLES
TEST_CASE("drawn calls agree with the reference on gles" * doctest::test_suite("properties")) {
  Devices devices;
  check_device(devices.find("gles"));
}

TEST_CASE("drawn calls agree with the reference within the least limits" *
          doctest::test_suite("least-gles")) {
  Devices devices;
  const std::unique_ptr<Device> least = with_least_gles_limits(*devices.find("gles").device);
  // Formulas do not depend on the limits, and the self-test's variants reach every operator within them.
  Checker checker({least->info(), least.get()});
  check_draws(checker);
}
#endif

TEST_CASE(
    "every operator's example is valid in each of its types, and any range of it is part of the whole") {
  for (const OperatorSchema& schema : all_operators()) {
    for (const DType type : schema.types) {
      INFO(schema.name, " ", std::string(name_of(type)));
      const OpenRequest request =
          open_request({schema.name, schema.example.params_for(type), schema.example.inputs_for(type)});
      const std::vector<Tensor> inputs = load_inputs(request);
      const Tensor whole = reference_output(request.operation, inputs, 0);
      const Range range{whole.elements() / 3, (whole.elements() + 1) / 2};
      REQUIRE(range.count > 0);
      if (request.operation.whole_reference) continue;
      const auto& last_inputs = request.operation.reference_inputs;
      CHECK(std::ranges::equal(
          request.operation.reference(last_inputs ? last_inputs(inputs) : inputs, 0, range).values.bytes(),
          whole.view(range).bytes()));
    }
  }
}

}  // namespace
}  // namespace tensorop
