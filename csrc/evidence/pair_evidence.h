// The evidence for single pairs of an anchor and an answer, each with its own fact hidden.
#pragma once

#include "evidence/search.h"

namespace kgzl::evidence {

struct PairRow {
  AnchorFeatures anchor;
  CandidateFeatures candidate;
  ContestFeatures contest;
};

// A rule that reaches the answer of a pair.
struct PairHit {
  int64_t pair, key;
  Arrival roots;
  RuleFeatures rule;
};

// Describes the answers of one query. None of them may be a known answer on the query's graph.
class PairGatherer {
 public:
  void start(const Query& query, float cutoff);

  // Replaces each rank from 0 by the new answer that has it, by chance, or by kNone.
  void choose_by_rank(int64_t* ranks, int64_t count);

  // Fills the rows from `first` to `last` of the answers that are not kNone, and adds their hits.
  void describe(const int64_t* answers, int64_t first, int64_t last, PairRow* rows,
                std::vector<PairHit>& hits);

 private:
  void expect_further_answers(const Query& query);
  ContestFeatures describe_contest(Id answer) const;

  Search& search_ = thread_search();
  // By position among the reached entities, and -1 for a known answer.
  std::vector<float> chances_, confidences_;
  float total_chance_ = 0, further_answers_ = 0, like_anchors_ = 0;
  std::vector<Weighted> order_;
  // The pairs that share an answer are chained, from the answer's position among the reached.
  std::vector<int64_t> last_pair_, previous_pair_, last_rule_;
};

}  // namespace kgzl::evidence
