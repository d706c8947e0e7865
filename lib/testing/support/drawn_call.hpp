#pragma once

#include <string>
#include <vector>

#include "harness/cases/request.hpp"
#include "runtime/session.hpp"

namespace tensorop {

inline std::vector<std::string> built_apis() {
  std::vector<std::string> names;
#ifdef TENSOROP_OPENCL
  names.emplace_back("cl");
#endif
#ifdef TENSOROP_VULKAN
  names.emplace_back("vk");
#endif
#ifdef TENSOROP_GLES
  names.emplace_back("gles");
#endif
  return names;
}

/// An operation with drawn inputs, from text as request_from_words takes it.
struct DrawnCall {
  explicit DrawnCall(std::string_view words) {
    const OpenRequest request = open_request(request_from_words(words, 0));
    operation = request.operation;
    inputs = values_of(load_inputs(request));
  }

  Operation operation;
  std::vector<Value> inputs;
};

}  // namespace tensorop
