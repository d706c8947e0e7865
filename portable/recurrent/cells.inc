// The cell of an RNN, GRU or LSTM, for one hidden unit of one sequence and direction: from EARLIER_STATE, which the file
// that includes this one names, to `state` and that step's place in `y`.
//
// From the host:
//   GATES                           1, 3 or 4: the kind of cell
//   RESETS_FIRST, PHASE             1 if a GRU's state is reset before its GEMM; then 0 to write that state to `y`
//   FUNCTIONS, BIDIRECTIONAL        how many of the activations each direction has; 1 if there are two directions
//   COUPLED                         1 if an LSTM forgets as much as it takes in
//   Y_TYPE, PROJECTED_TYPE          of the output; of x times w, [tokens, directions, gates, hidden]
//   CANDIDATE_TYPE                  defined if the last gate's product with r is in a buffer of its own
//   BIAS_TYPE, PEEPHOLES_TYPE, LENGTHS_TYPE  each defined if there is that input
//   arg_units, arg_hidden, arg_batch, arg_directions  units in all, and their extents
//   arg_step, arg_steps, arg_reversed  this step, how many there are, and the direction that runs backwards
//   arg_token_stride(axis), arg_y_stride(axis)  between positions and sequences; and in `y`, directions

#include "activations.inc"
#include "elements.inc"
#include "subnormals.inc"

#define ONE to_real(1)

INLINE Real gate(CONTEXT int direction, int which, Real x) {
  return exactly(BIDIRECTIONAL == 0 || direction == 0 ? activated(PASS_ARGUMENTS which, x) : activated(PASS_ARGUMENTS FUNCTIONS + which, x));
}

// All that a unit reads apart from its products, so that it can be fetched before they are known.
RECORD(Unit) {
  int index;
  int direction;
  int column;
  int steps;      // Of its sequence.
  int place;      // In `y`.
  Real4 inputs;   // Of each gate, x times w.
  Real earlier;
  Real cell;
  Real4 products;  // Of the state with each gate's row of r.
};

INLINE Real for_gate(Real4 each, int which) {
  return which == 0 ? each.x : which == 1 ? each.y : which == 2 ? each.z : each.w;
}

// 0 for w's, and 1 for r's.
INLINE Real bias_at(CONTEXT Unit unit, int side, int which) {
#ifdef BIAS_TYPE
  return REAL_AT(bias, BIAS_TYPE, ((2 * unit.direction + side) * GATES + which) * arg_hidden + unit.column);
#else
  return to_real(0);
#endif
}

INLINE Real from_input(CONTEXT Unit unit, int which) {
  return for_gate(unit.inputs, which) + bias_at(PASS unit, 0, which);
}

INLINE Real from_state(CONTEXT Unit unit, int which) {
  return for_gate(unit.products, which) + bias_at(PASS unit, 1, which);
}

INLINE Real gate_sum(CONTEXT Unit unit, int which) {
  return exactly(from_input(PASS unit, which) + from_state(PASS unit, which));
}

INLINE Real peeping_gate(CONTEXT Unit unit, int which, Real cell) {
  Real sum = gate_sum(PASS unit, which);
#ifdef PEEPHOLES_TYPE
  sum += product(REAL_AT(peepholes, PEEPHOLES_TYPE, (3 * unit.direction + which) * arg_hidden + unit.column), cell);
#endif
  return gate(PASS unit.direction, 0, sum);
}

INLINE Real next_state(CONTEXT Unit unit) {
  if (GATES == 1) return gate(PASS unit.direction, 0, gate_sum(PASS unit, 0));
  if (GATES == 3) {
    Real reset = gate(PASS unit.direction, 0, gate_sum(PASS unit, 1));
    if (PHASE == 0) return reset * unit.earlier;
#ifdef CANDIDATE_TYPE
    Real carried = REAL_AT(candidate, CANDIDATE_TYPE, unit.index) + bias_at(PASS unit, 1, 2);
#else
    Real carried = reset * from_state(PASS unit, 2);
#endif
    Real update = gate(PASS unit.direction, 0, gate_sum(PASS unit, 0));
    return exactly(ONE - update) * gate(PASS unit.direction, 1, from_input(PASS unit, 2) + carried) + update * unit.earlier;
  }
  Real cell = unit.cell;
  Real taken = peeping_gate(PASS unit, 0, cell);
  Real kept = COUPLED != 0 ? exactly(ONE - taken) : peeping_gate(PASS unit, 2, cell);
  cell = exactly(kept * cell + taken * gate(PASS unit.direction, 1, gate_sum(PASS unit, 3)));
  SET_ELEMENT(state, REAL, arg_units + unit.index, words_from_real(cell));
  return peeping_gate(PASS unit, 1, cell) * gate(PASS unit.direction, 2, cell);
}

#define GATE_INPUT(which) REAL_AT(projected, PROJECTED_TYPE, first + min(which, GATES - 1) * arg_hidden)

// `line` counts the sequences of all directions.
INLINE Unit unit_at(CONTEXT int line, int column) {
  Unit unit;
  unit.index = line * arg_hidden + column;
  unit.direction = over_batch(line);
  unit.column = column;
  int sequence = line - unit.direction * arg_batch;
#ifdef LENGTHS_TYPE
  unit.steps = INDEX_AT(lengths, LENGTHS_TYPE, sequence);
#else
  unit.steps = arg_steps;
#endif
  int position = arg_step < unit.steps && unit.direction == arg_reversed ? unit.steps - 1 - arg_step : arg_step;
  unit.place = position * arg_y_stride(0) + sequence * arg_y_stride(1) + unit.direction * arg_y_stride(2) + column;
  int token = position * arg_token_stride(0) + sequence * arg_token_stride(1);
  int first = (token * arg_directions + unit.direction) * GATES * arg_hidden + column;
  unit.products = unit.inputs = make_real4(GATE_INPUT(0), GATE_INPUT(1), GATE_INPUT(2), GATE_INPUT(3));
  unit.earlier = REAL_AT(EARLIER_STATE, REAL, unit.index);
  unit.cell = REAL_AT(EARLIER_STATE, REAL, (GATES == 4 ? arg_units : 0) + unit.index);
  return unit;
}

INLINE void update_unit(CONTEXT Unit unit, Real4 products) {
  unit.products = products;
  bool running = arg_step < unit.steps;
  Real next = running ? next_state(PASS unit) : to_real(0);
  SET_ELEMENT(y, Y_TYPE, PHASE == 0 ? unit.index : unit.place, element_of(next, Y_TYPE));
  if (PHASE == 0) return;
  // A sequence that has ended keeps its state, and one without steps ends in zeros.
  SET_ELEMENT(state, REAL, unit.index, words_from_real(running || unit.steps == 0 ? next : unit.earlier));
  if (GATES == 4 && !running) SET_ELEMENT(state, REAL, arg_units + unit.index, unit.steps == 0 ? NO_BITS : words_from_real(unit.cell));
}

// For tensorop 0.3
