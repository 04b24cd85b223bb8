#include "evidence/rules.h"

#include <cmath>
#include <map>
#include <numeric>
#include <utility>

namespace kgzl::evidence {

namespace {

// A walk along a rule goes on from about this many entities after each step but its last, and
// takes no last link with less than this probability.
constexpr Id kWalks = 48;
constexpr float kLeastProbability = 5e-4f;

// Mining stops after so many steps, once it has searched the fewest facts. A search takes so many
// links of a group, or four times as many if the relation has only those few facts.
constexpr int64_t kMiningSteps = 60'000;
constexpr Id kFewestMined = 16, kBreadth = 8;

// A rule has been measured after so many steps, once it has fired from the fewest anchors.
constexpr int64_t kMeasuringSteps = 1'500;
constexpr Id kFewestMeasured = 6;

struct Candidate {
  Metapath metapath;
  Id last_fact = kNone;
  float support = 0, probability = 0;
};

// The metapaths that join the most facts with the least spread.
std::vector<Metapath> mine(const GraphView& graph, Id relation, Span<Pair> facts, Id most,
                           std::array<float, 3>& joined) {
  static thread_local PathFinder finder;
  KeyMap<Candidate> candidates;
  const Id breadth = facts.size() <= kFewestMined ? 4 * kBreadth : kBreadth;
  Id mined = 0;
  for (int64_t steps = 0; mined < facts.size(); ++mined) {
    if (steps > kMiningSteps && mined >= kFewestMined) break;
    std::array<bool, kLongestPath> has_length{};
    const auto [anchor, answer] = facts[mined];
    steps += finder.search(graph, anchor, answer, breadth, [&](const Path& path) {
      const int length = length_of(path.relations);
      if (length == 1 && path.relations[0] == relation) return;
      Candidate& candidate = candidates[hash_of(path.relations)];
      candidate.metapath = path.relations;
      candidate.support += candidate.last_fact != mined;
      candidate.probability += path.probability;
      candidate.last_fact = mined;
      has_length[length - 1] = true;
    });
    for (size_t i = 0; i < joined.size(); ++i) joined[i] += has_length[i];
  }
  for (float& share : joined) share /= std::max(1, mined);

  constexpr float kWeightByLength[] = {100, 3, 1, 1};
  std::vector<Weighted> order;
  for (const auto& [hash, candidate] : candidates.entries()) {
    // Any one pair has many paths by chance, so the first fact counts half.
    const float promise =
        (candidate.support - 0.5f) * kWeightByLength[length_of(candidate.metapath) - 1];
    const float spread = candidate.probability / candidate.support;
    order.push_back({static_cast<Id>(order.size()), promise * promise * promise * spread});
  }
  keep_heaviest(order, most);
  std::vector<Metapath> best;
  for (const Weighted& chosen : order)
    best.push_back(candidates.entries()[chosen.id].value.metapath);
  return best;
}

void add_to_trie(const std::vector<Metapath>& metapaths, RuleSet& set) {
  set.prefixes = {{kNone, kNone}};
  std::map<std::pair<Id, Id>, Id> children;
  for (const Metapath& metapath : metapaths) {
    Id prefix = 0;
    for (int step = 0; step + 1 < length_of(metapath); ++step) {
      const auto [child, is_new] =
          children.try_emplace({prefix, metapath[step]}, set.prefixes.size());
      if (is_new) set.prefixes.push_back({prefix, metapath[step]});
      prefix = child->second;
    }
    set.rules.push_back({metapath, prefix, {}, 0});
  }
}

// The measures that are means over the anchors from which a rule fired.
constexpr float RuleMeasures::* kMeans[] = {&RuleMeasures::precision, &RuleMeasures::walk_precision,
                                            &RuleMeasures::filtered_precision,
                                            &RuleMeasures::recall};

float strength_of(const RuleMeasures& measures) {
  const float trust = measures.supported / (measures.supported + 1);
  return trust * std::sqrt(measures.walk_precision * measures.recall);
}

// A rule's sums over the anchors that it was followed from.
struct Tally {
  RuleMeasures sums{};
  float tried = 0;
  int64_t steps = 0;

  void add(const IdMap<Arrival>& ends, const IdMap<bool>& known) {
    ++tried;
    if (ends.size() == 0) return;
    float hits = 0, mass = 0, mass_on_answers = 0;
    for (const auto& [entity, arrival] : ends) {
      const float probability = arrival.forward;
      const bool is_answer = known.contains(entity);
      hits += is_answer, mass += probability, mass_on_answers += is_answer * probability;
    }
    ++sums.fired;
    sums.supported += hits > 0, sums.hits += hits, sums.pairs += ends.size();
    sums.precision += hits / ends.size();
    sums.walk_precision += mass_on_answers / mass;
    sums.filtered_precision += hits / known.size() / (1 + ends.size() - hits);
    sums.recall += hits / known.size();
  }

