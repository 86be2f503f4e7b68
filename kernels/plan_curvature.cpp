#include <algorithm>
#include <map>
#include <numeric>
#include <stdexcept>

#include "kernels/planner.hpp"

namespace cumix {
namespace {

/// Curvature is summed in slabs of at most so many pairs and products, which bounds the scratch.
constexpr int slab_pairs = 48;
constexpr int slab_products = 48;

/// The slots that a predictor's coefficients multiply.
using Slots = std::vector<int>;

struct Pair {
  int a = 0;
  int b = 0;
  PairStage stage;
};

std::vector<ProductStage> products_of(const Slots& left, const Slots& right) {
  std::vector<ProductStage> result;
  for (std::size_t i = 0; i < left.size(); ++i) {
    for (std::size_t j = 0; j < (left == right ? i + 1 : right.size()); ++j) {
      result.push_back({left[i], right[j]});
    }
  }
  return result;
}

class CurvaturePlanner {
 public:
  CurvaturePlanner(Planner& planner, Curvature kind)
      : planner_(planner),
        plan_(planner.plan),
        layout_(planner.layout),
        kind_(kind),
        count_(static_cast<int>(layout_.predictors.size())) {}

  void run() {
    const int ones = planner_.take_lines(1);
    scratch_ = plan_.lines;
    if (kind_ == Curvature::scoring) {
      add_scoring();
      add_statistics();
      add_level_weights();
      return;
    }
    if (std::ranges::any_of(layout_.predictors, [](const Predictor& own) { return !own.indexed.empty(); }) ||
        !layout_.forms.empty() || !layout_.softmaxes.empty() || layout_.gate != nullptr) {
      throw std::logic_error("this layout has no observed or outer curvature");
    }
    add_row_pairs();
    if (layout_.grouped) {
      add_group_pairs(ones);
    }
  }

 private:
  [[nodiscard]] int block(int predictor) const { return layout_.predictors[predictor].block; }
  [[nodiscard]] bool same_factor(int a, int b) const {
    return std::max(a, b) < layout_.first_logit() && planner_.factor_of[a] == planner_.factor_of[b];
  }

  [[nodiscard]] Slots slots_of(int block) const {
    Slots slots{ProductStage::intercept};
    if (!plan_.request.intercepts_only) {
      slots.insert(slots.end(), layout_.blocks[block].columns.begin(), layout_.blocks[block].columns.end());
    }
    return slots;
  }

  [[nodiscard]] PairSide side(int predictor) const {
    return {predictor, planner_.joint + planner_.component_of[predictor], predictor >= layout_.first_logit()};
  }

  [[nodiscard]] Pair row_pair(int a, int b) const {
    PairStage stage{.kind = kind_, .a = side(a), .b = side(b), .lead = planner_.lead};
    if (kind_ == Curvature::scoring) {
      stage.extra = planner_.weight_of[a];
    } else if (kind_ == Curvature::observed && same_factor(a, b)) {
      const int first = layout_.factors[planner_.factor_of[a]].first_predictor;
      stage.extra = planner_.extra[planner_.factor_of[a]] + triangle_index(a - first, b - first);
    }
    return {a, b, stage};
  }

  void add_scoring() {
    std::map<int, std::vector<Pair>> by_block;
    for (int a = 0; a < count_; ++a) {
      if (planner_.component_of[a] < 0) {
        continue;
      }
      const bool borrows = a == layout_.first_logit() && layout_.components > 1 && layout_.columns(a).empty();
      by_block[plan_.request.intercepts_only ? 0 : block(borrows ? a + 1 : a)].push_back(row_pair(a, a));
    }
    for (const auto& [own, pairs] : by_block) {
      add_pairs(plan_.steps, slots_of(own), slots_of(own), pairs);
    }
    std::ranges::sort(plan_.sums.curvature, {}, &CurvatureBlock::a);
  }

  /// Each is weighted in place, as an M-step weight would be.
  void add_statistics() {
    for (int f = 0; f < layout_.factors.size(); ++f) {
      const Factor& factor = layout_.factors[f];
      const FamilyTraits& traits = factor.family->traits;
      if (traits.statistics == 0) {
        continue;
      }
      const int first = planner_.extra[f] + traits.parameter_count;
      PairStage stage = row_pair(factor.first_predictor, factor.first_predictor).stage;
      for (int j = 0; j < traits.statistics; ++j) {
        stage.extra = stage.out = first + j;
        planner_.add_stage(stage);
      }
      plan_.sums.statistics.resize(count_, -1);
      plan_.sums.statistics[factor.first_predictor] = planner_.take_sums(traits.statistics);
      plan_.steps.emplace_back(TotalStep{first, traits.statistics, plan_.sums.statistics[factor.first_predictor]});
    }
  }

  /// Returns a line with the weighted posterior of the predictor's component.
  int add_mass(int predictor) {
    const int line = planner_.take_lines(1);
    const PairSide own{line, side(predictor).posterior};
    plan_.steps.emplace_back(LoadStep{-1, 1, line});
    planner_.add_stage(PairStage{Curvature::scoring, own, own, line, line});
    return line;
  }

