// Keeps a queue busy while the launches to be timed are submitted behind it. Its one work item runs a chain
// of steps that no compiler can shorten, and touches no memory but one word.
//
// From the host:
//   arg_rounds  the length of the chain

INLINE void work(CONTEXT int group, int item) {
  uint state = 1u;
  for (int i = 0; i < arg_rounds; ++i) state = (state ^ (state >> 15)) * 0x2c1b3c6du;
  sink[0] = state;
}

// For tensorop 0.3