  // One more anchor that fails is counted in, so that no rule is sure after a few.
  RuleMeasures measures() const {
    RuleMeasures means = sums;
    means.confidence = sums.hits / (sums.pairs + 2);
    for (const auto mean : kMeans) means.*mean /= sums.fired + 1;
    means.firing_rate = sums.fired / std::max(tried, 1.f);
    return means;
  }
};

// A rule that reaches many entities meets many cases at each anchor, so it gets fewer anchors.
void measure(const GraphView& graph, Id relation, Span<Pair> facts, RuleSet& set) {
  static thread_local RuleWalker walker;
  static thread_local IdMap<bool> known, visited;
  visited.reset(graph.index().num_entities());
  std::vector<Tally> tallies(set.rules.size());
  std::vector<Id> open(set.rules.size());
  std::iota(open.begin(), open.end(), 0);
  for (const Pair& fact : facts) {
    if (open.empty()) break;
    if (std::exchange(visited[fact.anchor], true)) continue;
    known.reset(graph.index().num_entities());
    for (const Id answer : graph.targets(fact.anchor, relation)) known.insert(answer);
    walker.start(graph, set, fact.anchor, false);
    const auto is_done_after_this_anchor = [&](Id rule) {
      Tally& tally = tallies[rule];
      const int64_t before = walker.steps();
      tally.add(walker.follow(set.rules[rule]), known);
      tally.steps += walker.steps() - before;
      set.rules[rule].measured_facts = &fact - facts.begin() + 1;
      return tally.steps > kMeasuringSteps && tally.sums.fired >= kFewestMeasured;
    };
    open.erase(std::remove_if(open.begin(), open.end(), is_done_after_this_anchor), open.end());
  }
  for (size_t i = 0; i < tallies.size(); ++i) {
    set.rules[i].measures = tallies[i].measures();
    set.rules[i].strength = strength_of(set.rules[i].measures);
  }
}

}  // namespace

RuleSet find_rules(const GraphView& graph, Id relation, Span<Pair> facts, Id most) {
  RuleSet set;
  add_to_trie(mine(graph, relation, facts, most, set.joined), set);
  measure(graph, relation, facts, set);
  std::stable_sort(set.rules.begin(), set.rules.end(),
                   [](const Rule& a, const Rule& b) { return a.strength > b.strength; });
  while (!set.rules.empty() && set.rules.back().strength == 0) set.rules.pop_back();
  return set;
}

Rule without_anchor(Rule rule, const IdMap<Arrival>& ends, const IdMap<bool>& answers) {
  Tally anchor, others{rule.measures, rule.measures.fired / rule.measures.firing_rate - 1};
  anchor.add(ends, answers);
  const auto subtract = [&](float RuleMeasures::* sum) {
    others.sums.*sum = std::max(0.f, others.sums.*sum - anchor.sums.*sum);
  };
  for (const auto mean : kMeans) others.sums.*mean *= rule.measures.fired + 1, subtract(mean);
  for (const auto count :
       {&RuleMeasures::fired, &RuleMeasures::supported, &RuleMeasures::hits, &RuleMeasures::pairs})
    subtract(count);
  // A rule that no other anchor supports would not have been mined.
  rule.measures = others.sums.supported > 0 ? others.measures() : RuleMeasures{};
  rule.strength = strength_of(rule.measures);
  return rule;
}

void RuleWalker::start(const GraphView& graph, const RuleSet& rules, Id anchor,
                       bool finds_backward) {
  graph_ = &graph, rules_ = &rules, anchor_ = anchor, finds_backward_ = finds_backward, steps_ = 0;
  walks_.assign(1, {anchor, {kNone, kNone}, 1, 1});
  ranges_.assign(rules.prefixes.size(), {});
  ranges_[0] = {0, 1};
}

RuleWalker::Range RuleWalker::walks_along(Id prefix) {
  if (ranges_[prefix].begin != kNone) return ranges_[prefix];
  const Id parent = rules_->prefixes[prefix].parent, relation = rules_->prefixes[prefix].relation;
  const Range shorter = walks_along(parent);
  choices_.clear();
  int64_t links = 0;
  float mass = 0;
  for (Id i = shorter.begin; i < shorter.end; ++i) {
    choices_.push_back(graph_->targets(walks_[i].entity, relation));
    links += choices_.back().size();
    if (choices_.back().size() > 0) mass += walks_[i].probability;
  }
  const Id begin = static_cast<Id>(walks_.size());
  for (Id i = shorter.begin; i < shorter.end; ++i) {
    const Walk walk = walks_[i];
    const Span<Id> choices = choices_[i - shorter.begin];
    if (choices.size() == 0) continue;
    const Id fair_share = std::max<Id>(1, kWalks * walk.probability / mass + 0.5f);
    const Id taken = links <= kWalks ? choices.size() : std::min(choices.size(), fair_share);
    visit_sample(choices, taken, anchor_ + walk.entity, [&](Id next) {
      if (!may_enter(walk, next)) return;
      const Id ways_back = finds_backward_ ? graph_->targets(next, reverse(relation)).size() : 1;
      const float backward = walk.backward * choices.size() / taken / ways_back;
      walks_.push_back({next, {walk.entity, walk.before[0]}, walk.probability / taken, backward});
    });
  }
  steps_ += shorter.end - shorter.begin + walks_.size() - begin;
  return ranges_[prefix] = {begin, static_cast<Id>(walks_.size())};
}

const IdMap<Arrival>& RuleWalker::follow(const Rule& rule) {
  ends_.reset(graph_->index().num_entities());
  const Range range = walks_along(rule.prefix);
  const Id relation = rule.metapath[length_of(rule.metapath) - 1];
  for (Id i = range.begin; i < range.end; ++i) {
    const Walk walk = walks_[i];
    const Span<Id> ends = graph_->targets(walk.entity, relation);
    const float share = walk.probability / std::max(1, ends.size());
    ++steps_;
    if (share < kLeastProbability && rule.prefix != 0) continue;
    steps_ += ends.size();
    for (const Id end : ends) {
      if (!may_enter(walk, end)) continue;
      Arrival& arrival = ends_[end];
      arrival.forward += share, arrival.backward += walk.backward;
    }
  }
  return ends_;
}

}  // namespace kgzl::evidence
