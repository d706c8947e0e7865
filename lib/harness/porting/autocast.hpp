#pragma once

#include "harness/porting/node_losses.hpp"
#include "io/files_read.hpp"
#include "model/model_file.hpp"

namespace tensorop {

struct AutocastOptions {
  DType type = DType::f16;
  double min_snr = 0;
  NodeSet keep;
  std::filesystem::path output;
  std::function<void(int run, std::string_view label)> on_run = [](int, std::string_view) {};
};

/// Throws `bad_input` unless a model, and external data beside it, could be written there without replacing
/// what is `read`.
void require_room_for_model(const std::filesystem::path& path, const FilesRead& read);

struct AutocastReport {
  /// Why a node stays f32.
  enum class Reason { overflows, loses, adds_up, asked, between, no_such_form, computes_shapes, not_run };
  struct Kept {
    const Node* node = nullptr;
    Reason reason = Reason::asked;
    NodeLoss loss;
  };
  struct Output {
    std::string name;
    Closeness closeness;  ///< Of the worst sample.
  };

  bool holds =
      false;  ///< If not, nothing was written, and the rest is of the model with no node kept but by choice.
  std::vector<Output> outputs;  ///< Against the given model's.
  std::vector<Output> with_none_kept;
  std::vector<Kept> kept;
  std::int64_t narrow_nodes = 0;
  std::optional<double> product_share;  ///< Of the products' flops, that in the narrow type.
  std::vector<std::string> clamped;
  std::vector<std::filesystem::path> written;
  int runs = 0;  ///< On each sample.
};

/// Writes the model with as many nodes narrow as its outputs bear on the samples, and runs the file to prove
/// it.
AutocastReport autocast(const ModelFile& file, std::span<const ModelInputs> samples, const RunPlace& place,
                        const AutocastOptions& options);

}  // namespace tensorop