  /// These weights get lines of their own, because they are summed together with the gradient.
  void add_level_weights() {
    for (int a = 0; a < count_; ++a) {
      const std::vector<IndexedTerm>& terms = layout_.predictors[a].indexed;
      if (terms.empty() || planner_.component_of[a] < 0) {
        continue;
      }
      PairStage weight = row_pair(a, a).stage;
      weight.out = planner_.take_lines(1);
      planner_.add_stage(weight);
      const int mass = std::ranges::any_of(terms, &IndexedTerm::binned) ? add_mass(a) : -1;
      for (int index = 0; index < terms.size(); ++index) {
        const IndexedTerm& term = terms[index];
        Slots partners = term.binned ? Slots{ProductStage::intercept} : index == 0 ? slots_of(block(a)) : Slots{};
        partners.insert(partners.begin(), term.value_slot);
        plan_.sums.levels.push_back(
            {a, index, plan_.sums.size, static_cast<int>(partners.size()) + (term.binned ? 1 : 0)});
        for (const int slot : partners) {
          planner_.note_level_sum(term, {weight.out, term.value_slot, slot, planner_.take_sums(term.levels)});
        }
        if (term.binned) {
          planner_.note_level_sum(term, {mass, term.value_slot, -1, planner_.take_sums(term.levels)});
        }
      }
    }
  }

  /// Pairs of predictors that read the same two blocks share the products of those blocks' columns, so that their
  /// curvature is one matrix product.
  void add_row_pairs() {
    std::map<std::pair<int, int>, std::vector<Pair>> by_blocks;
    for (int a = 0; a < count_; ++a) {
      for (int b = 0; b <= a; ++b) {
        if (!layout_.grouped || (kind_ == Curvature::observed && same_factor(a, b))) {
          const Pair pair = block(a) >= block(b) ? row_pair(a, b) : row_pair(b, a);
          by_blocks[{block(pair.a), block(pair.b)}].push_back(pair);
        }
      }
    }
    for (const auto& [blocks, pairs] : by_blocks) {
      add_pairs(plan_.steps, slots_of(blocks.first), slots_of(blocks.second), pairs);
    }
  }

  /// The table gets each group's weight, mixing weights and posteriors, and for each coefficient its sum of s x.
  void add_group_pairs(int ones) {
    ScatterStep scatter;
    const auto add_sum = [&](GroupSum sum) {
      sum.table_slot = plan_.table_slots++;
      scatter.sums.push_back(sum);
      return sum.table_slot;
    };
    plan_.table_weight = add_sum({.first_row_only = true});
    for (const int first : {layout_.first_logit(), planner_.joint}) {
      plan_.table_steps.emplace_back(LoadStep{plan_.table_slots, layout_.components, first});
      for (int k = 0; k < layout_.components; ++k) {
        add_sum({.line = first + k, .first_row_only = true});
      }
    }
    plan_.steps.emplace_back(LoadStep{-1, 1, ones});
    plan_.table_steps.emplace_back(LoadStep{-1, 1, ones});
    std::vector<Slots> sums(count_);
    std::vector<PairSide> sides;
    for (int a = 0; a < count_; ++a) {
      PairSide own = side(a);
      for (const int slot : slots_of(block(a))) {
        sums[a].push_back(own.logit ? add_sum({.line = ones, .slot = slot, .first_row_only = true})
                                    : add_sum({.line = a, .slot = slot, .guard = own.posterior}));
      }
      own.line = own.logit ? a : ones;
      sides.push_back(own);
      for (int b = 0; b <= a; ++b) {
        const Pair pair{a, b, {kind_, sides[a], sides[b]}};
        add_pairs(plan_.table_steps, sums[a], sums[b], {&pair, 1});
      }
    }
    plan_.steps.emplace_back(std::move(scatter));
  }

  void add_pairs(std::vector<Step>& steps, const Slots& left, const Slots& right, std::span<const Pair> pairs) {
    const std::vector<ProductStage> products = products_of(left, right);
    const auto size = static_cast<int>(products.size());
    for (std::size_t first_pair = 0; first_pair < pairs.size(); first_pair += slab_pairs) {
      const int weights = std::min<int>(slab_pairs, pairs.size() - first_pair);
      const int out = planner_.take_sums(weights * size);
      StageStep<PairStage> step;
      for (int j = 0; j < weights; ++j) {
        const Pair& pair = pairs[first_pair + j];
        step.stages.push_back(pair.stage);
        step.stages.back().out = scratch_ + j;
        plan_.sums.curvature.push_back({pair.a, pair.b, out + j * size, left == right});
      }
      steps.emplace_back(step);
      plan_.lines = std::max(plan_.lines, scratch_ + weights + std::min(size, slab_products));
      if (size == 1 && left[0] == ProductStage::intercept) {
        steps.emplace_back(TotalStep{scratch_, weights, out});
        continue;
      }
      for (int first = 0; first < size; first += slab_products) {
        CrossStep cross{{}, scratch_, weights, out + first, size};
        for (int i = first; i < std::min(size, first + slab_products); ++i) {
          cross.products.push_back({products[i].left, products[i].right, scratch_ + weights + i - first});
        }
        steps.emplace_back(std::move(cross));
      }
    }
  }

  Planner& planner_;
  PassPlan& plan_;
  const Layout& layout_;
  Curvature kind_;
  int count_;
  int scratch_ = 0;
};

}  // namespace

void plan_curvature(Planner& planner, Curvature kind) { CurvaturePlanner(planner, kind).run(); }

}  // namespace cumix
