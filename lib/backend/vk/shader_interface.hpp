#pragma once

#include <array>
#include <map>
#include <set>

#include "backend/own_kernel.hpp"
#include "backend/vk/spirv.hpp"

namespace tensorop {

/// What a module of SPIR-V wants from the host.
struct ShaderInterface {
  struct Scalar {
    OwnParameter parameter;
    std::uint32_t offset = 0;
  };

  struct RuntimeArray {
    std::uint32_t binding = 0;
    std::uint32_t offset = 0;
    std::uint32_t stride = 0;
  };

  std::vector<std::string> entries;  ///< Those of compute shaders.
  std::set<std::uint32_t> capabilities;
  std::map<std::uint32_t, OwnParameter> buffers;  ///< By binding, in set 0.
  std::set<std::uint32_t> block_types;            ///< The ids of their structures.
  std::map<std::uint32_t, RuntimeArray> arrays;   ///< Those that end a buffer, by the id of its variable.
  std::optional<std::uint32_t> uniforms;          ///< The binding of a uniform block.
  std::vector<std::string> others;                ///< Any further resources, such as images.
  std::vector<Scalar> pushed;                ///< The push constants, with vectors and arrays taken apart.
  std::map<std::uint32_t, DType> constants;  ///< The specialisation constants, by id.
  Shape group{1, 1, 1};
  std::int64_t shared_bytes = 0;  ///< Without any padding.
};

/// Of a valid module. Specialisation constants count with their defaults, and what follows from them as 0.
ShaderInterface interface_of(const Spirv& words);

}  // namespace tensorop
