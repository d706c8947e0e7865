#pragma once

#include <string>

#include "io/files/output_file.hpp"
#include "io/files/spool.hpp"
#include "io/tensor_reader.hpp"

namespace tensorop {

enum class OutputFormat { npy, png, raw };

/// The format that a file's extension asks for. Refuses one that cannot hold `info`.
OutputFormat output_format(const std::string& path, const TensorInfo& info);

/// An output that is filled in any order, and can be read back. It lies in its file where that can seek and
/// holds bare elements, and otherwise waits in the spool.
class TensorOutput {
 public:
  /// `file` is null for an output that is not saved.
  TensorOutput(const TensorInfo& info, OutputFile* file, Spool& spool);

  [[nodiscard]] const std::shared_ptr<Store>& store() const { return store_; }
  [[nodiscard]] TensorReader reader() const { return {info_, store_}; }
  /// Writes what has waited, and finishes the file, but does not commit it.
  void finish();

 private:
  TensorInfo info_;
  OutputFile* file_;
  bool in_place_;
  std::shared_ptr<Store> store_;
};

/// Writes a whole file, or leaves what was there.
void save_tensor(const std::string& path, const Tensor& tensor);

}  // namespace tensorop
