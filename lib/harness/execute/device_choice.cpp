#include "harness/execute/device_choice.hpp"

#include <algorithm>

#include "tensor/error.hpp"

namespace tensorop {

DeviceChoice DeviceChoice::within(Api api) const {
  const std::string own(name_of(api));
  DeviceChoice narrower = *this;
  narrower.api_ = api;
  std::erase_if(narrower.names_, [&](const std::string& name) {
    const std::string head = name.substr(0, name.find(':'));
    return head != own && names_an_api(head);
  });
  std::ranges::replace(narrower.names_, "auto", own);
  if (!narrower.names_.empty()) return narrower;
  if (!is_default_) {
    throw bad_input("-d is {}, but the kernel is in {}; wanted a device of {}", names_.front(),
                    api == Api::cl   ? "OpenCL C"
                    : api == Api::vk ? "Vulkan's GLSL or SPIR-V"
                                     : "GLSL",
                    own);
  }
  narrower.names_ = {own};
  return narrower;
}

std::vector<Target> DeviceChoice::targets(IfNoneCan otherwise, const Demand& demand) const {
  const ReferenceFallback fallback =
      otherwise == IfNoneCan::take_reference ? ReferenceFallback::allowed : ReferenceFallback::forbidden;
  const auto check = [&](const DeviceInfo& device) {
    if (demand) demand(device);
  };
  std::vector<std::string> names = names_;
  for (std::string& name : names) {
    try {
      if (name == "auto") name = devices_->first_able(check, fallback).info.id;
    } catch (const Error&) {
      if (otherwise != IfNoneCan::take_best) throw;
    }
  }
  std::vector<Target> found = devices_->find_all(names);
  if (!api_) return found;
  std::erase_if(found, [&](const Target& target) { return target.info.api != *api_; });
  if (found.empty())
    throw unsupported("none of those devices is one of {}, which the kernel needs", name_of(*api_));
  return found;
}

}  // namespace tensorop
