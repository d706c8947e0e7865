#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/files/spool.hpp"
#include "io/tensor_reader.hpp"
#include "tensor/tensor.hpp"

namespace tensorop {

/// How the elements lie in their file. A loaded tensor is always little-endian and in C order.
struct DiskOrder {
  bool fortran = false;
  bool big_endian = false;
};

/// A tensor whose header has been read and checked against its file, and whose data has not been touched.
struct TensorSource {
  std::string name;    ///< What messages call it.
  std::string format;  ///< "npy 1.0", "png", "rand".
  TensorInfo info;
  DiskOrder order;
  /// Whether its bytes are of some narrow type that the file does not name. `info` then says u8.
  bool is_untyped = false;
  std::function<Tensor()> load;
  std::string warning;  ///< Something odd that did not prevent reading.
  /// For reading in part: the elements as `load` gives them, but in Fortran order if `order` says so.
  std::shared_ptr<const Store> elements;
  /// In place of that, where they can only be read from start to end: writes them to a store.
  std::function<void(Store&)> unpack;
};

/// An untyped source as the narrow type that its user expects. Any other stays as it is.
TensorSource adopting(TensorSource source, std::optional<DType> expected);
/// The same, but refuses one that is still untyped.
TensorSource with_known_type(TensorSource source, std::optional<DType> expected = std::nullopt);

/// The source in a form that can be read in part. What has to be unpacked or reordered first goes to `spool`.
TensorReader open_reader(const TensorSource& source, Spool& spool);

class ArchiveCache;

struct SourceContext {
  std::filesystem::path folder;      ///< What paths are relative to; empty for the working directory.
  std::uint64_t seed = 0;            ///< For rand:.
  int position = 0;                  ///< For rand:, the tensor's place among the inputs.
  ArchiveCache* archives = nullptr;  ///< Without one, an archive's index is parsed anew.
  DType literal_type = DType::f32;   ///< Also what an untyped source is expected to be.
};

/// Opens "x.npy", "a.npz:key", "i4:x.npy", "raw:...", "rand:...", a literal, inline JSON or "-".
TensorSource open_source(const std::string& text, const SourceContext& context = {});

/// A file of bare elements, which must be as long as they are.
TensorSource open_raw_file(const std::filesystem::path& path, const TensorInfo& info);

inline constexpr std::string_view absent_input = "none";

/// As open_source, for an operator's input: that may also be left out.
TensorSource open_input(const std::string& text, const SourceContext& context = {});

/// Whether `text` is a literal, and no file of that name.
bool names_a_literal(const std::string& text, const std::filesystem::path& folder);

struct SourceListing {
  std::string archive_format;  ///< Empty where `text` names one tensor.
  struct Entry {
    std::string key;
    std::optional<TensorSource> source;
    std::string error;  ///< Why a member has no source.
  };
  std::vector<Entry> entries;
};

/// As open_source, but an archive named without a key gives all its members.
SourceListing list_sources(const std::string& text, const SourceContext& context = {});

/// The file that `text` reads, whether or not it exists. Nothing for rand: and inline tensors.
std::optional<std::filesystem::path> source_file(const std::string& text,
                                                 const std::filesystem::path& folder = {});

}  // namespace tensorop
