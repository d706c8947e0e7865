#pragma once

#include <memory>

#include "backend/vk/vk_instance.hpp"

namespace tensorop {

/// One of a device's objects, which must not outlive it.
template <typename Handle>
class VulkanObject {
 public:
  VulkanObject() = default;
  template <typename Create, typename Destroy, typename Info>
  VulkanObject(VkDevice device, Create create, Destroy destroy, const Info& info, std::string_view doing) {
    check_vk(create(device, &info, nullptr, &handle_), doing);
    owner_ = {nullptr,
              [device, destroy, handle = handle_](std::nullptr_t) { destroy(device, handle, nullptr); }};
  }

  [[nodiscard]] const Handle& get() const { return handle_; }

 private:
  Handle handle_ = VK_NULL_HANDLE;
  std::shared_ptr<void> owner_;
};

}  // namespace tensorop
