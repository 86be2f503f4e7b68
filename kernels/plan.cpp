#include "kernels/plan.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace cumix {
namespace {

/// Curvature is summed in slabs of at most so many pairs and products, which bounds the scratch.
constexpr int slab_pairs = 48;
constexpr int slab_products = 48;

/// Hands out lines of scratch and places among the sums while it lists the steps.
class Planner {
 public:
  explicit Planner(const Layout& layout) : layout_(layout), components_(layout.components) {
    plan_.layout = layout;
    take_lines(static_cast<int>(layout.predictors.size()));
    joint_ = take_lines(components_);
    log_density_ = take_lines(1);
    factor_of_.resize(layout.first_logit());
    for (int f = 0; f < layout.factors.size(); ++f) {
      const Factor& factor = layout.factors[f];
      std::fill_n(factor_of_.begin() + factor.first_predictor, factor.family->traits.parameter_count, f);
    }
    add_products<ForwardStep>();
  }

  PassPlan sums(SumRequest request) && {
    plan_.request = request;
    take_sums(SumIndex::gradient + layout_.coefficients);
    add_factors(request.curvature == Curvature::scoring    ? FactorWork::scoring
                : request.curvature == Curvature::observed ? FactorWork::second
                                                           : FactorWork::score);
    add_stage(MixStage{components_, layout_.first_logit(), joint_, log_density_});
    add_stage(LikelihoodStage{log_density_});
    plan_.steps.emplace_back(TotalStep{log_density_, 1, 0});
    if (request.tallies != Tallies::none) {
      add_tallies(request.tallies == Tallies::brief);
    }
    if (request.curvature != Curvature::none) {
      add_curvature(request.curvature);
    }
    add_gradient();
    return std::move(plan_);
  }

  PassPlan outputs(std::span<const Output> outputs) && {
    const auto describes = [](const Output& output) { return output.kind >= Output::Kind::parameter; };
    std::vector<int> described;
    if (std::any_of(outputs.begin(), outputs.end(), describes)) {
      add_factors(FactorWork::moments);
      described = extra_;
    }
    if (std::any_of(outputs.begin(), outputs.end(), [](const Output& output) { return output.needs_response(); })) {
      add_factors(FactorWork::score);
      add_stage(MixStage{components_, layout_.first_logit(), joint_, log_density_});
    } else {
      add_stage(GateStage{components_, layout_.first_logit()});
    }
    extra_ = described;
    for (const Output& output : outputs) {
      plan_.output_lines.push_back(output_line(output));
    }
    return std::move(plan_);
  }

 private:
  int take_lines(int count) { return std::exchange(plan_.lines, plan_.lines + count); }
  int take_sums(int count) { return std::exchange(plan_.sums.size, plan_.sums.size + count); }

  template <class Stage>
  void add_stage(Stage stage) {
    plan_.steps.emplace_back(StageStep<Stage>{{stage}});
  }

  template <class ProductStep>
  void add_products() {
    std::vector<ProductStep> steps(layout_.blocks.size());
    for (int predictor = 0; predictor < layout_.predictors.size(); ++predictor) {
      const int block = layout_.predictors[predictor].block;
      steps[block].block = block;
      steps[block].predictors.push_back(predictor);
    }
    plan_.steps.insert(plan_.steps.end(), steps.begin(), steps.end());
  }

  void add_factors(FactorWork work) {
    extra_.clear();
    int previous_component = -1;
    for (const Factor& factor : layout_.factors) {
      const int parameters = factor.family->traits.parameter_count;
      bool constant_shape = true;
      for (int j = 1; j < parameters; ++j) {
        constant_shape = constant_shape && layout_.columns(factor.first_predictor + j).empty();
      }
      extra_.push_back(take_lines(work == FactorWork::scoring   ? parameters
                                  : work == FactorWork::second  ? parameters * (parameters + 1) / 2
                                  : work == FactorWork::moments ? parameters + 2
                                                                : 0));
      plan_.steps.emplace_back(
          FactorStep{factor.family,
                     {work, factor.component != previous_component, constant_shape, factor.first_data,
                      factor.first_predictor, joint_ + factor.component, extra_.back()}});
      previous_component = factor.component;
    }
  }

