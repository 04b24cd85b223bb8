// Fires one query's rules, walks from its anchor, and describes the entities that they come to.
#pragma once

#include "evidence/fired_rules.h"

namespace kgzl::evidence {

struct CandidateFeatures {
  EntityFeatures entity;
  ReachFeatures reach;
  PairFeatures pair;
};

// A rough chance that the entity is an answer. It has no learned part, so the candidates that it
// chooses are the same for all weights.
float chance_of(const ReachFeatures& reach);

class Search {
 public:
  // `cutoff` is the least probability that an untyped walk sends along a link. The query must
  // outlive the calls that describe it.
  void run(const Query& query, float cutoff);

  bool is_known(Id entity) const { return known_.contains(entity); }
  const FiredRules& fired() const { return fired_; }
  const IdMap<ReachFeatures>& reached() const { return reached_; }

  AnchorFeatures describe_anchor() const;
  CandidateFeatures describe_candidate(Id entity) const;
  // The square roots of the two probabilities, with the first link of the way back counted in.
  Arrival describe_hit(const FiredRule& rule, const Hit& hit) const;

 private:
  void walk(float cutoff);
  PairFeatures describe_pair(Id entity) const;

  const Query* query_ = nullptr;
  EntityDescriber describer_;
  FiredRules fired_;
  IdMap<bool> known_;
  IdMap<ReachFeatures> reached_;
  IdMap<float> frontier_, next_frontier_;
};

// The calling thread's, whose memory serves one query after another.
Search& thread_search();

}  // namespace kgzl::evidence
