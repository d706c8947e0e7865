#pragma once

// Another runtime's tensors may have their channels on another axis, another float type, or no header.

#include "io/renames.hpp"
#include "io/tensor_folder.hpp"
#include "model/model.hpp"

namespace tensorop {

/// Where a member has its channels, if that is not where its value has them.
enum class Channels { in_place, last, first };

/// What the user says of an archive.
struct MemberForms {
  enum class Layout { nchw, nhwc };

  Renames renames;
  std::optional<Layout> layout;
  std::optional<DType> computed_in;  ///< Whatever type it is stored in.
};

/// Whether it is a file of bare bytes, whose type and shape are not known yet.
inline bool is_raw(const TensorSource& member) {
  return member.format == bare_bytes_format;
}

/// The ways in which a member could hold a value of that shape, with `in_place` first.
std::vector<Channels> possible_layouts(const TensorSource& member, const Shape& value);

/// The member under its value's shape. A raw one takes the value's type; or the one that it was computed in,
/// if its length says so.
TensorSource laid_out_as(const TensorSource& member, Channels channels, const TensorInfo& value,
                         const MemberForms& forms);

struct FittedInput {
  TensorSource source;
  Channels channels = Channels::in_place;
  std::optional<DType> stored_as;  ///< If it was converted.
};

/// The tensor in the port's float type.
FittedInput converted_for(const TensorSource& source, const Port& port);
/// A member in the port's type and layout. `extents` has those of some symbols. One that cannot fit stays as
/// it is.
FittedInput fitted_to(const TensorSource& member, const Port& port, const MemberForms& forms,
                      const std::map<std::string, std::int64_t>& extents);

}  // namespace tensorop
