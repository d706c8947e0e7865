// The producer of attention_wgmma, and the rings in local memory through which it feeds the consumers. One
// work item draws the tasks and asks TMA for keys and values. Two warps copy queries with cp.async, since the
// rows of a tile may come from several heads. Every tile lies in panels of 64 columns.
//
// From the host:
//   HEAD                    the head size, rounded up to 16
//   STAGES, QUERY_STAGES    tiles of keys, and of values, in their rings; tiles of queries
//   arg_sequence_matrices(of_values)  steps of a head from one sequence of keys, or of values, to the next
//   arg_groups, arg_tasks   groups in the launch, and the tasks that they share
//   arg_line_tasks          tasks that have the same keys and values
//   arg_section_lines, arg_section_tasks  how many such lines are worked through together, and their tasks

#include "swizzle.cl"

#if Q_TYPE == F32
#define PLANES 3
#define STORED(tensor) ((global const uchar*)tensor##_parts)
#else
#define PLANES 1
#define STORED(tensor) ((global const uchar*)tensor)
#endif

#define CONSUMERS (TILE_ROWS / 64)
#define CONSUMER_WARPS (TILE_ROWS / 16)
#define QUERY_WARPS 2
#define HEAD_PANELS ((HEAD + 63) / 64)
#define VALUE_PANELS ((TILE_VALUES + 63) / 64)
#define Q_PANEL (128 * TILE_ROWS)
#define KV_PANEL (128 * TILE_KEYS)

// A position in a ring of stages. Each has an mbarrier for when it is full, and one for when it is empty.
typedef struct {
  uint start;
  uint mbarriers;
  uint stages;
  uint stage_bytes;
  uint stage;
  uint parity;
} Ring;

typedef struct {
  Ring queries;
  Ring keys;
  Ring values;
  Ring tasks;
} Rings;

INLINE uint stage_address(Ring ring) {
  return ring.start + ring.stage * ring.stage_bytes;
}

INLINE uint full_mbarrier(Ring ring) {
  return ring.mbarriers + 16 * ring.stage;
}

INLINE void advance(Ring* ring) {
  const bool wraps = ring->stage == ring->stages - 1;
  ring->stage = wraps ? 0 : ring->stage + 1;
  ring->parity ^= wraps;
}

INLINE uint await_full(Ring ring) {
  mbarrier_wait(full_mbarrier(ring), ring.parity);
  return stage_address(ring);
}

// To a new mbarrier the phase before its first is over, so the first round does not wait.
INLINE uint await_empty(Ring ring) {
  mbarrier_wait(full_mbarrier(ring) + 8, ring.parity ^ 1);
  return stage_address(ring);
}

INLINE void release(Ring* ring) {
  if (lane_id() == 0) mbarrier_arrive(full_mbarrier(*ring) + 8);
  advance(ring);
}

// As group_task takes it; negative when there are no more.
INLINE int receive_task(Ring* tasks) {
  const int number = from_lane(load_local(await_full(*tasks), 4).x, 0);
  release(tasks);
  return number;
}

INLINE Ring ring_after(Ring before, uint stages, uint stage_bytes) {
  return (Ring){before.start + before.stages * before.stage_bytes,
                before.mbarriers + 16 * before.stages,
                stages,
                stage_bytes,
                0,
                0};
}

INLINE void init_ring(Ring ring, uint producers, uint consumers) {
  if (lane_id() >= ring.stages) return;
  mbarrier_init(ring.mbarriers + 16 * lane_id(), producers);
  mbarrier_init(ring.mbarriers + 16 * lane_id() + 8, consumers);
}

INLINE global uchar* tensor_map(CONTEXT int group, int of_values) {
  return (global uchar*)maps + (2 * group + of_values) * TENSOR_MAP_BYTES;
}

// To TMA, planes, sequences and heads are one axis, in steps of a head.
#define MATRIX_OF(plane, sequence, head) \
  (((plane)*arg_batch + (sequence)) * arg_sequence_matrices(of_values) + (head))

INLINE void describe_to_tma(CONTEXT int group, int of_values, uint draft, global const uchar* data,
                            int columns, int row_stride, int head_stride) {
  make_tensor_map(tensor_map(PASS group, of_values), draft, data, 2,
                  (uint3)(columns, arg_keys, MATRIX_OF(PLANES - 1, arg_batch - 1, arg_kv_heads)),
                  (ulong2)(row_stride, head_stride) * 2, (uint2)(64, TILE_KEYS));
}

