#include <cmath>

#include "affine/steps.h"

namespace q7::affine {
namespace {

/// One feature's entries in the two linear layers' results.
struct Gates {
  const float* from_input;
  const float* from_hidden;
  std::size_t width;  ///< Between one gate and the next.

  [[nodiscard]] float sum(int gate) const {
    return from_input[gate * width] + from_hidden[gate * width];
  }
  [[nodiscard]] float logistic(int gate) const { return 1 / (1 + std::exp(-sum(gate))); }
};

using Update = void (*)(const Gates&, RecurrentState&, std::size_t position);

// The gates are input, forget, candidate and output.
void update_lstm(const Gates& gates, RecurrentState& state, std::size_t position) {
  float& cell = state.cell.values[position];
  cell = gates.logistic(1) * cell + gates.logistic(0) * std::tanh(gates.sum(2));
  state.hidden.values[position] = gates.logistic(3) * std::tanh(cell);
}

// The gates are reset, update and candidate.
void update_gru(const Gates& gates, RecurrentState& state, std::size_t position) {
  const std::size_t third = 2 * gates.width;
  const float candidate =
      std::tanh(gates.from_input[third] + gates.logistic(0) * gates.from_hidden[third]);
  float& hidden = state.hidden.values[position];
  hidden = (hidden - candidate) * gates.logistic(1) + candidate;
}

void require_fitting(const FloatTensor& input, const RecurrentWeights& weights,
                     const FloatTensor& hidden, int gates) {
  require_valid(hidden);
  const std::size_t axes = input.sizes.size();
  if ((axes != 2 && axes != 3) || hidden.sizes.size() != 2 || hidden.values.empty() ||
      input.sizes[axes - 2] != hidden.sizes[0])
    refuse_sizes(fmt::format("for a state of {}, the input is", to_string(hidden.sizes)),
                 input.sizes, "give both as batch x features; a sequence has its steps first");
  for (const Weights* linear : {&weights.input, &weights.hidden})
    if (linear->weights.sizes.empty() || linear->weights.sizes[0] != gates * hidden.sizes[1])
      refuse_sizes("a recurrent layer's weights are", linear->weights.sizes,
                   fmt::format("give {} rows for each feature of the state", gates));
}

FloatTensor run_steps(const FloatTensor& input, const RecurrentWeights& weights,
                      RecurrentState& state, int gates, Update update) {
  require_fitting(input, weights, state.hidden, gates);
  const std::size_t width = state.hidden.sizes[1];
  const std::size_t positions = state.hidden.values.size();
  const FloatTensor from_input = dynamic_linear(input, weights.input);
  FloatTensor output{.sizes = input.sizes};
  output.sizes.back() = state.hidden.sizes[1];
  for (std::size_t step = 0; step < from_input.values.size(); step += gates * positions) {
    const FloatTensor from_hidden = dynamic_linear(state.hidden, weights.hidden);
    for (std::size_t position = 0; position < positions; ++position) {
      const std::size_t first = position / width * gates * width + position % width;
      update({&from_input.values[step + first], &from_hidden.values[first], width}, state,
             position);
      output.values.push_back(state.hidden.values[position]);
    }
  }
  return output;
}

}  // namespace

FloatTensor dynamic_lstm(const FloatTensor& input, const RecurrentWeights& weights,
                         RecurrentState& state) {
  if (state.cell.sizes != state.hidden.sizes)
    refuse_sizes("an LSTM's cell state is", state.cell.sizes, "give it the hidden state's sizes");
  require_valid(state.cell);
  return run_steps(input, weights, state, 4, update_lstm);
}

FloatTensor dynamic_gru(const FloatTensor& input, const RecurrentWeights& weights,
                        RecurrentState& state) {
  return run_steps(input, weights, state, 3, update_gru);
}

}  // namespace q7::affine
