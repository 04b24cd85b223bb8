// The CUDA launchers: the functions of cpu/ops.h, on device memory.
#pragma once

#include "common.h"
#include "induced_subgraphs.h"
#include "relation_similarity.h"

namespace kgzl::cuda {

int64_t relation_similarity(const Batch<Triple>& triples, const SimilarityOptions& options,
                            const Context& context);

void rank_bins(const Batch<float>& weights, int64_t num_bins, const Context& context);

void induced_subgraphs(const Batch<Triple>& queries, const SubgraphOptions& options,
                       const Context& context);

// `rank_bins` for weights that need no checking.
void assign_bins(Batch<float> weights, int64_t num_bins, const Context& context);

}  // namespace kgzl::cuda
