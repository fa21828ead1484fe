#include "calibrate/rounding.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <cblas.h>

#include "core/math.h"

namespace q7::calibration {
namespace {

/// The work grows with the cube of a block's size.
constexpr int kMostTermsInBlock = 640;

/// The lower triangle of the second moments of a constant 1 and these terms.
std::vector<double> second_moments(std::span<const float> inputs, const std::vector<int>& terms,
                                   int positions) {
  std::vector<double> rows(positions, 1);
  for (const std::size_t term : terms) {
    const std::span<const float> row = inputs.subspan(term * positions, positions);
    rows.insert(rows.end(), row.begin(), row.end());
  }
  const int size = static_cast<int>(terms.size()) + 1;
  std::vector<double> moments(static_cast<std::size_t>(size) * size);
  cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, size, positions, 1.0 / positions,
              rows.data(), positions, 0, moments.data(), size);
  return moments;
}

/// Few positions show correlations that other inputs do not have; damping discounts those.
void damp(std::vector<double>& moments, std::size_t size, int positions) {
  double mean = 0;
  for (std::size_t i = 1; i < size; ++i) mean += moments[i * size + i];
  mean /= static_cast<double>(size - 1);
  const double share = 0.01 + 0.1 * static_cast<double>(size) / positions;
  for (std::size_t i = 1; i < size; ++i) moments[i * size + i] += share * std::max(mean, 1.0);
}

/// Factors the moments as L'DL, from the last term back, and returns the unit triangle L.
std::vector<float> feedback_from(std::vector<double> moments, std::size_t size) {
  for (std::size_t last = size; last-- > 1;) {
    double* const pivot_row = &moments[last * size];
    for (std::size_t row = last; row-- > 0;) {
      const double factor = pivot_row[row] / pivot_row[last];
      cblas_daxpy(static_cast<int>(row + 1), -factor, pivot_row, 1, &moments[row * size], 1);
      pivot_row[row] = factor;
    }
  }
  return {moments.begin(), moments.end()};
}

}  // namespace

JointRounding::JointRounding(std::span<const float> inputs, int terms, int positions) {
  std::vector<float> energies;
  for (std::size_t term = 0; std::cmp_less(term, terms); ++term)
    energies.push_back(cblas_snrm2(positions, &inputs[term * positions], 1));
  const int block_size = ceil_div(terms, ceil_div(terms, kMostTermsInBlock));
  for (int first = 0; first < terms; first += block_size) {
    Block& block = blocks_.emplace_back();
    block.terms.resize(std::min(block_size, terms - first));
    std::iota(block.terms.begin(), block.terms.end(), first);
    // The strongest inputs go first, while most weights are left to make up for them.
    std::ranges::stable_sort(block.terms, std::greater(), [&](int term) { return energies[term]; });
    std::vector<double> moments = second_moments(inputs, block.terms, positions);
    damp(moments, block.terms.size() + 1, positions);
    block.feedback = feedback_from(std::move(moments), block.terms.size() + 1);
  }
}

void JointRounding::round(std::span<float> weights, int bits, float offset) const {
  const float half_range = std::ldexp(1.0F, bits - 1);
  std::vector<float> errors;
  for (const Block& block : blocks_) {
    errors = {offset / static_cast<float>(blocks_.size())};
    for (const int term : block.terms) {
      const float* const feedback = &block.feedback[errors.size() * (block.terms.size() + 1)];
      const float wanted = weights[term] + cblas_sdot(static_cast<int>(errors.size()), feedback, 1,
                                                      errors.data(), 1);
      const float rounded = std::clamp(std::floor(wanted + 0.5F), -half_range, half_range - 1);
      errors.push_back(weights[term] - rounded);
      weights[term] = rounded;
    }
  }
}

}  // namespace q7::calibration
