// The extension takes addresses and sizes, not tensors, so it neither links nor depends on a
// version of torch. Only kgzl/ops/ calls it, and vouches for the addresses.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <array>
#include <tuple>

#include "cpu/ops.h"
#include "evidence/bindings.h"

// The launcher of an op on the call's device. Python sends no CUDA tensor to a build without CUDA.
#ifdef KGZL_WITH_CUDA
#include "cuda/ops.h"
#define KGZL_LAUNCHER(context, op) ((context).device < 0 ? cpu::op : cuda::op)
constexpr bool kHasCuda = true;
#else
#define KGZL_LAUNCHER(context, op) cpu::op
constexpr bool kHasCuda = false;
#endif

namespace py = pybind11;

namespace kgzl {
namespace {

using Address = uintptr_t;
// rows, size, ptr, num_graphs
using BatchArgument = std::tuple<Address, int64_t, Address, int64_t>;
// ptr, links
using AdjacencyArgument = std::pair<Address, Address>;
// The addresses, sizes and slope of cpu::AttentionInputs
using AttentionArgument = std::tuple<std::array<Address, 5>, std::array<int64_t, 5>, float>;

template <class T>
T* at(Address address) {
  return reinterpret_cast<T*>(address);
}

template <class Row>
Batch<Row> to_batch(const BatchArgument& argument) {
  const auto [rows, size, ptr, num_graphs] = argument;
  return {at<Row>(rows), size, at<int64_t>(ptr), num_graphs};
}

Adjacency to_adjacency(const AdjacencyArgument& argument) {
  return {at<int64_t>(argument.first), at<Link>(argument.second)};
}

cpu::AttentionInputs to_inputs(const AttentionArgument& argument) {
  const auto& [data, size, slope] = argument;
  return {at<int64_t>(data[0]),
          at<int64_t>(data[1]),
          at<float>(data[2]),
          at<float>(data[3]),
          at<float>(data[4]),
          size[0],
          size[1],
          size[2],
          size[3],
          size[4],
          slope};
}

// `call` is a kgzl.ops.native.Call.
Context to_context(py::handle call) {
  return {call.attr("num_threads").cast<int>(), call.attr("cuda_index").cast<int>(),
          at<void>(call.attr("stream").cast<Address>()), [call](const char* name, int64_t bytes) {
            py::gil_scoped_acquire gil;
            return at<void>(call.attr("allocate")(name, bytes).cast<Address>());
          }};
}

int64_t relation_similarity(py::handle call, const BatchArgument& triples, int64_t num_relations,
                            int measure, int64_t num_bins, bool normalize) {
  const Context context = to_context(call);
  const SimilarityOptions options{num_relations, Measure{measure}, num_bins, normalize};
  py::gil_scoped_release no_gil;
  return KGZL_LAUNCHER(context, relation_similarity)(to_batch<Triple>(triples), options, context);
}

void rank_bins(py::handle call, const BatchArgument& weights, int64_t num_bins) {
  const Context context = to_context(call);
  py::gil_scoped_release no_gil;
  KGZL_LAUNCHER(context, rank_bins)(to_batch<float>(weights), num_bins, context);
}

void induced_subgraphs(py::handle call, const BatchArgument& queries, int64_t num_entities,
                       const AdjacencyArgument& facts, const AdjacencyArgument& neighbours,
                       int64_t hops, int64_t fanout) {
  const Context context = to_context(call);
  const SubgraphOptions options{num_entities, to_adjacency(facts), to_adjacency(neighbours), hops,
                                fanout};
  py::gil_scoped_release no_gil;
  KGZL_LAUNCHER(context, induced_subgraphs)(to_batch<Triple>(queries), options, context);
}

void attention_logits(py::handle call, const AttentionArgument& inputs) {
  const Context context = to_context(call);
  py::gil_scoped_release no_gil;
  cpu::attention_logits(to_inputs(inputs), context);
}

void attention_logits_backward(py::handle call, const AttentionArgument& inputs, Address gradient) {
  const Context context = to_context(call);
  py::gil_scoped_release no_gil;
  cpu::attention_logits_backward(to_inputs(inputs), at<float>(gradient), context);
}

}  // namespace
}  // namespace kgzl

PYBIND11_MODULE(_C, module) {
  module.attr("has_cuda") = kHasCuda;
  module.def("relation_similarity", &kgzl::relation_similarity);
  module.def("rank_bins", &kgzl::rank_bins);
  module.def("induced_subgraphs", &kgzl::induced_subgraphs);
  module.def("attention_logits", &kgzl::attention_logits);
  module.def("attention_logits_backward", &kgzl::attention_logits_backward);
  kgzl::evidence::bind(module);
}
