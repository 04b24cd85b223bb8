// Gathers the evidence for one query, and chooses the shortlist that gets all of it.
#pragma once

#include "evidence/search.h"

namespace kgzl::evidence {

struct EvidenceOptions {
  Id unknown_slots, known_slots;  // of the shortlist, for new answers and for known ones
  float cutoff;                   // the least probability that an untyped walk sends along a link
};

// One query's rows of the output arrays, for K slots and at most M rules.
struct EvidenceRows {
  AnchorFeatures* anchor;
  int64_t* shortlist;             // [K] entities, and kNone in an empty slot
  CandidateFeatures* candidates;  // [K]
  RuleFeatures* rules;            // [M]
  int64_t* keys;                  // [M] see FiredRule::key
  int64_t* links;                 // [M] see FiredRule::link
  float* hits;                    // [M, 2, K] the roots of what each rule gives each candidate
};

class EvidenceGatherer {
 public:
  // `answer`, unless it is kNone, takes the last slot whether or not it would be shortlisted.
  void gather(const Query& query, Id answer, const EvidenceOptions& options, EvidenceRows rows);

  // Every entity that the last query's rules and walks came to.
  const IdMap<ReachFeatures>& reached() const { return search_.reached(); }

 private:
  void choose_shortlist(const Query& query, const EvidenceOptions& options, int64_t* shortlist);

  Search& search_ = thread_search();
  std::vector<Weighted> unknown_order_, known_order_;
  std::vector<float> chances_;
  std::vector<Id> slots_;
};

// Takes one query's [M, 4, C] weights of its rules and their [M, 2, K] hits, and fills [K, 4, C]
// with the weights' sums over the hits on each candidate. The four parts are weighted by 1, by the
// first root, by its square and by the second root. Most hits are zero, and cost nothing here.
void sum_hits(const float* weights, const float* hits, Id rules, Id slots, Id channels,
              float* sums);

// The paths from the anchor to an answer that its rules trust most, best first. No two share a
// link, so each is a reason of its own.
std::vector<Path> best_paths(const Query& query, Id answer, size_t count);

}  // namespace kgzl::evidence
