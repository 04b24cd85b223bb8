// Each walk spreads its mass one step at a time, adding up what meets at an entity.
#include <utility>
#include <vector>

#include "cpu/memory.h"
#include "cpu/ops.h"
#include "cpu/parallel.h"

namespace kgzl::cpu {
namespace {

struct Holding {
  int64_t entity;
  Mass mass;
};

class Walker {
 public:
  std::vector<Holding> follow(const Walk& walk, const WalkOptions& options) {
    raise_if(check_walk(walk, options.num_entities));
    arrived_.resize(options.num_entities);
    std::vector<Holding> frontier{{walk.start, kWholeMass}};
    for (int i = 0; i < kRouteLength; ++i) {
      if (walk.route[i] == kStay) continue;
      size_t size = 0;
      for (const Holding& from : frontier) {
        const Step step = step_from(options, from.entity, from.mass, walk.route[i], i == 0);
        if (reached_.size() < size + step.size()) reached_.resize(2 * (size + step.size()));
        for (const Links& part : step.parts) {
          for (const Link* link = part.begin; link != part.end; ++link) {
            reached_[size] = link->entity;
            size += arrived_[link->entity] == 0;  // too random to branch on
            arrived_[link->entity] += step.share;
          }
        }
      }
      frontier.clear();
      frontier.reserve(size);
      for (size_t j = 0; j < size; ++j) {
        const Mass mass = std::exchange(arrived_[reached_[j]], 0);
        if (reached_[j] != walk.start) frontier.push_back({reached_[j], mass});
      }
    }
    return frontier;
  }

 private:
  std::vector<Mass> arrived_;  // by entity; all zero between steps
  std::vector<int64_t> reached_;
};

}  // namespace

void random_walks(const Walk* walks, int64_t num_walks, const WalkOptions& options,
                  const Context& context) {
  constexpr int64_t kTypicalLinksPerWalk = 256;
  if (num_walks > kMaxRows) raise_if(Fault::kInputTooLarge);
  const int threads = threads_for(num_walks * kTypicalLinksPerWalk, context.num_threads);
  std::vector<std::vector<Holding>> ends(num_walks);
  std::atomic<int64_t> total{0};
  parallel_for<Walker>(num_walks, threads, [&](int64_t w, Walker& walker) {
    ends[w] = walker.follow(walks[w], options);
    if ((total += ends[w].size()) > kMaxRows) raise_if(Fault::kResultTooLarge);
  });

  auto* arrival = allocate_result<Arrival>(context, "arrivals", total);
  auto* probability = allocate_result<float>(context, "probability", total);
  for (int64_t w = 0; w < num_walks; ++w) {
    for (const Holding& end : ends[w]) {
      *arrival++ = {w, end.entity};
      *probability++ = to_probability(end.mass);
    }
  }
}

}  // namespace kgzl::cpu
