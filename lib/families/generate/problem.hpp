#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plan/problem.hpp"

namespace tensorop {

/// A buffer that an index kernel reads, under the name that it has there.
struct IndexKernelInput {
  std::string name;
  TensorInfo info;
  bool follows_output = false;  ///< Whether an element of the output reads only the one at its own index.
};

/// Computes each element of an output from its index, by an index kernel: a file in portable/ that lists the
/// names which it takes. Reads: inputs. Writes: output.
struct GenerateProblem {
  std::string kernel;
  TensorInfo output;
  std::vector<IndexKernelInput> inputs;
  std::map<std::string, std::int64_t> constants;  ///< Compiled in.
  std::map<std::string, std::int64_t> extents;    ///< The kernel may divide by these. 0 is passed as 1.
  std::map<std::string, std::int64_t> numbers;
  std::map<std::string, Shape> extent_lists;
  std::map<std::string, Shape> number_lists;
  std::map<std::string, Bits> elements;
  std::optional<DType> computes_in;  ///< f64 makes the kernel's Real a double.
  /// The most that a work item should write. An index kernel that loads each element apart is best with one
  /// word.
  int chunk_bytes = 4;
  /// How many consecutive outputs read all over one plane of an input, if they do.
  std::int64_t plane_outputs = 0;
  std::int64_t reach = 0;  ///< The greatest index that it works out, if beyond those of its buffers.
  std::int64_t first = 0;  ///< For a shard: where its output starts in the whole one.
};

/// One value everywhere. Writes: output.
struct FillProblem : GenerateProblem {
  FillProblem(const TensorInfo& info, Bits value);
};

/// An output of i64 that is known from the parameters and shapes alone. Writes: output.
struct TableProblem {
  std::vector<std::int64_t> values;
};

/// The widest unsigned type that blocks of that many bytes can be moved in.
DType piece_type(std::int64_t block_bytes);

/// The same bytes, as pieces.
TensorInfo in_pieces(const TensorInfo& info, DType piece);

/// Solves a part of a larger problem in the default way.
void emit_generated(const GenerateProblem& part, std::vector<ValueId> reads, ValueId target,
                    const Destination& whole);

std::vector<Choice> choices(const GenerateProblem& problem, const Features& features);
void emit(const GenerateProblem& problem, const Choice& choice, Destination& to);
void add_stages(const GenerateProblem& problem, const Operands& operands, Sharder& sharder);

std::vector<Choice> choices(const TableProblem& problem, const Features& features);
void emit(const TableProblem& problem, const Choice& choice, Destination& to);

}  // namespace tensorop
