#pragma once

// ONNX's TensorProto: alone in a .pb file, or inside a model.

#include <map>
#include <optional>

#include "io/files/mapped_file.hpp"
#include "io/formats/archive.hpp"

namespace tensorop {

/// ONNX's own name, such as "FLOAT8E4M3FN".
std::string onnx_type_name(std::int64_t number);

/// The numbers of its fields in onnx.proto.
enum TensorField : std::uint32_t {
  dims_field = 1,
  data_type_field = 2,
  float_data_field = 4,
  int32_data_field = 5,
  int64_data_field = 7,
  name_field = 8,
  raw_data_field = 9,
  double_data_field = 10,
  uint64_data_field = 11,
  external_data_field = 13,
  data_location_field = 14
};

struct OnnxTensor {
  std::string key;  ///< The name that it gives itself.
  TensorSource source;
  std::string unsupported;   ///< Its type, if that is out of scope. `source` then has only a name.
  std::string_view message;  ///< In its file. Empty for a sparse one.
};

/// A file in ONNX's format, with the files of external data beside it.
class OnnxFile {
 public:
  explicit OnnxFile(std::shared_ptr<InputFile> file);

  [[nodiscard]] const std::string& name() const { return mapped_->name(); }
  [[nodiscard]] std::string_view bytes() const { return mapped_->bytes(); }
  /// This file, and those that its tensors have named so far.
  [[nodiscard]] std::vector<std::filesystem::path> files() const;

  /// Reads the external data of that name from another file.
  void substitute(const std::string& location, const std::filesystem::path& file);

  /// Checks a message's sizes against the data that is there, and allocates nothing. `what` names it.
  OnnxTensor tensor(std::string_view message, const std::string& what);
  OnnxTensor sparse_tensor(std::string_view message, const std::string& what);

 private:
  struct Header;
  TensorSource external_data(TensorSource source, const Header& header);
  std::shared_ptr<InputFile> open_beside(std::string_view location, const std::string& what);

  std::shared_ptr<const MappedFile> mapped_;
  std::map<std::filesystem::path, std::shared_ptr<InputFile>> external_;
};

/// The name in a TensorProto, or in a SparseTensorProto.
std::string_view onnx_tensor_key(std::string_view message, bool sparse, std::string_view what);

TensorSource open_onnx_tensor(const std::shared_ptr<InputFile>& file);
/// The tensors of a SequenceProto, or with `is_optional` of an OptionalProto; nothing if that holds no value.
/// A file does not say which message it is.
std::optional<std::vector<TensorSource>> open_onnx_sequence(const std::shared_ptr<InputFile>& file,
                                                            bool is_optional);
/// The initialisers of a model's main graph.
Archive open_onnx_initializers(const std::shared_ptr<InputFile>& file);

}  // namespace tensorop
