// The arithmetic of relation similarity, shared by all devices.
//
// Each measure is built on a Gram matrix: on each side, entity e gives relation r a loading
// a(e, r), and dot(r, s) = sum over e of a(e, r) * a(e, s). Loadings are fixed-point integers and
// the sums are 128 bits wide, so nothing is rounded while summing and no order of the terms can
// change a bit of the result.
#pragma once

#include <cmath>

#include "common.h"

namespace kgzl {

enum class Measure : int { kCooccurrence, kJaccard, kPpmi };

struct SimilarityOptions {
  int64_t num_relations;  // ids must lie below this
  Measure measure;
  int64_t num_bins;  // 0 for no bins
  bool normalize;
};

using Loading = uint64_t;
using Dot = unsigned __int128;

// The loading 1.0. A graph sums at most 2^29 products of 2^98, which fits a Dot, and the smallest
// co-occurrence loading, 2^-28, still has 21 significant bits.
constexpr double kUnit = 0x1p49;

// What one side of one graph knows about an entity and a relation that meet on it.
struct Counts {
  int64_t pair;      // M[e, r]
  int64_t entity;    // D[e, e]
  int64_t relation;  // the sum of column r of M
  int64_t total;     // the sum of M
};

// ln(numerator / denominator), accurate also when the two are close.
KGZL_HOST_DEVICE double log_ratio(int64_t numerator, int64_t denominator) {
  return log1p(static_cast<double>(numerator - denominator) / static_cast<double>(denominator));
}

KGZL_HOST_DEVICE Loading loading_of(Measure measure, const Counts& counts) {
  double value = 1.0;                       // Jaccard: set membership (Eq. 15-16)
  if (measure == Measure::kCooccurrence) {  // an entry of D^-1 M (Eq. 3)
    value = static_cast<double>(counts.pair) / static_cast<double>(counts.entity);
  } else if (measure == Measure::kPpmi) {  // Eq. 20-21
    const int64_t observed = counts.pair * counts.total, expected = counts.entity * counts.relation;
    if (observed <= expected) return 0;
    // A cosine ignores the scale of a column, so dividing by its largest possible PMI is free.
    value = log_ratio(observed, expected) / log_ratio(counts.total, counts.relation);
    value = fmax(value, 1 / kUnit);
  }
  return static_cast<Loading>(static_cast<int64_t>(value * kUnit + 0.5));
}

KGZL_HOST_DEVICE double to_real(Dot dot) {
  // In three parts, since x86 converts a full 64 bits with a branch that it cannot predict.
  const double low = static_cast<uint32_t>(dot >> 32) * 0x1p32 + static_cast<uint32_t>(dot);
  return (static_cast<uint64_t>(dot >> 64) * 0x1p64 + low) / (kUnit * kUnit);
}

// One side's similarity of two relations, from dot(r, s), dot(r, r) and dot(s, s).
KGZL_HOST_DEVICE double side_similarity(Measure measure, Dot dot, double first, double second) {
  const double shared = to_real(dot);
  if (measure == Measure::kCooccurrence || dot == 0) return shared;
  if (measure == Measure::kJaccard) return shared / (first + second - shared);  // Eq. 13-14
  return shared / sqrt(first * second);                                         // Eq. 23
}

// A weight as a term of its graph's total, which is also an integer sum.
KGZL_HOST_DEVICE Dot to_fixed(float weight) {
  const double scaled = static_cast<double>(weight) * (kUnit * kUnit * 0x1p-64);
  const auto high = static_cast<uint64_t>(scaled);
  return Dot{high} << 64 | static_cast<uint64_t>((scaled - static_cast<double>(high)) * 0x1p64);
}

KGZL_HOST_DEVICE float normalized(float weight, Dot total) {
  return static_cast<float>(static_cast<double>(weight) / to_real(total));
}

}  // namespace kgzl
