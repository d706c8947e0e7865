#pragma once

// The members of another runtime's archive, under a model's names.

#include "io/renames.hpp"
#include "model/model.hpp"

namespace tensorop {

/// Tensors under a model's names for them.
using NamedSources = std::map<std::string, TensorSource>;

/// How an archive's members were made to fit a model. But for `matched` and `unmatched`, names are the
/// model's.
struct MemberRecord {
  std::string path;
  std::vector<std::pair<std::string, std::string>>
      matched;  ///< A member and a value that differ in punctuation.
  std::vector<std::string> unmatched;
  std::vector<std::string> in_subgraphs;
  std::vector<std::string> transposed;
  std::vector<std::string> assumed_layout;  ///< Raw ones, where the user has not said it.
  std::vector<std::string> converted;
  std::string overflowed;          ///< The first with an infinity that is no mask's, in a coarse dump.
  std::optional<DType> judged_in;  ///< Where that is coarser than the model's own type.

  /// A sentence for each of those that has any.
  [[nodiscard]] std::vector<std::string> notes() const;
};

struct Members {
  NamedSources sources;  ///< With those that match no value, under their own names.
  MemberRecord record;
};

/// The members of an archive, or the tensor files of a folder. Adds to `files`. A member that is renamed
/// takes the place of one that had that name.
Members open_members(const Model& model, const std::string& path, const Renames& renames,
                     std::vector<std::filesystem::path>& files);

}  // namespace tensorop