  int add_cluster() {
    const int cluster = take_lines(1);
    add_stage(ClusterStage{components_, joint_, cluster});
    return cluster;
  }

  void add_tallies(bool brief) {
    const int each = brief ? 2 : tally_count;
    const int cluster = brief ? 0 : add_cluster();
    const int first = take_lines(components_ * each);
    StageStep<TallyStage> step;
    for (int k = 0; k < components_; ++k) {
      step.stages.push_back({k, joint_ + k, layout_.first_logit() + k, cluster, first + k * each, brief});
    }
    plan_.steps.emplace_back(step);
    plan_.sums.tallies = take_sums(components_ * each);
    plan_.sums.tallies_per_component = each;
    plan_.steps.emplace_back(TotalStep{first, components_ * each, plan_.sums.tallies});
  }

  void add_gradient() {
    StageStep<GradientStage> step;
    for (const Factor& factor : layout_.factors) {
      if (factor.component == step.stages.size()) {
        step.stages.push_back(
            {factor.first_predictor, 0, layout_.first_logit() + factor.component, joint_ + factor.component});
      }
      step.stages.back().predictors += factor.family->traits.parameter_count;
    }
    plan_.steps.emplace_back(step);
    add_products<BackwardStep>();
  }

  [[nodiscard]] PairSide side(int predictor) const {
    const bool logit = predictor >= layout_.first_logit();
    const int component = logit ? predictor - layout_.first_logit() : layout_.factors[factor_of_[predictor]].component;
    return {predictor, joint_ + component, logit};
  }

  [[nodiscard]] PairStage pair_stage(Curvature kind, int a, int b) const {
    PairStage stage{kind, side(a), side(b)};
    if (kind != Curvature::outer && !stage.a.logit && !stage.b.logit && factor_of_[a] == factor_of_[b]) {
      const int first = layout_.factors[factor_of_[a]].first_predictor;
      const int high = std::max(a, b) - first;
      const int low = std::min(a, b) - first;
      stage.extra = extra_[factor_of_[a]] + (kind == Curvature::scoring ? low : high * (high + 1) / 2 + low);
    }
    return stage;
  }

  [[nodiscard]] std::vector<ProductStage> products(int left_block, int right_block) const {
    const std::vector<int>& left = layout_.blocks[left_block].columns;
    const std::vector<int>& right = layout_.blocks[right_block].columns;
    std::vector<ProductStage> result;
    for (int i = 0; i <= left.size(); ++i) {
      for (int j = 0; j <= (left_block == right_block ? i : right.size()); ++j) {
        result.push_back(
            {i == 0 ? ProductStage::intercept : left[i - 1], j == 0 ? ProductStage::intercept : right[j - 1]});
      }
    }
    return result;
  }

  /// Pairs of predictors that read the same two blocks share the products of those blocks' columns, so that their
  /// curvature is one matrix product.
  void add_curvature(Curvature kind) {
    const auto block = [&](int predictor) { return layout_.predictors[predictor].block; };
    const auto count = static_cast<int>(layout_.predictors.size());
    std::map<std::pair<int, int>, std::vector<CurvatureBlock>> groups;
    for (int a = 0; a < count; ++a) {
      if (kind == Curvature::scoring) {
        const bool borrows = a == layout_.first_logit() && components_ > 1 && layout_.columns(a).empty();
        const int own = plan_.request.intercepts_only ? 0 : block(borrows ? a + 1 : a);
        groups[{own, own}].push_back({a, a});
        continue;
      }
      for (int b = 0; b <= a; ++b) {
        const CurvatureBlock pair = block(a) >= block(b) ? CurvatureBlock{a, b} : CurvatureBlock{b, a};
        groups[{block(pair.a), block(pair.b)}].push_back(pair);
      }
    }
    const int scratch = plan_.lines;
    for (const auto& [blocks, pairs] : groups) {
      add_group(kind,
                plan_.request.intercepts_only ? std::vector<ProductStage>(1) : products(blocks.first, blocks.second),
                pairs, scratch);
    }
    if (kind == Curvature::scoring) {
      std::sort(plan_.sums.curvature.begin(), plan_.sums.curvature.end(),
                [](const CurvatureBlock& x, const CurvatureBlock& y) { return x.a < y.a; });
    }
  }

