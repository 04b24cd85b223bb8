// The small containers that graph searches need.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "common.h"

namespace kgzl::evidence {

using Id = int32_t;
constexpr Id kNone = -1;

template <class T>
struct Span {
  const T *first = nullptr, *last = nullptr;

  Span() = default;
  Span(const T* first, const T* last) : first(first), last(last) {}
  Span(const std::vector<T>& items) : Span(items.data(), items.data() + items.size()) {}

  const T* begin() const { return first; }
  const T* end() const { return last; }
  Id size() const { return static_cast<Id>(last - first); }
  const T& operator[](int64_t index) const { return first[index]; }
};

// Visits all items, or `most` evenly spaced ones if there are more. `seed` shifts the choice.
template <class T, class Visit>
void visit_sample(Span<T> items, Id most, uint64_t seed, Visit visit) {
  if (items.size() <= most) {
    for (const T& item : items) visit(item);
    return;
  }
  const uint64_t stride = (static_cast<uint64_t>(items.size()) << 16) / most;
  uint64_t position = (scramble(seed + 1) >> 48) * stride >> 16;
  for (Id taken = 0; taken < most; ++taken, position += stride) visit(items[position >> 16]);
}

// Leaves the `count` items that come first under `is_before`, in that order.
template <class T, class Compare>
void keep_first(std::vector<T>& items, size_t count, Compare is_before) {
  if (items.size() > count) {
    std::nth_element(items.begin(), items.begin() + count, items.end(), is_before);
    items.resize(count);
  }
  std::sort(items.begin(), items.end(), is_before);
}

// An id with a weight. The heavier comes first, and the lower id breaks a tie.
struct Weighted {
  Id id;
  float weight;
};

inline void keep_heaviest(std::vector<Weighted>& items, size_t count) {
  keep_first(items, count, [](const Weighted& a, const Weighted& b) {
    return a.weight > b.weight || (a.weight == b.weight && a.id < b.id);
  });
}

// A map from small ids to values, in order of insertion. Clearing it takes constant time, so a
// search that reuses one costs only what it visits, however large the graph is.
template <class Value>
class IdMap {
 public:
  struct Entry {
    Id id;
    Value value;
  };

  // Empties the map, and makes room for the ids below `limit`.
  void reset(Id limit) {
    entries_.clear();
    if (++stamp_ != 0 && limit <= limit_) return;
    // Unlike a vector's, these zeros cost nothing until they are touched.
    cells_.reset(static_cast<Cell*>(std::calloc(std::max(limit, 1), sizeof(Cell))));
    stamp_ = 1, limit_ = cells_ ? limit : kNone;
    if (!cells_) throw std::bad_alloc();
  }

  // Where the id's entry is, or kNone.
  Id position(Id id) const { return cells_[id].stamp == stamp_ ? cells_[id].position : kNone; }
  bool contains(Id id) const { return cells_[id].stamp == stamp_; }
  Value value_or_zero(Id id) const {
    return contains(id) ? at(cells_[id].position).value : Value{};
  }

  // Adds an entry of zero if the id has none, and returns the entry's position.
  Id insert(Id id) {
    Cell& cell = cells_[id];
    if (cell.stamp != stamp_) {
      cell = {stamp_, size()};
      entries_.push_back({id, Value{}});
    }
    return cell.position;
  }

  Value& operator[](Id id) { return entries_[insert(id)].value; }
  Entry& at(Id position) { return entries_[position]; }
  const Entry& at(Id position) const { return entries_[position]; }
  Id size() const { return static_cast<Id>(entries_.size()); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  struct Cell {
    uint32_t stamp;  // the cell is in use if this is the map's
    Id position;
  };

  std::unique_ptr<Cell[], void (*)(void*)> cells_{nullptr, std::free};
  Id limit_ = kNone;
  std::vector<Entry> entries_;
  uint32_t stamp_ = 0;
};

// A map from 64-bit keys to values, in order of insertion, with open addressing.
template <class Value>
class KeyMap {
 public:
  struct Entry {
    uint64_t key;
    Value value;
  };

  void reset() {
    entries_.clear();
    cells_.assign(kFewestCells, kNone);
  }

  Value& operator[](uint64_t key) {
    if (2 * entries_.size() >= cells_.size()) grow();
    Id& position = cells_[cell_of(key)];
    if (position == kNone) {
      position = static_cast<Id>(entries_.size());
      entries_.push_back({key, Value{}});
    }
    return entries_[position].value;
  }

  Value value_or_zero(uint64_t key) const {
    const Id position = cells_[cell_of(key)];
    return position == kNone ? Value{} : entries_[position].value;
  }

  const std::vector<Entry>& entries() const { return entries_; }

 private:
  static constexpr size_t kFewestCells = 1024;

  size_t cell_of(uint64_t key) const {
    for (size_t probe = scramble(key) >> 32;; ++probe) {
      const size_t cell = probe & (cells_.size() - 1);
      const Id position = cells_[cell];
      if (position == kNone || entries_[position].key == key) return cell;
    }
  }

  void grow() {
    cells_.assign(4 * cells_.size(), kNone);
    for (size_t i = 0; i < entries_.size(); ++i)
      cells_[cell_of(entries_[i].key)] = static_cast<Id>(i);
  }

  std::vector<Id> cells_ = std::vector<Id>(kFewestCells, kNone);
  std::vector<Entry> entries_;
};

}  // namespace kgzl::evidence
