#include "model/member_forms.hpp"

#include <algorithm>

#include "io/conversions.hpp"
#include "io/formats/fortran_order.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

/// A batch, channels, and at least one more axis.
constexpr std::size_t least_rank_with_channels = 3;

Shape with_channels(Shape shape, Channels channels) {
  if (channels == Channels::last) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  if (channels == Channels::first) std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
  return shape;
}

Shape value_shape(const Shape& stored, Channels channels) {
  if (channels == Channels::in_place) return stored;
  return with_channels(stored, channels == Channels::last ? Channels::first : Channels::last);
}

// Each sample is a matrix of channels and places, which the member has in Fortran order.
TensorSource transposed_back(TensorSource member, Channels channels) {
  const TensorInfo info{member.info.dtype, value_shape(member.info.shape, channels)};
  member.load = [load = member.load, info, channels] {
    const Tensor stored = load();
    Tensor result(info);
    if (result.elements() == 0) return result;
    const std::int64_t length = info.elements() / info.shape[0];
    const std::int64_t rows = channels == Channels::last ? info.shape[1] : length / info.shape.back();
    for (Range sample{0, length}; sample.first < result.elements(); sample.first += length) {
      std::ranges::copy(in_c_order(stored.view(sample).reshaped({rows, length / rows}), true).bytes(),
                        result.view(sample).bytes().begin());
    }
    return result;
  };
  member.info = info;
  member.order = {};
  member.elements = nullptr;
  member.unpack = nullptr;
  return member;
}

/// A raw input's length tells one free extent.
TensorInfo info_for_raw(const TensorSource& member, const Port& port,
                        const std::map<std::string, std::int64_t>& extents) {
  if (!port.dtype || !port.shape) {
    throw bad_input(
        "{} is raw, and the model does not say what its input '{}' is; give it as raw:TYPE:SHAPE:FILE",
        member.name, printable(port.name, 200));
  }
  TensorInfo info{*port.dtype};
  std::vector<std::size_t> free;
  for (const auto& [size, symbol] : *port.shape) {
    if (!size && !extents.contains(symbol)) free.push_back(info.shape.size());
    info.shape.push_back(size.value_or(extents.contains(symbol) ? extents.at(symbol) : 1));
  }
  check_shape(info, member.name);
  if (free.size() > 1 && member.info.bytes() != info.bytes()) {
    throw bad_input(
        "{} is raw, and its length cannot tell the extents of '{}', which is {}; give them with --dim",
        member.name, printable(port.name, 200), describe(port));
  }
  if (free.size() == 1 && info.bytes() > 0 && member.info.bytes() % info.bytes() == 0)
    info.shape[free.front()] = member.info.bytes() / info.bytes();
  return info;
}

}  // namespace

std::vector<Channels> possible_layouts(const TensorSource& member, const Shape& value) {
  std::vector<Channels> layouts;
  for (const Channels channels : {Channels::in_place, Channels::last, Channels::first}) {
    if (channels != Channels::in_place && value.size() < least_rank_with_channels) break;
    if (is_raw(member) || member.info.shape == with_channels(value, channels)) layouts.push_back(channels);
  }
  return layouts;
}

TensorSource laid_out_as(const TensorSource& member, Channels channels, const TensorInfo& value,
                         const MemberForms& forms) {
  TensorSource typed = member;
  if (is_raw(member)) {
    TensorInfo stored{forms.computed_in.value_or(value.dtype), with_channels(value.shape, channels)};
    if (!is_standard_float(value.dtype) || stored.bytes() != member.info.bytes()) stored.dtype = value.dtype;
    if (stored.bytes() != member.info.bytes()) {
      throw bad_input("{} has {} bytes, but its value is {}, which takes {}{}", member.name,
                      member.info.bytes(), describe(value), value.bytes(),
                      value.dtype == DType::f32 && 2 * member.info.bytes() == value.bytes()
                          ? "; test --float f16 reads it as f16"
                          : "");
    }
    typed = open_raw_file(member.name, stored);
  }
  return channels == Channels::in_place ? typed : transposed_back(typed, channels);
}

FittedInput converted_for(const TensorSource& source, const Port& port) {
  const DType stored = source.info.dtype;
  if (!port.dtype || stored == *port.dtype || !is_standard_float(stored) || !is_standard_float(*port.dtype))
    return {source};
  return {converted(source, *port.dtype), Channels::in_place, stored};
}

FittedInput fitted_to(const TensorSource& member, const Port& port, const MemberForms& forms,
                      const std::map<std::string, std::int64_t>& extents) {
  const bool is_bare = is_raw(member) && !port.is_sequence;
  const TensorInfo info = is_bare ? info_for_raw(member, port, extents) : member.info;
  std::vector<Channels> layouts;
  for (const Channels channels : {Channels::in_place, Channels::last, Channels::first}) {
    if (!port.shape || port.is_sequence || info.shape.size() < least_rank_with_channels) break;
    if (is_bare || fits_declared(*port.shape, value_shape(info.shape, channels))) layouts.push_back(channels);
  }
  Channels channels = layouts.empty() ? Channels::in_place : layouts.front();
  if (forms.layout == MemberForms::Layout::nhwc && info.rank() >= 4 &&
      std::ranges::count(layouts, Channels::last) > 0)
    channels = Channels::last;
  FittedInput fitted = converted_for(laid_out_as(member, channels, info, forms), port);
  fitted.channels = channels;
  return fitted;
}

}  // namespace tensorop
