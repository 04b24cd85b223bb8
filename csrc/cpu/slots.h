#pragma once

#include <vector>

#include "common.h"

namespace kgzl::cpu {

// Gives each id a slot in a table whose size follows the input, not the ids: small ids are their
// own slots, and others are hashed.
class Slots {
 public:
  // Forgets all ids, and makes room for `count` of them, none above `bound`. Returns the number of
  // slots, which is up to `affordable` if that saves hashing.
  int64_t reset(int64_t count, uint64_t bound, int64_t affordable) {
    direct_ = bound < static_cast<uint64_t>(affordable);
    if (direct_) return bound + 1;
    bits_ = 1;
    while ((int64_t{1} << bits_) < 2 * count) ++bits_;
    ids_.assign(size_t{1} << bits_, kFree);
    return ids_.size();
  }

  // The slot that an id has, or would get.
  int32_t find(uint64_t id) const {
    if (direct_) return static_cast<int32_t>(id);
    size_t slot = scramble(id) >> (64 - bits_);
    while (ids_[slot] != id && ids_[slot] != kFree) slot = (slot + 1) & (ids_.size() - 1);
    return static_cast<int32_t>(slot);
  }

  int32_t insert(uint64_t id) {
    const int32_t slot = find(id);
    if (!direct_) ids_[slot] = id;
    return slot;
  }

  uint64_t id_of(int64_t slot) const { return direct_ ? slot : ids_[slot]; }

 private:
  static constexpr uint64_t kFree = ~uint64_t{0};
  bool direct_ = true;
  int bits_ = 0;
  std::vector<uint64_t> ids_;
};

}  // namespace kgzl::cpu
