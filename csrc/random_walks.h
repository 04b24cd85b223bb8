// The rules of a random walk along a route, shared by all devices.
//
// A role is a relation in one direction: 2r leads from head to tail, and 2r + 1 back.
#pragma once

#include "adjacency.h"
#include "faults.h"

namespace kgzl {

constexpr int kRouteLength = 3;
constexpr int64_t kAnyRole = -1, kStay = -2;

// One row of a contiguous [W, 4] int64 tensor.
struct Walk {
  int64_t start, route[kRouteLength];
};

// Probabilities are integers, so that their sums are the same in any order.
using Mass = unsigned long long;
constexpr Mass kWholeMass = Mass{1} << 60;

KGZL_HOST_DEVICE float to_probability(Mass mass) {
  return static_cast<float>(mass) / static_cast<float>(kWholeMass);
}

// Where a walk ends: one row of a contiguous [E, 2] int64 tensor.
struct Arrival {
  int64_t walk, entity;
};

struct WalkOptions {
  int64_t num_entities;
  // Links by role, sorted within each entity. Those of `examples` replace the hidden relation's.
  Adjacency facts, examples;
  int64_t hidden;
  // After the first step, no link is taken with less than this.
  Mass least_share;
};

KGZL_HOST_DEVICE Fault check_walk(const Walk& walk, int64_t num_entities) {
  return walk.start >= 0 && walk.start < num_entities ? Fault::kNone : Fault::kWalkStart;
}

struct Links {
  const Link *begin, *end;

  KGZL_HOST_DEVICE int64_t size() const { return end - begin; }

  // The first link whose role is at least `role`.
  KGZL_HOST_DEVICE const Link* from(int64_t role) const {
    const Link *low = begin, *high = end;
    while (low < high) {
      const Link* middle = low + (high - low) / 2;
      if (middle->relation < role) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  KGZL_HOST_DEVICE Links between(int64_t first_role, int64_t last_role) const {
    const Link* first = from(first_role);
    return {first, Links{first, end}.from(last_role + 1)};
  }
};

KGZL_HOST_DEVICE Links links_of(const Adjacency& adjacency, int64_t entity) {
  return {adjacency.links + adjacency.ptr[entity], adjacency.links + adjacency.ptr[entity + 1]};
}

// One step from one entity: the links that it takes, and the mass that goes along each.
struct Step {
  Links parts[3];
  Mass share;

  KGZL_HOST_DEVICE int64_t size() const {
    return parts[0].size() + parts[1].size() + parts[2].size();
  }
};

KGZL_HOST_DEVICE Step step_from(const WalkOptions& options, int64_t entity, Mass mass, int64_t role,
                                bool is_first) {
  const Mass least = is_first ? 1 : options.least_share;
  Step step{};
  if (mass < least) return step;
  const Links facts = links_of(options.facts, entity);
  if (role == kAnyRole) {
    const Links hidden = facts.between(2 * options.hidden, 2 * options.hidden + 1);
    step.parts[0] = {facts.begin, hidden.begin};
    step.parts[1] = {hidden.end, facts.end};
    step.parts[2] = links_of(options.examples, entity);
  } else if (role >= 0 && role < INT64_MAX) {
    const bool is_hidden = role / 2 == options.hidden;
    step.parts[0] = (is_hidden ? links_of(options.examples, entity) : facts).between(role, role);
  }
  if (step.size() > 0) step.share = mass / step.size();
  return step.share < least ? Step{} : step;
}

}  // namespace kgzl
