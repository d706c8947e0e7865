#include "runtime/session.hpp"

#include "runtime/preconditions.hpp"

namespace tensorop {

Session::Session(Target target, SessionOptions options)
    : target_(std::move(target)), options_(std::move(options)) {
  if (!options_.spool) options_.spool = std::make_shared<Spool>(INT64_MAX);
  if (target_.device != nullptr) driver_.emplace(*target_.device, target_, options_.spool, phases_);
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
  // Two pools must not both hold idle memory.
  if (operation.own_kernel || robust_driver_) release_idle_buffers();
  return {*this, operation, std::move(inputs), std::move(options)};
}

std::vector<Value> Session::apply(const Operation& operation, std::vector<Value> inputs) {
  if (operation.only_reshapes) return {inputs.front().reshaped(operation.outputs.front().shape)};
  Executable executable = prepare(operation, std::move(inputs), {.timed = false});
  executable.run();
  return executable.outputs();
}

Driver& Session::driver_for(const Operation& operation) {
  if (!operation.own_kernel) return driver_.value();
  Device& robust = target_.device->robust_device();
  if (&robust == target_.device) return driver_.value();
  if (!robust_driver_) robust_driver_.emplace(robust, target_, options_.spool, phases_);
  return *robust_driver_;
}

void Session::release_idle_buffers() {
  if (driver_) driver_->memory.pool().release_idle();
  if (robust_driver_) robust_driver_->memory.pool().release_idle();
}

void Session::note_once(const std::string& topic, std::string_view note) {
  if (options_.on_note && noted_.insert(topic).second)
    options_.on_note(fmt::format("{} {}", device().id, note));
}

}  // namespace tensorop
