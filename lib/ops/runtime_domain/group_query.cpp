// The attention and the rotary embedding of ONNX Runtime's language models.

#include "families/attention/problem.hpp"
#include "ops/index_kernels.hpp"
#include "ops/runtime_domain/operators.hpp"
#include "reference/cache_update.hpp"

namespace tensorop {
namespace {

using CacheInput = reference::CacheUpdate::Input;
constexpr std::size_t gqa_score_bias = CacheInput::position_ids + 1;
constexpr std::size_t gqa_sinks = gqa_score_bias + 1;

void read_heads(const Parts& parts, CacheUpdateProblem& problem) {
  const Shape shape = parts.shape_of(CacheInput::query, 3, "[batch, positions, heads * size]");
  problem.dtype = parts[0].info.dtype;
  problem.batch = shape[0];
  problem.positions = shape[1];
  problem.heads = parts.params.integer("num_heads", {1, INT32_MAX});
  problem.kv_heads = parts.params.integer("kv_num_heads", {1, INT32_MAX});
  if (problem.heads % problem.kv_heads != 0)
    throw bad_input("parameter 'kv_num_heads' is {}; wanted a divisor of num_heads, which is {}",
                    problem.kv_heads, problem.heads);
  if (parts.has(CacheInput::key) != parts.has(CacheInput::value) ||
      parts.has(CacheInput::past_key) != parts.has(CacheInput::past_value))
    throw bad_input("a key is given without its value, or a value without its key; wanted both or neither");
  problem.is_packed = !parts.has(CacheInput::key);
  const std::int64_t heads = problem.heads + (problem.is_packed ? 2 * problem.kv_heads : 0);
  problem.head_size = shape[2] / heads;
  if (shape[2] % heads != 0 || product(shape) == 0)
    throw parts.refusal(
        CacheInput::query,
        fmt::format("some positions, and a last extent that is a multiple of its {} heads", heads));
  for (const std::size_t input : {CacheInput::key, CacheInput::value})
    parts.require(input,
                  {problem.dtype, {problem.batch, problem.positions, problem.kv_heads * problem.head_size}});
}

void read_angles(Parts& parts, CacheUpdateProblem& problem) {
  const Shape shape = parts.shape_of(CacheInput::cosines, 2, "[rows, pairs], for do_rotary");
  if (shape[1] == 0 || 2 * shape[1] > problem.head_size || shape[0] < problem.positions) {
    throw parts.refusal(CacheInput::cosines, fmt::format("{} rows or more, and at most {} pairs",
                                                         problem.positions, problem.head_size / 2));
  }
  if (!parts.has(CacheInput::sines)) throw parts.refusal(CacheInput::sines, "one like cos_cache");
  for (const std::size_t input : {CacheInput::cosines, CacheInput::sines})
    parts.require(input, {problem.dtype, shape});
  problem.angle_rows = shape[0];
  problem.rotated = 2 * shape[1];
  problem.interleaved = parts.params.flag("rotary_interleaved");
  if (!parts.has(CacheInput::position_ids)) return;
  problem.position_ids = parts[CacheInput::position_ids].info.elements();
  parts.require(CacheInput::position_ids, {DType::i64, {problem.batch, problem.positions}});
  parts.require_within(CacheInput::position_ids, 0, shape[0] - 1, "a row of cos_cache");
  if (!problem.is_first) return;
  parts.require_within(CacheInput::position_ids, 0, shape[0] - problem.positions,
                       "so that cos_cache has all the rows that follow");
  parts.preconditions.back().valid.columns = problem.position_ids;
}

CacheUpdateProblem cache_problem(Parts& parts, std::int64_t total) {
  CacheUpdateProblem problem;
  read_heads(parts, problem);
  if (parts.has(CacheInput::past_key))
    problem.past_capacity = parts.shape_of(CacheInput::past_key, 4, "[batch, key heads, capacity, size]")[2];
  // Models leave the size of a head symbolic, which an empty past need not get right.
  for (const std::size_t input : {CacheInput::past_key, CacheInput::past_value}) {
    if (problem.past_capacity > 0 || (parts.has(input) && parts[input].info.elements() > 0))
      parts.require(input, {problem.dtype,
                            {problem.batch, problem.kv_heads, problem.past_capacity, problem.head_size}});
  }
  if (total < problem.positions || total > problem.positions + problem.past_capacity) {
    throw bad_input(
        "total_sequence_length is {}; wanted {} to {}, for {} new keys and room for {} earlier ones", total,
        problem.positions, problem.positions + problem.past_capacity, problem.positions,
        problem.past_capacity);
  }
  problem.capacity = std::max(total, problem.past_capacity);
  problem.is_first = total == problem.positions;
  problem.in_place = parts.params.flag("share_buffer") && problem.capacity == problem.past_capacity;
  if (parts.params.flag("do_rotary")) read_angles(parts, problem);

  const TensorInfo& last_keys = parts[CacheInput::last_keys].info;
  if (last_keys.dtype != DType::i32 || last_keys.elements() != problem.batch)
    throw parts.refusal(CacheInput::last_keys, fmt::format("i32 {}", problem.batch));
  const bool needs_rows = problem.rotated > 0 && problem.position_ids == 0;
  // A first step's keys are all of its own, so there it only has to be sane.
  parts.require_within(CacheInput::last_keys, problem.is_first ? -1 : problem.positions - 1,
                       (needs_rows ? std::min(total, problem.angle_rows) : total) - 1,
                       "the place of the last key, within total_sequence_length and cos_cache");
  return problem;
}

// The queries, the keys, the values and the numbers of keys.
std::vector<fusion::View> updated_cache(Parts& parts, const CacheUpdateProblem& problem) {
  const std::vector<fusion::View> inputs(parts.inputs.begin(), parts.inputs.begin() + gqa_score_bias);
  const TensorInfo cache{problem.dtype,
                         {problem.batch, problem.kv_heads, problem.capacity, problem.head_size}};
  Operation update{
      .name = parts.schema.name,
      .outputs = {{problem.dtype, {problem.batch, problem.positions, problem.heads * problem.head_size}},
                  cache,
                  cache,
                  {DType::i64, {problem.batch}}}};
  std::ranges::transform(inputs, std::back_inserter(update.inputs), &fusion::View::info);
  count_bytes(update, 2 * cache.bytes());
  update.sum_length = 2;
  update.position_inputs = {CacheInput::last_keys};
  Lowering lowering{{step_on(problem, 0, 4)}};
  const auto read = [&](bool wanted, std::initializer_list<int> places) {
    if (wanted) std::ranges::transform(places, std::back_inserter(lowering.steps[0].reads), ValueId::input);
  };
  read(true, {CacheInput::query});
  read(!problem.is_packed, {CacheInput::key, CacheInput::value});
  read(true, {CacheInput::last_keys});
  read(problem.past_capacity > 0 && !problem.in_place, {CacheInput::past_key, CacheInput::past_value});
  read(problem.rotated > 0, {CacheInput::cosines, CacheInput::sines});
  read(problem.position_ids > 0, {CacheInput::position_ids});
  if (problem.in_place)
    lowering.presets = {{1, CacheInput::past_key, true}, {2, CacheInput::past_value, true}};
  lower_to_steps(update, lowering);
  update.reference =
      std::bind_front(reference::update_cache,
                      reference::CacheUpdate{problem.heads, problem.kv_heads, problem.positions,
                                             problem.head_size, problem.capacity, problem.is_first,
                                             problem.in_place, problem.rotated, problem.interleaved});
  return parts.graph.add_op({std::make_shared<const Operation>(std::move(update)), nullptr, inputs});
}

// `scores` have -inf for the keys that take no part.
fusion::View score_output(Parts& parts, const fusion::View& scores, const fusion::View& sinks,
                          bool softened) {
  if (!softened)
    return parts.call("where", {parts.call("equal", {scores, parts.number(scores, -HUGE_VAL)}),
                                parts.number(scores, 0), scores});
  if (sinks.info.absent) return parts.call("softmax", {scores});
  const Shape& shape = scores.shape();
  const fusion::View column =
      parts.graph.broadcast(sinks.reshaped({shape[1], 1, 1}), {shape[0], shape[1], shape[2], 1});
  return parts.graph.sliced(parts.call("softmax", {parts.call("concat", {scores, column}, {{"axis", 3}})}), 3,
                            0, shape[3]);
}

std::vector<fusion::View> group_query_attention(Parts& parts) {
  const Params& params = parts.params;
  const std::int64_t total = params.integer("total_sequence_length", {0, INT32_MAX});
  const CacheUpdateProblem problem = cache_problem(parts, total);
  const std::vector<fusion::View> cache = updated_cache(parts, problem);
  const fusion::View& bias = parts[gqa_score_bias];
  if (!bias.info.absent &&
      (bias.info.dtype != problem.dtype || bias.info.rank() != 4 || bias.shape()[3] != total)) {
    throw parts.refusal(gqa_score_bias, fmt::format("{} [batch or 1, heads or 1, {}, {}]",
                                                    name_of(problem.dtype), problem.positions, total));
  }
  fusion::View sinks = parts[gqa_sinks];
  if (!parts.has(gqa_sinks) && params.integer("smooth_softmax") == 1)
    sinks = parts.graph.filled({problem.dtype, {problem.heads}}, 0);

  const std::int64_t window = params.integer("local_window_size", {-1, INT32_MAX});
  if (window == 0)
    throw bad_input("parameter 'local_window_size' is 0; wanted -1, or at least the query's own key");
  Json attention{{"q_num_heads", problem.heads},
                 {"is_causal", 1},
                 {"softcap", params.real("softcap")},
                 {"left_window_size", window < 0 ? -1 : window - 1},
                 {"qk_matmul_output_mode", 2}};
  if (params.real("scale") != 0) attention["scale"] = params.real("scale");
  const std::int64_t stage = params.integer("qk_output", {0, 2});
  if (parts.outputs > 3 && stage == 0) throw bad_input("output_qk is wanted, but parameter 'qk_output' is 0");
  const std::vector<fusion::View> results =
      parts.graph.call_all("attention", {cache[0], cache[1], cache[2], bias, {}, {}, cache[3], sinks},
                           attention, parts.outputs > 3 ? 4 : 1);
  if (parts.outputs <= 3) return {results[0], cache[1], cache[2]};
  return {results[0], cache[1], cache[2],
          score_output(parts, parts.graph.sliced(results[3], 3, 0, total), sinks, stage == 2)};
}

std::vector<fusion::View> runtime_rotary(Parts& parts) {
  const Shape& shape = parts[0].shape();
  if (shape.size() != 3 && shape.size() != 4)
    throw parts.refusal(0, "[batch, positions, heads * size] or [batch, heads, positions, size]");
  const Shape table = parts.shape_of(2, 2, "[rows, pairs]");
  parts.require(3, parts[2].info);
  const std::int64_t positions = shape.end()[-2];
  const std::int64_t given = parts.params.integer("rotary_embedding_dim", {0, 2 * table[1]});
  const std::int64_t rotated = given > 0 ? given : 2 * table[1];
  std::int64_t heads = parts.params.integer("num_heads", {0, INT32_MAX});
  if (heads == 0 && given == 0 && rotated > 0) heads = shape.back() / rotated;
  fusion::View ids = parts[1];
  if (ids.info.rank() < 2 && ids.info.elements() == 1) {
    parts.require_within(1, 0, table[0] - positions, "so that cos_cache has all the rows that follow");
    ids = parts.call("add", {parts.counting(ids.info.dtype, positions), ids}).reshaped({1, positions});
  }
  // ONNX Runtime takes the rows of a wider table as if they were only as long as is needed.
  const auto angles = [&](std::size_t input) {
    return parts.graph.sliced(parts[input].reshaped({product(table)}), 0, 0, table[0] * (rotated / 2))
        .reshaped({table[0], rotated / 2});
  };
  return {parts.call("rotary_embedding", {parts[0], angles(2), angles(3), ids},
                     {{"interleaved", parts.params.flag("interleaved")},
                      {"num_heads", heads},
                      {"rotary_embedding_dim", rotated}})};
}

}  // namespace

std::vector<OperatorSchema> group_query_operators() {
  return {
      {.name = "group_query_attention",
       .summary = "Causal attention that turns its queries and keys, and appends to a cache",
       .inputs =
           {{"query",
             "[batch, positions, heads * size], and without a key the keys and values too, side by side"},
            optional_tensor("key", "[batch, positions, key heads * size]"),
            optional_tensor("value", "As the key"),
            optional_tensor("past_key", "[batch, key heads, capacity, size]"),
            optional_tensor("past_value", "As past_key"),
            {"seqlens_k", "i32 [batch]: each sequence's number of keys, with the new ones, less 1"},
            optional_tensor("cos_cache", "[rows, pairs]"),
            optional_tensor("sin_cache", "As cos_cache"),
            optional_tensor("position_ids",
                            "i64 [batch, positions]: the row of each; a first step counts on from the first"),
            optional_tensor("attention_bias", "[batch or 1, heads or 1, positions, total_sequence_length]"),
            optional_tensor("head_sink", "[heads]: one more score for each query, whose value is zero")},
       .outputs = {{"y", "[batch, positions, heads * size]"},
                   {"present_key",
                    "As past_key, with room for total_sequence_length keys; zeros follow the last"},
                   {"present_value", "The same for the values"},
                   optional_tensor("output_qk", "[batch, heads, positions, total_sequence_length]")},
       .params =
           {{"num_heads", ParamKind::integer, "", "Of the queries", true},
            {"kv_num_heads", ParamKind::integer, "", "A divisor of that", true},
            ParamSchema{"total_sequence_length", ParamKind::integer, "",
                        "The most keys of any sequence. If that is `positions`, it is the first step", true}
                .from_input(6),
            {"scale", ParamKind::real, "0", "0 stands for 1 / sqrt(size)"},
            {"softcap", ParamKind::real, "0", "If not 0, a score s becomes softcap * tanh(s / softcap)"},
            {"local_window_size", ParamKind::integer, "-1",
             "How many keys a query sees, with its own; -1 for all"},
            {"do_rotary", ParamKind::flag, "0", "Whether queries and new keys are turned by their positions"},
            {"rotary_interleaved", ParamKind::flag, "0", "Whether a pair is two neighbours"},
            {"smooth_softmax", ParamKind::integer, "-1", "1 for a head_sink of zeros"},
            {"qk_output", ParamKind::integer, "0",
             "Whether output_qk has the scores before the softmax (1) or after it (2)"},
            {"share_buffer", ParamKind::flag, "0",
             "Whether a past that has room keeps what follows the new keys, as under --fuse"}},
       .types = model_float_types(),
       .example = {{"rand:{T}:2x1x64", "none", "none", "rand:{T}:2x2x4x8", "rand:{T}:2x2x4x8",
                    "rand:i32:2:2..4", "rand:{T}:9x4", "rand:{T}:9x4"},
                   {"num_heads=4", "kv_num_heads=2", "total_sequence_length=5", "do_rotary=1"}},
       .define = composed(group_query_attention),
       .matrix_product = true},
      {.name = "ms_rotary_embedding",
       .summary = "RotaryEmbedding of the domain com.microsoft",
       .inputs = {{"x", "[batch, heads, positions, size], or [batch, positions, heads * size]"},
                  {"position_ids", "i64 [batch, positions]; or one element, the first position"},
                  {"cos_cache", "[rows, pairs]"},
                  {"sin_cache", "Of the same shape"}},
       .outputs = {{"y", "Of x's shape"}},
       .params = {{"interleaved", ParamKind::flag, "0", "Whether a pair is two neighbours"},
                  {"num_heads", ParamKind::integer, "0",
                   "Needed with rotary_embedding_dim, for an input of three axes"},
                  {"rotary_embedding_dim", ParamKind::integer, "0",
                   "How many of a head's elements turn; 0 for two for each pair"},
                  {"scale", ParamKind::real, "1", "No effect, as in ONNX Runtime"},
                  {"is_packed_batching", ParamKind::flag, "0", "No effect"}},
       .types = model_float_types(),
       .example = {{"rand:{T}:2x4x24", "rand:i64:1:0..5", "rand:{T}:9x4", "rand:{T}:9x4"}},
       .define = composed(runtime_rotary)}};
}

}  // namespace tensorop
