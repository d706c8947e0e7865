// A formula on a processor, one element at a time in loops that its compiler vectorises. A run is a stretch
// of the output in which each operand either is constant or has neighbouring elements.
//
// From the host:
//   SHORT_RUNS  1 if that is so for too few elements. A run then goes on, and each element finds its operands

RECORD(Run) {
  int first;
  int length;
  int starts[FORMULA_INPUTS];  // In each operand.
};

INLINE Run run_from(CONTEXT int first, int most) {
  Run run = {first, most};
#if defined(INPUTS) && !SHORT_RUNS
  const int last = FORMULA_RANK - 1;
  if (last > 0)
    run.length = min(most, (over_formula_extent(last, first) + 1) * arg_formula_extent(last) - first);
  UNROLL for (int operand = 0; operand < INPUTS; ++operand) run.starts[operand] = locate(PASS operand, first);
#endif
  return run;
}

// Stores element `i` of the run. `produced` is the last input of a linked formula.
INLINE void store_in_run(CONTEXT Run run, int i, Bits produced) {
  uint2 inputs[FORMULA_INPUTS];
  inputs[FORMULA_INPUTS - 1] = with_element(NO_CHUNK, 0, sizeof(Bits), produced).xy;
#if defined(INPUTS)
  UNROLL for (int operand = 0; operand < INPUTS; ++operand) {
    const int index = OPERAND_ACCESS(operand) == AS_DENSE ? run.first + i
                      : SHORT_RUNS                        ? locate(PASS operand, run.first + i)
                                   : run.starts[operand] + (VARIES(operand, FORMULA_RANK - 1) ? i : 0);
    // A function would return a uint2 as a double, and the compiler then vectorises nothing.
    const uint4 chunk = load_operand(PASS operand, index, OPERAND_BYTES(operand));
    inputs[operand] = (uint2)(chunk.x, chunk.y);
  }
#endif
  store_bytes(output, run.first + i, RESULT_BYTES, as_chunk(formula(PASS_ARGUMENTS inputs)));
}

// For tensorop 0.3
