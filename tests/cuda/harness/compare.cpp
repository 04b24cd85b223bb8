// Runs one group of cases through the CPU ops and the CUDA kernels, and demands the same bytes.
#include <cuda_runtime.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <map>
#include <numeric>
#include <random>
#include <tuple>
#include <vector>

#include "cpu/ops.h"
#include "cuda/ops.h"
#include "faults.h"

using namespace kgzl;

namespace {

using Results = std::map<std::string, std::vector<char>>;
std::mt19937_64 random_bits;
int num_cases = 0, num_failures = 0;

// One call on either device: where its inputs are put and its results collected.
struct Machine {
  bool is_cuda;
  Results results;

  template <class T>
  const T* put(const std::vector<T>& values) const {
    if (!is_cuda) return values.data();
    void* copy = harness::device_allocate(values.size() * sizeof(T));
    harness::copy(copy, values.data(), values.size() * sizeof(T));
    return static_cast<T*>(copy);
  }

  template <class Row>
  Batch<Row> put(const std::vector<Row>& rows, const std::vector<int64_t>& ptr) const {
    return {put(rows), int64_t(rows.size()), put(ptr), int64_t(ptr.size()) - 1};
  }

  void note(const std::string& name, const std::string& text) {
    results[name].assign(text.begin(), text.end());
  }
};

template <class Call>
Results run(bool is_cuda, Call call) {
  Machine machine{is_cuda, {}};
  std::map<std::string, void*> on_device;
  const auto allocate = [&](const char* name, int64_t size) -> void* {
    if (name == std::string(kScratch)) return harness::device_allocate(size);
    machine.results[name] = std::vector<char>(size);
    return is_cuda ? on_device[name] = harness::device_allocate(size)
                   : machine.results[name].data();
  };
  try {
    call(machine, Context{2, harness::kDevice, harness::kStream, allocate});
    for (const auto& [name, data] : on_device) {
      harness::copy(machine.results[name].data(), data, machine.results[name].size());
    }
  } catch (const std::invalid_argument& error) {
    machine.results.clear();
    machine.note("error", error.what());
  }
  harness::reset();
  return machine.results;
}

// A subgraph's facts may come in any order; its queries come first.
void sort_facts(Results& results, const std::vector<int64_t>& query_ptr) {
  if (results.count("error")) return;
  auto* rows = reinterpret_cast<std::array<int64_t, 3>*>(results["triples"].data());
  const auto* ptr = reinterpret_cast<const int64_t*>(results["ptr"].data());
  for (size_t g = 0; g + 1 < query_ptr.size(); ++g) {
    std::sort(rows + ptr[g] + query_ptr[g + 1] - query_ptr[g], rows + ptr[g + 1]);
  }
}

void expect_same(const std::string& name, const Results& cpu, const Results& gpu, Fault fault) {
  const std::string expected = describe(fault);
  const auto error = cpu.count("error") ? cpu.at("error") : std::vector<char>();
  const bool passed = cpu == gpu && std::string(error.begin(), error.end()) == expected;
  ++num_cases;
  num_failures += !passed;
  std::printf("%s %s\n", passed ? "same" : "DIFFERENT", name.c_str());
}

int64_t skewed(int64_t end) {
  const double uniform = std::uniform_real_distribution<>()(random_bits);
  return int64_t(uniform * uniform * end);
}

std::vector<Triple> draw(int64_t size, int64_t entities, int64_t relations, int64_t spread = 1) {
  const auto end = [&] { return random_bits() % 16 ? skewed(entities) * spread : kOpenEnd; };
  std::vector<Triple> triples(size);
  for (Triple& triple : triples) triple = {end(), skewed(relations) * spread, end()};
  return triples;
}

// Random cuts, with an empty graph at each end.
std::vector<int64_t> cuts(int64_t size, int num_cuts) {
  std::vector<int64_t> ptr{0, 0, size, size};
  while (num_cuts--) ptr.push_back(random_bits() % (size + 1));
  std::sort(ptr.begin(), ptr.end());
  return ptr;
}

void similarity(const std::string& name, const std::vector<Triple>& triples,
                const std::vector<int64_t>& ptr, SimilarityOptions options,
                Fault fault = Fault::kNone) {
  const auto call = [&](Machine& machine, const Context& context) {
    const auto op = machine.is_cuda ? cuda::relation_similarity : cpu::relation_similarity;
    machine.note("relations", std::to_string(op(machine.put(triples, ptr), options, context)));
  };
  expect_same(name, run(false, call), run(true, call), fault);
}

void bins(const std::string& name, const std::vector<float>& weights,
          const std::vector<int64_t>& ptr, int64_t num_bins, Fault fault = Fault::kNone) {
  const auto call = [&](Machine& machine, const Context& context) {
    (machine.is_cuda ? cuda::rank_bins : cpu::rank_bins)(machine.put(weights, ptr), num_bins,
                                                         context);
  };
  expect_same(name, run(false, call), run(true, call), fault);
}

struct RandomAdjacency {
  std::vector<int64_t> ptr{0};
  std::vector<Link> links;

