#include "evidence/relation_profile.h"

#include <atomic>
#include <cmath>

namespace kgzl::evidence {
namespace {

constexpr Id kSampledEnds = 256, kMostGroups = 128, kLinksPerGroup = 4;
constexpr Id kNearAnswers = 64, kNearLinks = 1024, kNearSteps = 8192;
constexpr Id kFavourites = 128, kSampledPeers = 64;
constexpr float kLeastFit = 0.05f;  // of a kind whose members may be anchors, beside the best fit

std::atomic<uint64_t> profiles_made{0};

// Each entity with a link in the directed relation, and how many it has.
std::vector<Weighted> find_sources(const GraphView& graph, Id relation, Span<Triple> edited) {
  std::vector<Weighted> shown, sources;
  for (const Triple& fact : edited) {
    const Id source = entity_on(fact, relation % 2);
    shown.push_back({source, static_cast<float>(graph.targets(source, relation).size())});
  }
  const auto by_id = [](const Weighted& a, const Weighted& b) { return a.id < b.id; };
  const auto same_id = [](const Weighted& a, const Weighted& b) { return a.id == b.id; };
  std::sort(shown.begin(), shown.end(), by_id);
  shown.erase(std::unique(shown.begin(), shown.end(), same_id), shown.end());
  // Where both have an entity, the union takes it from the first, whose count has the edits.
  const Span<Weighted> indexed = graph.index().sources(relation);
  sources.reserve(shown.size() + indexed.size());
  std::set_union(shown.begin(), shown.end(), indexed.begin(), indexed.end(),
                 std::back_inserter(sources), by_id);
  const auto has_none = [](const Weighted& source) { return source.weight == 0; };
  sources.erase(std::remove_if(sources.begin(), sources.end(), has_none), sources.end());
  return sources;
}

// Evenly spaced facts in a shuffled order, so that any first part is a fair sample too.
std::vector<Pair> sample_facts(const GraphView& graph, Id relation,
                               const std::vector<Weighted>& anchors, int64_t size) {
  const int64_t count = std::min<int64_t>(size, kSampledFacts);
  std::vector<Pair> facts;
  int64_t passed = 0;
  auto anchor = anchors.begin();
  for (int64_t taken = 0; taken < count; ++taken) {
    const int64_t wanted = (2 * taken + 1) * size / (2 * count);
    while (passed + static_cast<int64_t>(anchor->weight) <= wanted)
      passed += static_cast<int64_t>(anchor++->weight);
    // A float may have rounded the anchor's count up.
    const Span<Id> answers = graph.targets(anchor->id, relation);
    facts.push_back({anchor->id, answers[std::min<int64_t>(wanted - passed, answers.size() - 1)]});
  }
  std::sort(facts.begin(), facts.end(), [](const Pair& a, const Pair& b) {
    return scramble(key_of(a.anchor, a.answer) + 1) < scramble(key_of(b.anchor, b.answer) + 1);
  });
  return facts;
}

void summarise(RelationProfile& profile, const std::vector<Weighted>& anchors,
               const std::vector<Weighted>& answers, const std::vector<Pair>& sample) {
  const GraphView& graph = profile.graph;
  RelationFeatures& features = profile.features;
  features.asks_head = profile.relation % 2;
  features.anchors = anchors.size(), features.answers = answers.size();
  features.entities = graph.index().num_linked_entities();
  features.mean_degree = graph.index().num_links() / std::max(1.f, features.entities);
  if (sample.empty()) return;

  const auto share_of_single = [&](const std::vector<Weighted>& ends) {
    const auto is_single = [](const Weighted& end) { return end.weight == 1; };
    return std::count_if(ends.begin(), ends.end(), is_single) / features.facts;
  };
  features.single_anchor_share = share_of_single(anchors);
  features.single_answer_share = share_of_single(answers);
  for (const Weighted& answer : answers) {
    features.top_answer_share = std::max(features.top_answer_share, answer.weight / features.facts);
  }
  const float share = 1.f / sample.size();
  float log_degree = 0;
  for (const auto& [anchor, answer] : sample) {
    features.loop_share += share * (anchor == answer);
    features.lone_answer_share += share * (graph.degree(answer) <= 2);
    features.end_likeness +=
        share * likeness(graph.groups(anchor), graph.groups(answer), profile.relation);
    log_degree += share * std::log(static_cast<float>(graph.degree(answer)));
  }
  features.answer_degree = std::exp(log_degree);
  features.joined_by_one = profile.rules.joined[0];
  features.joined_by_two = profile.rules.joined[1];
  features.joined_by_three = profile.rules.joined[2];
  if (!profile.rules.rules.empty()) features.best_rule = profile.rules.rules[0].strength;
}

void count_votes(RelationProfile& profile, const std::vector<Pair>& sample,
                 IdMap<Association>& associations) {
  std::vector<uint64_t> ballots;
  for (const Pair& fact : sample) {
    visit_sample(profile.graph.groups(fact.anchor), kMostGroups / 4, 0,
                 [&](const LinkGroup& group) {
                   if (group.relation != profile.relation)
                     ballots.push_back(key_of(group.relation, fact.answer));
                 });
  }
  std::sort(ballots.begin(), ballots.end());
  for (size_t i = 0; i < ballots.size(); ++i) {
    Association& association = associations[ballots[i] >> 32];
    if (association.voters++ == 0) association.first_vote = profile.votes.size();
    if (i == 0 || ballots[i] != ballots[i - 1])
      profile.votes.push_back({static_cast<Id>(ballots[i]), 0});
    ++profile.votes.back().weight;
    association.last_vote = profile.votes.size();
  }
}

void find_associations(RelationProfile& profile, const std::vector<Weighted>& anchors,
                       const std::vector<Weighted>& answers, const std::vector<Pair>& sample) {
  static thread_local IdMap<Association> associations;
  associations.reset(profile.index->num_directed_relations());
  const auto count = [&](const std::vector<Weighted>& ends, float Association::* share) {
    const float each = 1.f / std::min<size_t>(ends.size(), kSampledEnds);
    visit_sample<Weighted>(ends, kSampledEnds, profile.relation, [&](const Weighted& end) {
      visit_sample(profile.graph.groups(end.id), kMostGroups, 0,
                   [&](const LinkGroup& group) { associations[group.relation].*share += each; });
    });
  };
  count(anchors, &Association::anchor_share);
  count(answers, &Association::answer_share);
  visit_sample<Weighted>(answers, kSampledEnds, profile.relation, [&](const Weighted& answer) {
    profile.sampled_answers.push_back(answer.id);
  });

  count_votes(profile, sample, associations);

  for (const Rule& rule : profile.rules.rules) {
    const Id first = rule.metapath[0];
    if (length_of(rule.metapath) == 1) associations[first].link_rule = &rule;
    if (rule.metapath == Metapath{first, reverse(first), profile.relation, kNone}) {
      associations[first].peer_rule = &rule;
    }
  }
  float squares = 0;
  for (auto entry : associations) {
    entry.value.answers = entry.value.answer_share * answers.size();
    profile.associations.push_back(entry);
    if (entry.id == reverse(profile.relation)) continue;
    squares += std::pow(entry.value.answer_share * profile.index->statistics(entry.id).rarity, 2.f);
  }
  profile.answer_norm = std::sqrt(squares);
}

// An entity gains, from each link that it shares with answers, the share of that link's other
// holders that are answers.
void find_near_answers(RelationProfile& profile, const std::vector<Weighted>& answers) {
  KeyMap<float> holding_answers;
  static thread_local IdMap<bool> sampled;
  static thread_local IdMap<float> nearness;
  const GraphView& graph = profile.graph;
  sampled.reset(profile.index->num_entities());
  visit_sample<Weighted>(answers, kNearAnswers, profile.relation, [&](const Weighted& answer) {
    sampled.insert(answer.id);
    visit_sample(graph.groups(answer.id), kMostGroups, 0, [&](const LinkGroup& group) {
      if (group.relation == reverse(profile.relation)) return;
      visit_sample(group.targets(), kLinksPerGroup, 0,
                   [&](Id target) { ++holding_answers[key_of(group.relation, target)]; });
    });
  });

  std::vector<Weighted> order;
  for (const auto& [key, count] : holding_answers.entries()) {
    order.push_back({static_cast<Id>(order.size()),
                     count * (count - 0.5f) / (holders_of(graph, key).size() + 1)});
  }
  keep_heaviest(order, kNearLinks);
  nearness.reset(profile.index->num_entities());
  Id steps = 0;
  for (const Weighted& link : order) {
    const auto [key, count] = holding_answers.entries()[link.id];
    const Span<Id> holders = holders_of(graph, key);
    if (steps + holders.size() > kNearSteps) continue;
    steps += holders.size();
    for (const Id holder : holders) {
      const float others = std::max(0.f, count - sampled.contains(holder));
      nearness[holder] += others * others / (holders.size() + 1) / sampled.size();
    }
  }
  for (const auto& [entity, weight] : nearness) {
    if (weight > 0) profile.near_answers.push_back({entity, weight});
  }
}

void find_favourites(RelationProfile& profile, std::vector<Weighted> answers) {
  static thread_local IdMap<float> chances;
  chances.reset(profile.index->num_entities());
  const float facts = profile.features.facts + 2;
  keep_heaviest(answers, 2 * kFavourites);
  for (const Weighted& answer : answers) chances[answer.id] += answer.weight / facts;
  float total = 1;
  for (const Weighted& near : profile.near_answers) total += near.weight;
  for (const Weighted& near : profile.near_answers) chances[near.id] += 0.3f * near.weight / total;
  for (const Weighted& hub : profile.index->hubs()) {
    chances[hub.id] += (hub.weight + 1) / (profile.index->num_links() + 1) / facts;
  }
  for (const auto& [entity, chance] : chances) profile.favourites.push_back({entity, chance});
  keep_heaviest(profile.favourites, kFavourites);
  profile.favourites.shrink_to_fit();
}

}  // namespace

RelationProfile::RelationProfile(std::shared_ptr<const GraphIndex> shared_index, Id relation,
                                 Span<Triple> examples, Span<Triple> hidden, Id num_rules)
    : index(std::move(shared_index)),
      without_examples(*index),
      graph(without_examples, examples, hidden),
      relation(relation),
      serial(++profiles_made) {
  std::vector<Triple> edited(examples.begin(), examples.end());
  edited.insert(edited.end(), hidden.begin(), hidden.end());
  const std::vector<Weighted> anchors = find_sources(graph, relation, edited);
  std::vector<Weighted> answers = find_sources(graph, reverse(relation), edited);
  int64_t size = 0;
  for (const Weighted& anchor : anchors) size += static_cast<int64_t>(anchor.weight);
  features.facts = size;
  for (const Weighted& anchor : anchors) ++anchors_with[static_cast<Id>(anchor.weight)];
  sample = sample_facts(graph, relation, anchors, size);
  rules = find_rules(graph, relation, sample, num_rules);
  summarise(*this, anchors, answers, sample);
  find_associations(*this, anchors, answers, sample);
  find_near_answers(*this, answers);
  find_favourites(*this, std::move(answers));
}

void EntityDescriber::load(const RelationProfile& profile) {
  profile_ = &profile;
  if (serial_ == profile.serial) return;
  serial_ = 0;
  associations_.reset(profile.index->num_directed_relations());
  near_answers_.reset(profile.index->num_entities());
  for (const auto& [relation, association] : profile.associations)
    associations_[relation] = association;
  for (const auto& [entity, weight] : profile.near_answers) near_answers_[entity] = weight;
  serial_ = profile.serial;
}

EntityFeatures EntityDescriber::describe(const GraphView& graph, Id entity, bool is_known) const {
  const Id asked = profile_->relation;
  const Span<LinkGroup> groups = graph.groups(entity);
  const Id links_as_answer = targets_in(groups, reverse(asked)).size();
  EntityFeatures features{};
  features.degree = graph.degree(entity) - is_known;
  features.times_answer = links_as_answer - is_known;
  features.answer_share = features.times_answer / (profile_->features.facts + 1);
  features.shared_neighbours = near_answers_.value_or_zero(entity);
  // An answer is no evidence that entities like itself are answers, even if its facts are hidden.
  float itself = links_as_answer > 0;
  if (!itself && &graph != &profile_->graph && contains(profile_->sampled_answers, entity))
    itself = profile_->features.answers / profile_->sampled_answers.size();
  float squares = 0;
  for (const LinkGroup& group : groups) {
    if (group.relation == reverse(asked)) continue;
    if (group.relation == asked) features.times_anchor = group.size;
    const RelationStatistics& statistics = graph.index().statistics(group.relation);
    const Association association = associations_.value_or_zero(group.relation);
    const float others = std::max(0.f, association.answers - itself);
    // The index does not count the examples.
    const float sources = group.relation == asked ? profile_->features.anchors : statistics.sources;
    const float fit = std::min(1.f, others / (sources + 1));
    const float typicality = others / (profile_->features.answers + 1) * statistics.rarity;
    ++features.relations;
    features.answering_relations += group.relation % 2 != asked % 2;
    features.best_fit = std::max(features.best_fit, fit);
    features.mean_fit += std::sqrt(fit);
    features.unfit_share += others < 0.5f;
    features.typicality = std::max(features.typicality, typicality);
    features.answer_likeness += typicality * statistics.rarity;
    squares += statistics.rarity * statistics.rarity;
  }
  features.mean_fit /= std::max(1.f, features.relations);
  features.unfit_share /= std::max(1.f, features.relations);
  features.answer_likeness /= std::sqrt(squares) * profile_->answer_norm + 1e-6f;
  return features;
}

std::vector<Id> likely_anchors(const RelationProfile& profile, int64_t most) {
  static thread_local IdMap<bool> chosen;
  const GraphIndex& index = *profile.index;
  chosen.reset(index.num_entities());
  for (const Weighted& anchor : index.sources(profile.relation)) chosen.insert(anchor.id);
  most += chosen.size();
  std::vector<Weighted> kinds;
  for (const auto& [relation, association] : profile.associations) {
    const float anchors = association.anchor_share * profile.features.anchors;
    const float fit = anchors / (index.statistics(relation).sources + 1);
    if (anchors > 0 && relation != profile.relation) kinds.push_back({relation, fit});
  }
  keep_heaviest(kinds, kinds.size());
  for (const Weighted& kind : kinds) {
    if (kind.weight < kLeastFit * kinds[0].weight) break;
    for (const Weighted& source : index.sources(kind.id)) {
      if (chosen.size() >= most) break;
      chosen.insert(source.id);
    }
  }
  std::vector<Id> anchors;
  for (const auto& entry : chosen) anchors.push_back(entry.id);
  return anchors;
}

std::vector<float> likely_relations(const GraphIndex& index, Id entity) {
  std::vector<float> shares(index.num_directed_relations());
  const float kinds = std::min(index.groups(entity).size(), kMostGroups);
  visit_sample(index.groups(entity), kMostGroups, 0, [&](const LinkGroup& kind) {
    const Span<Weighted> peers = index.sources(kind.relation);
    const float each = 1 / (kinds * std::min(peers.size(), kSampledPeers));
    visit_sample(peers, kSampledPeers, 0, [&](const Weighted& peer) {
      visit_sample(index.groups(peer.id), kMostGroups, 0,
                   [&](const LinkGroup& group) { shares[group.relation] += each; });
    });
  });
  return shares;
}

float likeness(Span<LinkGroup> first, Span<LinkGroup> second, Id asked) {
  if (first.size() > second.size()) std::swap(first, second);
  const auto count_others = [&](Span<LinkGroup> groups) {
    return groups.size() - (targets_in(groups, asked).size() > 0) -
           (targets_in(groups, reverse(asked)).size() > 0);
  };
  float shared = 0;
  for (const LinkGroup& group : first) {
    shared += group.relation / 2 != asked / 2 && targets_in(second, group.relation).size() > 0;
  }
  return shared ? shared / std::sqrt(1.f * count_others(first) * count_others(second)) : 0;
}

}  // namespace kgzl::evidence
