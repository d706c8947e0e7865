#pragma once

// A kernel as its author wrote it, and how it is to be launched.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "backend/device_info.hpp"
#include "tensor/error.hpp"
#include "tensor/tensor.hpp"

namespace tensorop {

struct OwnArgument {
  enum class Kind { input, output, tensor, scratch, local, scalar };

  Kind kind = Kind::input;
  std::string text;  ///< As the user gave it, with the extents filled in.
  TensorInfo info;   ///< Bytes, for scratch and local memory.
  int index = 0;     ///< Of an input or an output.
  Tensor contents;   ///< Of a tensor or a scalar.

  [[nodiscard]] bool is_buffer() const { return kind != Kind::local && kind != Kind::scalar; }
  /// The length of a shader's array that starts at `offset` in this buffer. It is bound with its guard bytes,
  /// or a store past its end would be dropped unseen. So the driver's own answer is too long.
  [[nodiscard]] std::int64_t array_length(std::int64_t offset, std::int64_t stride) const;
};

/// Whether the bytes begin as a module of SPIR-V does.
bool is_spirv(std::string_view bytes);

/// Of a definition that is ID=VALUE, with a number for ID.
std::optional<std::uint32_t> specialisation_id(std::string_view definition);

/// The names, numbers and single other characters of C or GLSL, without its comments.
std::vector<std::string_view> tokens_of(std::string_view source);

/// How a copy of a shader is edited, so that an audit sees what the driver would hide.
struct ShaderWatch {
  /// Each buffer is bound from this far before its tensor. Robust access would drop a store before a binding.
  std::int64_t lead_bytes = 0;
  /// Whether there is one more binding, of one word. Each work item ends with a loop of that many rounds, and
  /// lowers the word to the rounds that it was given. Once llvmpipe has ended one loop, it ends all later
  /// ones.
  bool counts_rounds = false;
};

struct OwnKernel {
  std::filesystem::path file;
  std::string entry;  ///< Empty for the only one.
  Api api = Api::cl;
  std::string source;                    ///< Or SPIR-V.
  std::vector<std::string> definitions;  ///< NAME or NAME=VALUE.
  std::vector<OwnArgument> arguments;
  Shape global;
  Shape local;  ///< Empty where the kernel or the driver chooses.
  ShaderWatch watch;

  /// The arguments that are buffers, in the order of their bindings.
  [[nodiscard]] std::vector<const OwnArgument*> buffers() const;
  [[nodiscard]] bool is_spirv() const { return tensorop::is_spirv(source); }
  /// The file's, without its folder.
  [[nodiscard]] std::string name() const;
  /// That, with all that tells one variant from another.
  [[nodiscard]] std::string label() const;
  [[nodiscard]] std::vector<std::string_view> tokens() const { return tokens_of(source); }
  /// Where the line after a shader's #version starts, if it has one.
  [[nodiscard]] std::optional<std::size_t> after_version() const;
  /// With the definitions, after any #version, and with its own line numbers.
  [[nodiscard]] std::string text_to_compile() const;
  /// The groups along each of three axes.
  [[nodiscard]] Shape groups_of(const Shape& group) const;
  [[nodiscard]] Error compile_error(const std::string& log) const;
};

/// One of a compiled kernel's parameters.
struct OwnParameter {
  enum class Kind { buffer, local, scalar, other };

  Kind kind = Kind::other;
  std::string text;           ///< About as it is declared.
  std::optional<DType> type;  ///< Of a scalar or of a buffer's elements, if it is a built-in one.
  bool read_only = false;

  /// Why it cannot take the argument; empty if it can.
  [[nodiscard]] std::string objection_to(const OwnArgument& argument) const;
};

/// Refuses the arguments for a reason, and shows both signatures.
Error signature_error(const OwnKernel& kernel, std::span<const OwnParameter> parameters,
                      std::string_view reason);

}  // namespace tensorop
