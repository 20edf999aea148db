// The gates of recurrent layers, and their derivatives. Part of kernels.cpp.

/// One vector of units, in each gate or each half of a state.
struct Parts {
  float* first;
  std::size_t width;

  HWY_INLINE Vec operator[](std::size_t part) const { return hn::Load(d, first + part * width); }
  HWY_INLINE void set(std::size_t part, Vec value) const { hn::Store(value, d, first + part * width); }
};

HWY_INLINE Vec squash(Vec x) { return hn::MulSub(splat(2), sigmoid(hn::Add(x, x)), splat(1)); }
/// These take the function's output, and the gradient there.
HWY_INLINE Vec through_sigmoid(Vec y, Vec gradient) { return hn::Mul(gradient, hn::NegMulAdd(y, y, y)); }
HWY_INLINE Vec through_tanh(Vec y, Vec gradient) { return hn::Mul(gradient, hn::NegMulAdd(y, y, splat(1))); }

HWY_INLINE void run_gru(Parts gates, Parts from_state, Parts before, Parts after) {
  const Vec reset = sigmoid(hn::Add(gates[0], from_state[0]));
  const Vec kept = sigmoid(hn::Add(gates[1], from_state[1]));
  const Vec fresh = squash(hn::MulAdd(reset, from_state[2], gates[2]));
  gates.set(0, reset);
  gates.set(1, kept);
  gates.set(2, fresh);
  after.set(0, hn::MulAdd(kept, hn::Sub(before[0], fresh), fresh));
}

HWY_INLINE void run_gru_back(Parts gates, Parts from_state, Parts before, Parts gradient) {
  const Vec of_fresh = through_tanh(gates[2], hn::NegMulAdd(gates[1], gradient[0], gradient[0]));
  const Vec of_kept = through_sigmoid(gates[1], hn::Mul(gradient[0], hn::Sub(before[0], gates[2])));
  const Vec of_reset = through_sigmoid(gates[0], hn::Mul(of_fresh, from_state[2]));
  gradient.set(0, hn::Mul(gradient[0], gates[1]));
  from_state.set(2, hn::Mul(of_fresh, gates[0]));
  gates.set(2, of_fresh);
  for (const Parts sums : {gates, from_state}) {
    sums.set(0, of_reset);
    sums.set(1, of_kept);
  }
}

HWY_INLINE void run_lstm(Parts gates, Parts from_state, Parts before, Parts after) {
#pragma GCC unroll 4
  for (std::size_t gate = 0; gate < 4; ++gate) {
    const Vec sum = hn::Add(gates[gate], from_state[gate]);
    gates.set(gate, gate == 2 ? squash(sum) : sigmoid(sum));
  }
  after.set(1, hn::MulAdd(gates[1], before[1], hn::Mul(gates[0], gates[2])));
  after.set(0, hn::Mul(gates[3], squash(after[1])));
}

HWY_INLINE void run_lstm_back(Parts gates, Parts from_state, Parts before, Parts after, Parts gradient) {
  const Vec shown = squash(after[1]);
  const Vec of_cell = hn::Add(gradient[1], through_tanh(shown, hn::Mul(gradient[0], gates[3])));
  from_state.set(0, through_sigmoid(gates[0], hn::Mul(of_cell, gates[2])));
  from_state.set(1, through_sigmoid(gates[1], hn::Mul(of_cell, before[1])));
  from_state.set(2, through_tanh(gates[2], hn::Mul(of_cell, gates[0])));
  from_state.set(3, through_sigmoid(gates[3], hn::Mul(gradient[0], shown)));
  gradient.set(0, hn::Zero(d));
  gradient.set(1, hn::Mul(of_cell, gates[1]));
  for (std::size_t gate = 0; gate < 4; ++gate) gates.set(gate, from_state[gate]);
}

void run_cell(const Cell& cell) {
  for (std::size_t row = 0; row < cell.before.rows; ++row) {
    for (std::size_t unit = 0; unit < cell.width; unit += lanes) {
      const auto of = [&](Matrix matrix) { return Parts{matrix.row(row) + unit, cell.width}; };
      if (cell.is_lstm) {
        run_lstm(of(cell.from_inputs), of(cell.from_state), of(cell.before), of(cell.after));
      } else {
        run_gru(of(cell.from_inputs), of(cell.from_state), of(cell.before), of(cell.after));
      }
    }
  }
}

void run_cell_back(const Cell& cell, Matrix gradient) {
  for (std::size_t row = 0; row < cell.before.rows; ++row) {
    for (std::size_t unit = 0; unit < cell.width; unit += lanes) {
      const auto of = [&](Matrix matrix) { return Parts{matrix.row(row) + unit, cell.width}; };
      if (cell.is_lstm) {
        run_lstm_back(of(cell.from_inputs), of(cell.from_state), of(cell.before), of(cell.after), of(gradient));
      } else {
        run_gru_back(of(cell.from_inputs), of(cell.from_state), of(cell.before), of(gradient));
      }
    }
  }
}
