#include "cuda/ops.h"
#include "cuda/product.cuh"

namespace kgzl::cuda {
namespace {

struct InspectTriple {
  int64_t num_relations;

  __device__ void operator()(const Triple& triple, Findings* findings) const {
    findings->report(check_triple(triple, num_relations));
    raise_to(&findings->num_relations, static_cast<Word>(triple.relation) + 1);
  }
};

Edges multiply(const Context& context, Batch<Triple> triples, Measure measure) {
  constexpr int64_t kPairsPerTriple = 128;  // so that memory follows the input
  const Nodes nodes = find_nodes(context, triples);
  auto* findings = filled<Findings>(context, 1);
  const Incidence incidence = build_incidence(context, triples, nodes, measure, findings);
  const Product product{triples.num_graphs, triples.size, nodes, incidence, measure};
  // With at most kMaxRows pairs, the result cannot be too large, and `findings` stays empty.
  const bool has_few_pairs = nodes.num_pairs <= std::min(kMaxRows, kPairsPerTriple * triples.size);
  return has_few_pairs ? multiply_densely(context, product)
                       : multiply_by_rows(context, product, findings);
}

void normalize(const Context& context, float* weights, Batch<float> edges) {
  constexpr int64_t kRun = 32;  // edges that a thread sums alone, since atomics on a total queue
  auto* totals = filled<AtomicDot>(context, edges.num_graphs);
  for_each(context, (edges.size + kRun - 1) / kRun, [=] __device__(int64_t run) {
    const int64_t end = (run + 1) * kRun < edges.size ? (run + 1) * kRun : edges.size;
    for (int64_t i = run * kRun; i < end;) {
      const int64_t g = segment_of(edges.ptr, edges.num_graphs, i);
      Dot sum = 0;
      for (; i < end && i < edges.ptr[g + 1]; ++i) sum += to_fixed(weights[i]);
      totals[g].add(sum);
    }
  });
  for_each(context, edges.size, [=] __device__(int64_t i) {
    weights[i] = normalized(weights[i], totals[segment_of(edges.ptr, edges.num_graphs, i)].value());
  });
}

}  // namespace

int64_t relation_similarity(const Batch<Triple>& triples, const SimilarityOptions& options,
                            const Context& context) {
  check(cudaSetDevice(context.device));
  const Findings input = check_batch(context, triples, InspectTriple{options.num_relations});
  const Edges edges = multiply(context, triples, options.measure);
  const Batch<float> weights{edges.weights, edges.size, edges.ptr, triples.num_graphs};
  if (options.num_bins) assign_bins(weights, options.num_bins, context);
  if (options.normalize) normalize(context, edges.weights, weights);
  return input.num_relations;
}

}  // namespace kgzl::cuda
