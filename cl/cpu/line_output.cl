// How a kernel for processors stores neighbouring results, after linked_output.inc.

#if defined(FORMULA)
#include "formula_runs.cl"
#else
RECORD(Run) {
  int first;
  int length;
};

INLINE Run run_from(CONTEXT int first, int most) {
  return (Run){first, most};
}

INLINE void store_in_run(CONTEXT Run run, int i, Bits produced) {
  store_bytes(output, run.first + i, OUTPUT_BYTES, with_element(NO_CHUNK, 0, OUTPUT_BYTES, produced));
}
#endif

// Stores `count` results from index `start` on. `bits` gives each, and may use its place `i` among them.
#define STORE_LINE(start, count, i, bits)                           \
  for (int done = 0; done < (count);) {                             \
    const Run run = run_from(PASS(start) + done, (count)-done);     \
    VECTORIZE for (int in_run = 0; in_run < run.length; ++in_run) { \
      const int i = done + in_run;                                  \
      store_in_run(PASS run, in_run, bits);                         \
    }                                                               \
    done += run.length;                                             \
  }

// For tensorop 0.3
