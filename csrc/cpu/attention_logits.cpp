// GATv2 logits without the [E, H, D] array of edge sums, which costs far more than the arithmetic.
#include "cpu/ops.h"
#include "cpu/parallel.h"

namespace kgzl::cpu {
namespace {

// Calls visit(logit, source, target, attention) with offsets for each edge and head. A head has one
// thread, so no two threads write to one place and sums have a fixed order.
template <class Visit>
void for_each_logit(const AttentionInputs& in, const Context& context, Visit visit) {
  for (int64_t e = 0; e < in.num_edges; ++e) {
    const bool fits = in.source[e] >= 0 && in.source[e] < in.num_sources && in.target[e] >= 0 &&
                      in.target[e] < in.num_targets;
    if (!fits) raise_if(Fault::kEdgeEnd);
  }
  constexpr int64_t kFloatsPerUnitOfWork = 32;
  const int64_t heads = in.num_heads, work = in.num_edges * heads * in.width / kFloatsPerUnitOfWork;
  const int threads = std::min<int64_t>(threads_for(work, context.num_threads), heads);
  parallel_shares(heads, threads, [&](int64_t, int64_t first, int64_t end) {
    for (int64_t e = 0; e < in.num_edges; ++e) {
      for (int64_t h = first; h < end; ++h) {
        visit(e * heads + h, (in.source[e] * heads + h) * in.width,
              (in.target[e] * heads + h) * in.width, h * in.width);
      }
    }
  });
}

// LeakyReLU(x) = ((1 + slope) x + (1 - slope) |x|) / 2, which has no branch to stop vectorisation.
float logit_of(const float* u, const float* v, const float* attention, int64_t width, float slope) {
  const float linear = (1 + slope) / 2, absolute = (1 - slope) / 2;
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t d = 0; d < width; ++d) {
    const float x = u[d] + v[d];
    sum += attention[d] * (linear * x + absolute * std::fabs(x));
  }
  return sum;
}

float* allocate_zeros(const Context& context, const char* name, int64_t count) {
  auto* values = context.allocate<float>(name, count);
  std::fill_n(values, count, 0.0f);
  return values;
}

}  // namespace

void attention_logits(const AttentionInputs& in, const Context& context) {
  auto* logits = context.allocate<float>("logits", in.num_edges * in.num_heads);
  for_each_logit(in, context, [&](int64_t logit, int64_t s, int64_t t, int64_t a) {
    logits[logit] =
        logit_of(in.at_source + s, in.at_target + t, in.attention + a, in.width, in.negative_slope);
  });
}

void attention_logits_backward(const AttentionInputs& in, const float* gradient,
                               const Context& context) {
  const int64_t row = in.num_heads * in.width;
  float* to_source = allocate_zeros(context, "at_source", in.num_sources * row);
  float* to_target = allocate_zeros(context, "at_target", in.num_targets * row);
  float* to_attention = allocate_zeros(context, "attention", row);
  for_each_logit(in, context, [&](int64_t logit, int64_t s, int64_t t, int64_t a) {
    const float above = gradient[logit], below = above * in.negative_slope;
#pragma omp simd
    for (int64_t d = 0; d < in.width; ++d) {
      const float x = in.at_source[s + d] + in.at_target[t + d];
      const float gate = x > 0 ? above : below, to_x = gate * in.attention[a + d];
      to_source[s + d] += to_x;
      to_target[t + d] += to_x;
      to_attention[a + d] += gate * x;
    }
  });
}

}  // namespace kgzl::cpu
