// A graph as lists of links.
#pragma once

#include "common.h"

namespace kgzl {

// An entity, and the relation that leads to it.
struct Link {
  int64_t entity, relation;
};

// Entity e owns links[ptr[e] .. ptr[e + 1] - 1].
struct Adjacency {
  const int64_t* ptr;
  const Link* links;
};

}  // namespace kgzl
