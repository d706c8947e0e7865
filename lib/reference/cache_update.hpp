#pragma once

#include <span>

#include "reference/answer.hpp"

namespace tensorop::reference {

/// The first half of ONNX Runtime's GroupQueryAttention: new keys and values join the past ones.
struct CacheUpdate {
  /// The places among its inputs, which are that operator's without the total length.
  enum Input { query, key, value, past_key, past_value, last_keys, cosines, sines, position_ids };

  std::int64_t heads = 1;
  std::int64_t kv_heads = 1;
  std::int64_t positions = 1;
  std::int64_t head_size = 1;
  std::int64_t capacity = 1;
  bool is_first = false;
  bool keeps_rest = false;  ///< Whether what follows the new keys is the past's, and not zeros.
  std::int64_t rotated = 0;
  bool interleaved = false;
};

/// The queries, the keys, the values, or the number of keys in each sequence.
Answer update_cache(const CacheUpdate& form, std::span<const Tensor> inputs, int output, Range range);

}  // namespace tensorop::reference