INLINE Rings start_rings(CONTEXT int group, int warp) {
  // The swizzle goes by address, and repeats every 1,024 bytes.
  const uint start = ((uint)(size_t)scratch + 256 + 1023) & ~1023u;
  Rings rings;
  rings.queries = ring_after((Ring){start, start - 256}, QUERY_STAGES, PLANES * HEAD_PANELS * Q_PANEL);
  rings.keys = ring_after(rings.queries, STAGES, PLANES * HEAD_PANELS * KV_PANEL);
  rings.values = ring_after(rings.keys, STAGES, PLANES * VALUE_PANELS * KV_PANEL);
  rings.tasks = ring_after(rings.values, 2, 8);
  if (warp == 0)
    describe_to_tma(PASS group, 0, rings.keys.start, STORED(k) + 2l * START_OF(arg_k_stride), arg_head_size,
                    arg_k_stride(2), arg_k_stride(1));
  if (warp == 1)
    describe_to_tma(PASS group, 1, rings.values.start, STORED(v) + 2l * START_OF(arg_v_stride),
                    arg_value_size, arg_v_stride(2), arg_v_stride(1));
  if (warp == 2) {
    init_ring(rings.queries, 32 * QUERY_WARPS, CONSUMER_WARPS);
    init_ring(rings.keys, 1, CONSUMER_WARPS);
    init_ring(rings.values, 1, CONSUMER_WARPS);
    init_ring(rings.tasks, 1, CONSUMER_WARPS + QUERY_WARPS);
  }
  proxy_fence();
  return rings;
}

// Within a section the longest tasks of all its lines come first, so that the launch ends with short ones.
INLINE int task_number(CONTEXT int drawn) {
  const int section = over_section_tasks(drawn);
  const int in_section = drawn - section * arg_section_tasks;
  const int in_line = over_section_lines(in_section);
  return ((section - in_line) * arg_section_lines + in_section) * arg_line_tasks + in_line;
}

INLINE void ask_tma(CONTEXT Ring* ring, int group, int of_values, Task task, int key, int column,
                    int panels) {
  const uint stage = await_empty(*ring);
  mbarrier_expect(full_mbarrier(*ring), ring->stage_bytes);
  UNROLL for (int i = 0; i < PLANES * 4; ++i) {
    if (i % 4 >= panels) continue;
    tma_load(stage + (i / 4 * panels + i % 4) * KV_PANEL, tensor_map(PASS group, of_values),
             (int3)(column + i % 4 * 64, key, MATRIX_OF(i / 4, task.sequence, task.kv_head)),
             full_mbarrier(*ring));
  }
  advance(ring);
}

INLINE void send_task(Ring* tasks, int number) {
  store_local(await_empty(*tasks), number, 8);
  mbarrier_arrive(full_mbarrier(*tasks));
  advance(tasks);
}

INLINE void produce_keys_and_values(CONTEXT Rings rings, int group) {
  acquire_tensor_map(tensor_map(PASS group, 0));
  acquire_tensor_map(tensor_map(PASS group, 1));
#ifndef IN_SLICES
  // The one group of a warm-up would draw every task.
  if (get_num_groups(0) < arg_groups) {
    send_task(&rings.tasks, -1);
    return;
  }
#endif
  for (int drawn = group; drawn < arg_tasks;) {
    const int number = task_number(PASS drawn);
    send_task(&rings.tasks, number);
    drawn = arg_groups + draw_ticket(tickets, arg_tasks);
    const Task task = group_task(PASS number);
    const Keys keys = keys_of(PASS task);
    _Pragma("unroll 1") for (int first = keys.first; first < keys.end; first += TILE_KEYS) {
      ask_tma(PASS & rings.keys, group, 0, task, first, 0, HEAD_PANELS);
      ask_tma(PASS & rings.values, group, 1, task, first, task.value_tile * TILE_VALUES, VALUE_PANELS);
    }
  }
  send_task(&rings.tasks, -1);
}

INLINE void produce_queries(CONTEXT Rings rings, uint item) {
  for (int number = receive_task(&rings.tasks); number >= 0; number = receive_task(&rings.tasks)) {
    const Task task = group_task(PASS number);
    const Keys keys = keys_of(PASS task);
    if (keys.first >= keys.end) continue;
    const uint stage = await_empty(rings.queries);
    _Pragma("unroll 2") for (uint line = item / 8; line < TILE_ROWS; line += 4 * QUERY_WARPS) {
      const Row row = row_of(PASS task, line);
      UNROLL for (int i = 0; i < PLANES * HEAD_PANELS; ++i) {
        const int column = i % HEAD_PANELS * 64 + item % 8 * 8;
        const int start =
            STRIDED(arg_q_stride, i / HEAD_PANELS * arg_batch + task.sequence, row.head, row.query);
        copy_async(stage + i * Q_PANEL + swizzled_chunk(8, line, item % 8),
                   moved_by(STORED(q), start + column, 2), column >= arg_head_size, 16, false);
      }
    }
    mbarrier_arrive_after_copies(full_mbarrier(rings.queries));
    advance(&rings.queries);
  }
  PTX("cp.async.wait_all;" ::: "memory");
}

INLINE void produce(CONTEXT Rings rings, int group, int warp) {
  if (warp < QUERY_WARPS) produce_queries(PASS rings, 32 * warp + lane_id());
  if (warp == QUERY_WARPS && lane_id() == 0) produce_keys_and_values(PASS rings, group);
}

// For tensorop 0.3
