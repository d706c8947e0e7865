#include "families/generate/block_decoding.hpp"

namespace tensorop {

TensorInfo BlockDecoding::output() const {
  TensorInfo info{scales.dtype, shape};
  if (!indices) return info;
  const auto place = info.shape.erase(info.shape.begin() + static_cast<std::ptrdiff_t>(gather_axis));
  info.shape.insert(place, indices->shape.begin(), indices->shape.end());
  return info;
}

std::int64_t BlockDecoding::pitch_of(const TensorInfo& packed) const {
  return packed.shape[axis] * (packed.dtype == DType::u8 ? 8 / bits : 1);
}

GenerateProblem BlockDecoding::problem() const {
  GenerateProblem decoding{.kernel = "decode_blocks",
                           .output = output(),
                           .inputs = {{"codes", codes}, {"scales", scales}},
                           .constants = {{"BITS", bits}, {"CODEBOOK", static_cast<int>(codebook)}},
                           .extents = {{"length", shape[axis]},
                                       {"after", product(std::span(shape).subspan(axis + 1))},
                                       {"block", block}},
                           .numbers = {{"pitch", pitch_of(codes)},
                                       {"blocks", scales.shape[axis]},
                                       {"zero_pitch", zero_points ? pitch_of(*zero_points) : 0}},
                           .chunk_bytes = 16,
                           .reach = codes.elements() * 8 / bits};
  if (zero_points) decoding.inputs.push_back({"zero_points", *zero_points});
  if (groups) decoding.inputs.push_back({"groups", *groups});
  if (indices) {
    decoding.inputs.push_back({"indices", *indices});
    decoding.extents.insert(
        {{"count", indices->elements()}, {"inner", product(std::span(shape).subspan(gather_axis + 1))}});
    decoding.numbers["extent"] = shape[gather_axis];
  }
  return decoding;
}

}  // namespace tensorop
