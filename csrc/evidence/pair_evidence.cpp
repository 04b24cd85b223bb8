#include "evidence/pair_evidence.h"

#include <utility>

namespace kgzl::evidence {

void PairGatherer::start(const Query& query, float cutoff) {
  search_.run(query, cutoff);
  expect_further_answers(query);
  chances_.clear();
  confidences_.clear();
  total_chance_ = 0;
  for (const auto& [entity, reach] : search_.reached()) {
    const bool is_known = search_.is_known(entity);
    chances_.push_back(is_known ? -1 : chance_of(reach));
    confidences_.push_back(is_known ? -1 : reach.best_confidence);
    total_chance_ += std::max(0.f, chances_.back());
  }
}

// With itself hidden, each fact of an anchor that has k + 1 answers is a further answer of one that
// has k. So those with about k can expect (k + 1) n(k + 1) / n(k) more, as in Good-Turing
// estimates.
void PairGatherer::expect_further_answers(const Query& query) {
  const RelationProfile& profile = query.profile;
  const Id known = query.graph.targets(query.anchor, profile.relation).size();
  const Id counted = profile.graph.targets(query.anchor, profile.relation).size();
  const Id fewest = known - known / 4, most = known + known / 4;
  float facts = 0;
  like_anchors_ =
      known ? 0 : std::max(0.f, profile.features.entities - profile.features.anchors - !counted);
  const auto last = profile.anchors_with.upper_bound(most + 1);
  for (auto entry = profile.anchors_with.lower_bound(fewest); entry != last; ++entry) {
    const float answers = entry->first, others = entry->second - (entry->first == counted);
    if (answers > fewest) facts += answers * others;
    if (answers <= most) like_anchors_ += others;
  }
  further_answers_ = facts / (like_anchors_ + 1);
}

void PairGatherer::choose_by_rank(int64_t* ranks, int64_t count) {
  order_.clear();
  for (Id i = 0; i < search_.reached().size(); ++i) {
    if (chances_[i] >= 0) order_.push_back({search_.reached().at(i).id, chances_[i]});
  }
  keep_heaviest(order_, *std::max_element(ranks, ranks + count) + 1);
  for (int64_t* rank = ranks; rank < ranks + count; ++rank)
    *rank = static_cast<size_t>(*rank) < order_.size() ? order_[*rank].id : kNone;
}

void PairGatherer::describe(const int64_t* answers, int64_t first, int64_t last, PairRow* rows,
                            std::vector<PairHit>& hits) {
  const AnchorFeatures anchor = search_.describe_anchor();
  last_pair_.assign(search_.reached().size(), kNone);
  previous_pair_.assign(last - first, kNone);
  last_rule_.assign(last - first, kNone);
  for (int64_t pair = first; pair < last; ++pair) {
    rows[pair] = {};
    const Id answer = answers[pair];
    if (answer == kNone) continue;
    rows[pair] = {anchor, search_.describe_candidate(answer), describe_contest(answer)};
    if (const Id position = search_.reached().position(answer); position != kNone)
      previous_pair_[pair - first] = std::exchange(last_pair_[position], pair);
  }

  for (const FiredRule& rule : search_.fired().rules()) {
    for (const Hit& hit : search_.fired().hits(rule)) {
      for (auto pair = last_pair_[hit.reached]; pair != kNone;
           pair = previous_pair_[pair - first]) {
        hits.push_back({pair, rule.key, search_.describe_hit(rule, hit), rule.features});
        last_rule_[pair - first] = rule.first_hit;
      }
    }
    if (rule.features.anchor_constant) continue;  // its measures are those of a broader rule
    for (int64_t pair = first; pair < last; ++pair) {
      if (last_rule_[pair - first] == rule.first_hit) continue;
      float& best = rows[pair].contest.best_missing_rule;
      best = std::max(best, rule.features.measures.recall);
    }
  }
}

ContestFeatures PairGatherer::describe_contest(Id answer) const {
  const Id position = search_.reached().position(answer), size = search_.reached().size();
  const float chance = position == kNone ? 0 : chances_[position];
  Id stronger = 0, tied = 0;
  float best_chance = 0, best_confidence = 0;
  for (Id other = 0; other < size; ++other) {
    if (other == position) continue;
    stronger += chances_[other] > chance, tied += chances_[other] == chance;
    best_chance = std::max(best_chance, chances_[other]);
    best_confidence = std::max(best_confidence, confidences_[other]);
  }
  const float share = chance > 0 ? chance / total_chance_ : 0;
  return {chance,          share, 1.f * stronger,   1.f * tied,   best_chance,
          best_confidence, 0,     further_answers_, like_anchors_};
}

}  // namespace kgzl::evidence
