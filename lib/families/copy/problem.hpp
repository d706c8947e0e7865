#pragma once

#include <cstdint>
#include <vector>

#include "plan/problem.hpp"

namespace tensorop {

/// What a copy reads beyond the ends of a source axis, as in numpy.pad.
enum class Border { constant, edge, reflect, symmetric, wrap };

/// Output position i along this axis reads source position i - pad_before, of source_extent.
struct CopyAxis {
  std::int64_t extent = 1;
  std::int64_t source_stride = 0;  ///< In elements; may be negative or 0.
  std::int64_t source_extent = 1;  ///< Equal to extent where nothing is padded.
  std::int64_t pad_before = 0;     ///< 0 or more: crop through source_offset and source_extent.
};

/// Fills a dense output from a strided, padded view. Reads: source. Writes: output.
struct CopyProblem {
  int element_bytes = 4;
  std::int64_t source_elements = 0;  ///< Of the whole source tensor.
  std::int64_t source_offset = 0;
  std::vector<CopyAxis> axes;
  Border border = Border::constant;
  Bits fill = 0;
};

/// Writes a dense source into a window of a larger tensor, and nothing else. Reads: source. Writes: target.
struct PasteProblem {
  int element_bytes = 4;
  Shape source;
  Shape target;
  Shape offset;
};

/// Of a whole tensor, to the start of another.
inline PasteProblem paste_of_whole(const TensorInfo& source) {
  return {size_of(source.dtype), source.shape, source.shape, Shape(source.shape.size())};
}

/// Fills an output of [rows, the sum of `widths`] with inputs of [rows, width], side by side. No width is 0.
/// Reads: inputs. Writes: output.
struct JoinProblem {
  int element_bytes = 4;
  std::int64_t rows = 1;
  Shape widths;

  /// The same as one paste for each input.
  [[nodiscard]] std::vector<PasteProblem> pastes() const;
};

std::vector<Choice> choices(const CopyProblem& problem, const Features& features);
void emit(const CopyProblem& problem, const Choice& choice, Destination& to);
void add_stages(const CopyProblem& problem, const Operands& operands, Sharder& sharder);

std::vector<Choice> choices(const PasteProblem& problem, const Features& features);
void emit(const PasteProblem& problem, const Choice& choice, Destination& to);
void add_stages(const PasteProblem& problem, const Operands& operands, Sharder& sharder);

std::vector<Choice> choices(const JoinProblem& problem, const Features& features);
void emit(const JoinProblem& problem, const Choice& choice, Destination& to);
void add_stages(const JoinProblem& problem, const Operands& operands, Sharder& sharder);

}  // namespace tensorop
