#pragma once

#include <vector>

#include "common.h"

namespace kgzl::cpu {

// Numbers ids 0, 1, 2, ... as they first appear, in memory that follows how many there are and not
// how large they are.
class Numbering {
 public:
  // Forgets all ids, and makes room for `capacity` of them in 0 .. largest.
  void reset(int64_t capacity, int64_t largest) {
    bits_ = 1;
    while ((int64_t{1} << bits_) < 2 * capacity) ++bits_;
    direct_ = largest < (int64_t{1} << bits_);
    slots_.assign(direct_ ? largest + 1 : int64_t{1} << bits_, kFree);
    ids_.clear();
  }

  int32_t number(int64_t id) {
    size_t slot = id;
    if (!direct_) {
      slot = scramble(id) >> (64 - bits_);
      while (slots_[slot] != kFree && ids_[slots_[slot]] != id) {
        slot = (slot + 1) & (slots_.size() - 1);
      }
    }
    if (slots_[slot] == kFree) {
      slots_[slot] = static_cast<int32_t>(ids_.size());
      ids_.push_back(id);
    }
    return slots_[slot];
  }

  // The id behind each number.
  const std::vector<int64_t>& ids() const { return ids_; }

 private:
  static constexpr int32_t kFree = -1;
  int bits_ = 1;
  bool direct_ = false;
  std::vector<int32_t> slots_;
  std::vector<int64_t> ids_;
};

}  // namespace kgzl::cpu
