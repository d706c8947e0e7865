// Rings of stages in local memory, through which producers feed consumers. It builds on hopper.cl.

// A position in a ring of stages. Each has an mbarrier for when it is full, and one for when it is empty.
typedef struct {
  uint start;
  uint mbarriers;
  uint stages;
  uint stage_bytes;
  uint stage;
  uint parity;
} Ring;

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

// For tensorop 0.3
