#include "runtime/session.hpp"

#include "families/check/problem.hpp"
#include "runtime/preconditions.hpp"

namespace tensorop {
namespace {

// Writes the position of the first element that breaks a precondition.
Operation search_for(const Precondition& precondition, const TensorInfo& input) {
  const FindInvalidProblem problem{input.dtype, input.elements(), precondition.valid};
  return {.name = "check", .inputs = {input}, .outputs = {{DType::i32, {}}}, .lower = [problem] {
            return Lowering{{step_on(problem, 1, 1)}};
          }};
}

}  // namespace

Session::Session(Target target, SessionOptions options)
    : target_(std::move(target)), options_(std::move(options)) {
  if (!options_.spool) options_.spool = std::make_shared<Spool>(INT64_MAX);
  if (target_.device != nullptr) driver_.emplace(*target_.device, target_.info, options_.spool, phases_);
}

void Session::check_preconditions(const Operation& operation, std::span<const Value> inputs) {
  for (const Precondition& precondition : operation.preconditions) {
    const Value& input = inputs[precondition.input];
    if (input.info().elements() == 0 || (precondition.only_on_devices && !driver_)) continue;
    std::optional<std::int64_t> position;
    if (input.on_host() || !driver_) {
      position = first_invalid(precondition.valid, input.reader());
    } else {
      const Bits found = apply(search_for(precondition, input.info()), {input}).front().read({0, 1}).bits(0);
      if (const auto at = static_cast<std::int64_t>(found); at < input.info().elements()) position = at;
    }
    if (!position) continue;
    const Error refusal = precondition.refusal(*position, input.read({*position, 1}).bits(0));
    throw precondition.only_on_devices ? naming_device(refusal, device(), operation) : refusal;
  }
}

Executable Session::prepare(const Operation& operation, std::vector<Value> inputs, PrepareOptions options) {
  if (!options.values_checked) check_preconditions(operation, inputs);
  return {*this, operation, std::move(inputs), std::move(options)};
}

std::vector<Value> Session::apply(const Operation& operation, std::vector<Value> inputs) {
  if (operation.only_reshapes) return {inputs.front().reshaped(operation.outputs.front().shape)};
  Executable executable = prepare(operation, std::move(inputs), {.timed = false});
  executable.run();
  return executable.outputs();
}

void Session::note_replaced(const KernelFailure& failure) {
  if (!options_.on_note || !replaced_.insert(failure.kernel()).second) return;
  const std::string_view cause = failure.what();
  options_.on_note(fmt::format("{} runs another kernel in place of {} ({}); `tensorop selftest` says more",
                               device().id, failure.kernel(), cause.substr(0, cause.find_first_of(":\n"))));
}

}  // namespace tensorop
