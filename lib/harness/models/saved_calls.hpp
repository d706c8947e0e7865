#pragma once

// A model's calls as ordinary cases, which run without the model.

#include "harness/cases/failure_store.hpp"
#include "io/archive_writer.hpp"
#include "model/call.hpp"

namespace tensorop {

/// Sets `result.saved`, or adds to its message why it could not. `expected` is for the first outputs.
void save_failure(FailureStore& store, CaseResult& result, const Call& call, const StatedTolerance& tolerance,
                  const std::vector<Value>& actual, const std::vector<Value>& expected);

/// A folder with cases.json and tensors.npz, which appear together at `commit`.
class SavedCases {
 public:
  /// Makes the folder.
  explicit SavedCases(const std::filesystem::path& folder);

  [[nodiscard]] std::span<const OutputFile> files() const { return files_; }
  void add(const std::string& name, const Call& call, const StatedTolerance& tolerance,
           const std::vector<Value>& expected);
  /// Returns the case file.
  std::filesystem::path commit();

 private:
  std::string save(const Value& value);

  std::vector<OutputFile> files_;
  ArchiveWriter tensors_;
  std::shared_ptr<Json> cases_;
  /// A value that several nodes use is saved once.
  struct Saved {
    std::weak_ptr<const Store> store;
    TensorInfo info;
    std::string source;
  };
  std::map<const Store*, Saved> saved_;
  int count_ = 0;
};

}  // namespace tensorop