  void add_group(Curvature kind, const std::vector<ProductStage>& all_products, std::span<const CurvatureBlock> pairs,
                 int scratch) {
    const auto size = static_cast<int>(all_products.size());
    for (std::size_t first_pair = 0; first_pair < pairs.size(); first_pair += slab_pairs) {
      const int weights = std::min<int>(slab_pairs, pairs.size() - first_pair);
      const int out = take_sums(weights * size);
      StageStep<PairStage> step;
      for (int j = 0; j < weights; ++j) {
        const CurvatureBlock& pair = pairs[first_pair + j];
        step.stages.push_back(pair_stage(kind, pair.a, pair.b));
        step.stages.back().out = scratch + j;
        plan_.sums.curvature.push_back({pair.a, pair.b, out + j * size});
      }
      plan_.steps.emplace_back(step);
      plan_.lines = std::max(plan_.lines, scratch + weights + std::min(size, slab_products));
      if (size == 1) {
        plan_.steps.emplace_back(TotalStep{scratch, weights, out});
        continue;
      }
      for (int first = 0; first < size; first += slab_products) {
        CrossStep cross{{}, scratch, weights, out + first, size};
        for (int i = first; i < std::min(size, first + slab_products); ++i) {
          cross.products.push_back({all_products[i].left, all_products[i].right, scratch + weights + i - first});
        }
        plan_.steps.emplace_back(std::move(cross));
      }
    }
  }

  /// The line of a response's mean, which that of its variance follows.
  int mixture_moments(int response) {
    const auto [known, fresh] = moments_.try_emplace(response, plan_.lines);
    if (fresh) {
      StageStep<MomentStage> step{{}, true};
      const int out = take_lines(2);
      for (const bool variance : {false, true}) {
        for (int f = 0; f < layout_.factors.size(); ++f) {
          const Factor& factor = layout_.factors[f];
          if (factor.response == response) {
            step.stages.push_back({layout_.first_logit() + factor.component,
                                   extra_[f] + factor.family->traits.parameter_count, out, variance,
                                   factor.component == 0});
          }
        }
      }
      plan_.steps.emplace_back(step);
    }
    return known->second;
  }

  int output_line(const Output& output) {
    switch (output.kind) {
      case Output::Kind::log_density:
        return log_density_;
      case Output::Kind::cluster:
        return add_cluster();
      case Output::Kind::posterior:
        return joint_ + output.index;
      case Output::Kind::gate:
        return layout_.first_logit() + output.index;
      case Output::Kind::parameter: {
        const int factor = factor_of_[output.index];
        return extra_[factor] + output.index - layout_.factors[factor].first_predictor;
      }
      case Output::Kind::mean:
        return mixture_moments(output.index);
      case Output::Kind::variance:
        return mixture_moments(output.index) + 1;
    }
    return 0;
  }

  const Layout& layout_;
  int components_;
  PassPlan plan_;
  int joint_ = 0;
  int log_density_ = 0;
  std::vector<int> factor_of_;  ///< By predictor.
  std::vector<int> extra_;      ///< By factor: its first extra line.
  std::map<int, int> moments_;  ///< By response.
};

}  // namespace

PassPlan plan_sums(const Layout& layout, SumRequest request) { return Planner(layout).sums(request); }

PassPlan plan_outputs(const Layout& layout, std::span<const Output> outputs) {
  return Planner(layout).outputs(outputs);
}

}  // namespace cumix
