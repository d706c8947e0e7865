// Fused attention on Hopper's tensor cores, for f16, bf16 and f32. Groups are persistent, and draw their
// tasks from a counter. One warpgroup fills local memory, and each of the others consumes it for 64 rows.
// A consumer takes the softmax of one tile of keys while the tensor cores multiply the weights of the tile
// before it:
//
//    tensor cores   | Q K0 |         | Q K1 | P0 V0 |       | Q K2 | P1 V1 |
//    softmax               | P0      |      | P1            |      | P2            |
//
// An f32 comes as three planes of bf16, from attention_split, and six of their nine products are summed.
//
// From the host:
//   WGMMA_QK, WGMMA_QK_SUMS, WGMMA_QK_ADDS  the scores' instruction, as hopper.cl takes it
//   WGMMA_PV, WGMMA_PV_SUMS, WGMMA_PV_ADDS  that of the weighted values
//   PRODUCER_REGISTERS, CONSUMER_REGISTERS  for each work item, where they differ

// Each of these builds on those before it.
#include "elements.inc"

#include "hopper.cl"

#include "attention_fragments.cl"
#include "attention_producer.cl"
#include "split_f32.cl"

#define WEIGHT_WORDS (SCORES / 2)

// The smallest products come first, since the tensor cores round their sums towards zero.
#define PRODUCTS (PLANES == 1 ? 1 : 6)
#define LEFT_PLANE(product) (PLANES == 1 ? 0 : 0x010210 >> 4 * (product)&3)
#define RIGHT_PLANE(product) (PLANES == 1 ? 0 : 0x001012 >> 4 * (product)&3)

INLINE void start_scores(float* scores, uint queries, uint keys) {
  const ulong a = matrix_descriptor(queries, 128, 16);
  const ulong b = matrix_descriptor(keys, 128, 16);
  wgmma_begin(WGMMA_QK, scores);
  UNROLL for (int p = 0; p < PRODUCTS; ++p) {
    UNROLL for (int i = 0; i < HEAD; i += 16) {
      wgmma(WGMMA_QK, scores, a + ((LEFT_PLANE(p) * HEAD_PANELS + i / 64) * Q_PANEL + i % 64 * 2) / 16,
            b + ((RIGHT_PLANE(p) * HEAD_PANELS + i / 64) * KV_PANEL + i % 64 * 2) / 16, p > 0 || i > 0);
    }
  }
  wgmma_commit_group();
}

// A sum of f32 takes one tile of keys at a time, and ordinary additions go on from there.
INLINE void start_sums(float* sums, const uint* weights, uint values) {
  const ulong b = matrix_descriptor(values, 128, KV_PANEL);
  wgmma_begin(WGMMA_PV, sums);
  UNROLL for (int p = 0; p < PRODUCTS; ++p) {
    UNROLL for (int i = 0; i < TILE_KEYS; i += 16) {
      wgmma_from_registers(WGMMA_PV, sums, weights + LEFT_PLANE(p) * WEIGHT_WORDS + i / 4,
                           b + (RIGHT_PLANE(p) * VALUE_PANELS * KV_PANEL + i * 128) / 16,
                           PLANES == 1 || p > 0 || i > 0);
    }
  }
  wgmma_commit_group();
}

INLINE void await_sums(float* sums, float* partial) {
  if (PLANES == 1) wgmma_wait_group(WGMMA_PV, sums, 0);
  if (PLANES == 1) return;
  wgmma_wait_group(WGMMA_PV, partial, 0);
  UNROLL for (int i = 0; i < SUMS; ++i) sums[i] += partial[i];
}

// The scores' layout is that of wgmma's left operand.
INLINE void round_weights(const float* scores, uint* weights) {
  UNROLL for (int i = 0; i < WEIGHT_WORDS; ++i) {
    const SplitPair pair = split_pair(as_uint(scores[2 * i]), as_uint(scores[2 * i + 1]));
    UNROLL for (int plane = 0; plane < PLANES; ++plane) {
      weights[plane * WEIGHT_WORDS + i] =
          PLANES == 1 ? packed_pair(scores[2 * i], scores[2 * i + 1]) : pair.parts[plane];
    }
  }
}

INLINE void consume(CONTEXT Rings rings, int warp) {
  const int consumer = warp / 4;
  const int top = 16 * warp;
  if (consumer == CONSUMERS - 1) pass_turn(consumer, CONSUMERS);
  for (int number = receive_task(&rings.tasks); number >= 0; number = receive_task(&rings.tasks)) {
    const Task task = group_task(PASS number);
    const Keys keys = keys_of(PASS task);
    Softmax softmax = empty_softmax();
    float sums[SUMS];
    UNROLL for (int i = 0; i < SUMS; ++i) sums[i] = 0;
    if (keys.first < keys.end) {
      float scores[SCORES], partial[SUMS];
      uint weights[PLANES * WEIGHT_WORDS];
      MaskTile fetched = fetch_mask(PASS task, top, keys.first);
      const uint queries = await_full(rings.queries) + consumer * 64 * 128;
      proxy_fence();
      start_scores(scores, queries, await_full(rings.keys));
      wgmma_wait_group(WGMMA_QK, scores, 0);
      release(&rings.keys);
      online_softmax(PASS task, keys, top, keys.first, fetched, scores, &softmax);
      round_weights(scores, weights);
      if (keys.first + TILE_KEYS < keys.end) await_full(rings.keys);
      // The main loop.
      _Pragma("unroll 1") for (int first = keys.first + TILE_KEYS; first < keys.end; first += TILE_KEYS) {
        fetched = fetch_mask(PASS task, top, first);
        await_turn(consumer, CONSUMERS);
        start_scores(scores, queries, stage_address(rings.keys));
        start_sums(PLANES == 1 ? sums : partial, weights, await_full(rings.values));
        pass_turn(consumer, CONSUMERS);
        wgmma_wait_group(WGMMA_QK, scores, 1);
        release(&rings.keys);
        online_softmax(PASS task, keys, top, first, fetched, scores, &softmax);
        // Without these two between them, the compilers wait for the sums before they take the softmax.
        wgmma_keep_order(WGMMA_QK, scores);
        if (first + TILE_KEYS < keys.end) await_full(rings.keys);
        await_sums(sums, partial);
        release(&rings.values);
        round_weights(scores, weights);
        shrink_sums(sums, softmax);
      }
      release(&rings.queries);
      start_sums(PLANES == 1 ? sums : partial, weights, await_full(rings.values));
      await_sums(sums, partial);
      release(&rings.values);
    }
    finish_fragment(PASS task, keys, top, sums, softmax);
  }
}

INLINE void work(CONTEXT int group, int item) {
  PTX("//sm_90a-entry .minnctapersm 1");
  // Through a shuffle, so that the compiler knows it to be the same in all lanes.
  const int warp = from_lane((uint)item / 32, 0);
  const Rings rings = start_rings(PASS group, warp);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (warp >= CONSUMER_WARPS) {
#ifdef PRODUCER_REGISTERS
    give_up_registers(PRODUCER_REGISTERS);
#endif
    produce(PASS rings, group, warp - CONSUMER_WARPS);
  } else {
#ifdef PRODUCER_REGISTERS
    take_registers(CONSUMER_REGISTERS);
#endif
    consume(PASS rings, warp);
  }
}

#include "entry.cl"

// For tensorop 0.3
