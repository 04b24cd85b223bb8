// The CPU launchers. Results are allocated through the context, under the names given here.
#pragma once

#include "common.h"
#include "induced_subgraphs.h"
#include "relation_similarity.h"

namespace kgzl::cpu {

// Allocates ptr, edge_index, weight and, if asked for, bin. Returns the largest relation id + 1.
int64_t relation_similarity(const Batch<Triple>& triples, const SimilarityOptions& options,
                            const Context& context);

// Allocates bin.
void rank_bins(const Batch<float>& weights, int64_t num_bins, const Context& context);

// Allocates ptr and triples.
void induced_subgraphs(const Batch<Triple>& queries, const SubgraphOptions& options,
                       const Context& context);

// Contiguous arrays; see kgzl/ops/attention_logits.py.
struct AttentionInputs {
  const int64_t *source, *target;
  const float *at_source, *at_target, *attention;
  int64_t num_edges, num_sources, num_targets, num_heads, width;
  float negative_slope;
};

// Allocates logits.
void attention_logits(const AttentionInputs& inputs, const Context& context);

// Allocates the gradients at_source, at_target and attention.
void attention_logits_backward(const AttentionInputs& inputs, const float* gradient,
                               const Context& context);

}  // namespace kgzl::cpu