  RandomAdjacency(int64_t num_entities, int64_t least_relation) {
    for (int64_t e = 0; e < num_entities; ++e) {
      for (int64_t n = e == 0 ? 3000 : skewed(8); n > 0; --n) {
        links.push_back({skewed(num_entities), least_relation + skewed(5)});
      }
      ptr.push_back(links.size());
    }
  }
};

void subgraphs(const std::string& name, const std::vector<Triple>& queries,
               const std::vector<int64_t>& ptr, int64_t hops, int64_t fanout,
               Fault fault = Fault::kNone) {
  constexpr int64_t kEntities = 400;
  const RandomAdjacency facts(kEntities, 0), neighbours(kEntities, -1);
  const auto call = [&](Machine& m, const Context& context) {
    const SubgraphOptions options{kEntities,
                                  {m.put(facts.ptr), m.put(facts.links)},
                                  {m.put(neighbours.ptr), m.put(neighbours.links)},
                                  hops,
                                  fanout};
    (m.is_cuda ? cuda::induced_subgraphs : cpu::induced_subgraphs)(m.put(queries, ptr), options,
                                                                   context);
  };
  Results cpu = run(false, call), gpu = run(true, call);
  sort_facts(cpu, ptr);
  sort_facts(gpu, ptr);
  expect_same(name, cpu, gpu, fault);
}

void similarity_cases(Measure measure) {
  const SimilarityOptions binned{INT64_MAX, measure, 5, false}, scaled{INT64_MAX, measure, 0, true};
  similarity("no graphs", {}, {0}, binned);
  similarity("no triples", {}, {0, 0}, binned);
  similarity("only open ends", {{-1, 2, -1}}, {0, 1}, binned);
  similarity("many small graphs", draw(3000, 30, 12), cuts(3000, 150), binned);
  similarity("normalized", draw(500, 30, 12), cuts(500, 4), scaled);
  similarity("huge ids", draw(400, 60, 20, int64_t{1} << 56), cuts(400, 2), binned);
  similarity("hubs and long columns", draw(20000, 300, 9), {0, 20000}, binned);
  similarity("many relations", draw(700, 150, 200), {0, 700}, binned);
  std::vector<Triple> sparse = draw(170, 60, 1);
  for (size_t i = 0; i < sparse.size(); ++i) sparse[i].relation = i % 160;
  similarity("too many pairs for a cell each", sparse, {0, 0, 165, 170}, binned);
}

void wide_cases() {
  std::vector<Triple> triples = draw(1300, 900, 1);
  for (size_t i = 0; i < triples.size(); ++i) triples[i].relation = i % 1100;
  similarity("two wide tiles", triples, {0, 1300}, {INT64_MAX, Measure::kJaccard, 9, true});
}

void bin_cases() {
  std::vector<float> weights(9000);
  for (float& weight : weights)
    weight = random_bits() % 2 ? skewed(9) - 4 : std::exp(skewed(800) / 9.f);
  weights[7] = -0.0f;
  weights[8] = -INFINITY;
  for (const int64_t num_bins : {1, 5, 100000})
    bins("ties and signs", weights, cuts(9000, 5), num_bins);
  bins("many graphs", weights, cuts(9000, 3000), 3);
  bins("no weights", {}, {0, 0}, 3);
}

void subgraph_cases() {
  for (const int64_t hops : {0, 1, 2, 50})
    subgraphs("hops", draw(40, 400, 6), cuts(40, 20), hops, 3);
  subgraphs("no cap", draw(6, 400, 6), cuts(6, 3), 2, INT64_MAX);
  subgraphs("one large graph", draw(300, 400, 6), {0, 300}, 2, 50);
  subgraphs("no queries", {}, {0, 0}, 2, 50);
  subgraphs("only open ends", {{-1, 0, -1}}, {0, 1}, 2, 50);
}

void fault_cases() {
  const SimilarityOptions options{5, Measure::kCooccurrence, 5, false};
  for (const std::vector<int64_t>& ptr : std::vector<std::vector<int64_t>>{
           {0}, {1, 9}, {0, 8}, {0, 7, 3, 9}, {0, INT64_MAX, 9}, {0, INT64_MIN, 9}}) {
    similarity("bad ptr", draw(9, 4, 4), ptr, options, Fault::kPtr);
  }
  similarity("bad entity", {{0, 0, -2}}, {0, 1}, options, Fault::kEntity);
  similarity("negative relation", {{0, -3, 0}}, {0, 1}, options, Fault::kNegativeRelation);
  similarity("large relation", {{0, 5, 0}}, {0, 1}, options, Fault::kRelationPastEnd);
  std::vector<Triple> hub;
  for (int64_t r = 0; r < 16400; ++r) hub.push_back({0, r, r});
  similarity("too large", hub, {0, 16400}, {INT64_MAX, Measure::kJaccard, 0, false},
             Fault::kResultTooLarge);
  bins("NaN", {1, NAN}, {0, 2}, 2, Fault::kNanWeight);
  subgraphs("bad query", {{400, 0, -1}}, {0, 1}, 2, 50, Fault::kQueryEntity);
}

}  // namespace

int main(int, char** arguments) {
  const std::map<std::string, std::function<void()>> groups{
      {"cooccurrence", [] { similarity_cases(Measure::kCooccurrence); }},
      {"jaccard", [] { similarity_cases(Measure::kJaccard); }},
      {"ppmi", [] { similarity_cases(Measure::kPpmi); }},
      {"wide", wide_cases},
      {"bins", bin_cases},
      {"subgraphs", subgraph_cases},
      {"faults", fault_cases},
  };
  groups.at(arguments[1])();
  return num_cases == 0 || num_failures != 0;
}
