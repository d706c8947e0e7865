#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "harness/cases/kernel_request.hpp"
#include "io/archive_cache.hpp"
#include "io/source.hpp"
#include "ops/operation.hpp"

namespace tensorop {

struct OperatorSchema;

/// An operator call in the user's words, from the command line or from a case file.
struct Request {
  std::string op;
  std::vector<std::string> params;  ///< As -p takes them; later ones win.
  std::vector<std::string> inputs;  ///< As open_input takes them.
  std::filesystem::path folder;     ///< What paths are relative to; empty for the working directory.
  std::uint64_t seed = 0;
  int outputs = 0;  ///< How many are named or expected; in a chain, of its last step.
  std::shared_ptr<ArchiveCache> archives = std::make_shared<ArchiveCache>();  ///< A suite's cases share one.
  KernelRequest kernel;
  bool wants_all_outputs = false;  ///< Whether to add as many optional ones as the call allows.
  /// The later steps of a chain. Each has only an operator, parameters and its further inputs.
  std::vector<Request> then;
  bool fuse = false;  ///< Whether a chain's steps are joined into groups.

  /// For opening the input or the golden at `position`.
  [[nodiscard]] SourceContext context(std::size_t position) const {
    return {folder, seed, static_cast<int>(position), archives.get()};
  }
};

/// Each step of a chain as a request of its own, or the one of a lone operator.
std::vector<Request> steps_of(const Request& request);

/// "max_pool rand:f32:9x9 kernel_shape=3": the operator, then rand: inputs and parameters in any order.
/// "--then" starts a chain's next step.
Request request_from_words(std::string_view call, int outputs, std::uint64_t seed = 0);

/// A request that is valid as far as headers can tell.
struct OpenRequest {
  Operation operation;
  std::shared_ptr<const Json> given_params;  ///< Merged, with @ values read, and without defaults.
  std::vector<TensorSource> sources;
  std::vector<std::filesystem::path> files;  ///< All that it reads: inputs and @ files.
  /// For a user's kernel with rand: inputs, all the inputs again from `seed + 1`; otherwise empty.
  std::vector<TensorSource> second_draw;
  std::vector<std::string> members;  ///< In a fused chain, the steps that it stands for: "2 add".
};

/// Reads the parameters and the inputs' headers, and configures the operator. Loads no driver.
/// It takes one step, whose `first` input may come before those that the request names.
OpenRequest open_request(const Request& request, const std::optional<TensorSource>& first = {});

/// What an archive of all of an operator's outputs calls one of them.
std::string output_key(const OperatorSchema& schema, std::size_t index);

/// `goldens`; but for one archive of several outputs, as -o writes it, each of its members in their order.
std::vector<std::string> expand_goldens(std::vector<std::string> goldens, const Request& request);

/// What an output is expected to be. A literal has the output's type.
TensorSource open_golden(const std::string& text, const Request& request, const Operation& operation,
                         std::size_t output);

/// The files that a request names, whether or not they exist or the request is valid. Reads none of them.
std::vector<std::filesystem::path> files_named(const Request& request);

/// Loads every input, and checks the values.
std::vector<Tensor> load_inputs(const OpenRequest& request);

/// Reads only the inputs whose values the operator may refuse, and throws `bad_input` if it does.
void check_preconditions(const OpenRequest& request);

}  // namespace tensorop
