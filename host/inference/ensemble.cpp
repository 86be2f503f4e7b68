#include "host/inference/ensemble.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "host/inference/conclude.hpp"
#include "host/model/passes.hpp"

namespace cumix {
namespace {

class Pool {
 public:
  Pool(const Problem& problem, int members) : problem_(problem), single_(problem.structure), members_(members) {
    for (int member = 0; member < members; ++member) {
      for (int predictor = 0; predictor < single_.roles.size(); ++predictor) {
        sources_.emplace_back(member, predictor);
      }
    }
    std::ranges::stable_sort(sources_, {}, [&](std::pair<int, int> source) {
      const Role& role = single_.roles[source.second];
      return std::pair(role.response == Role::gate, component(source.first, role.component));
    });
  }

  [[nodiscard]] Structure structure() const {
    Structure all = single_;
    all.ensemble = members_;
    all.components *= members_;
    for (std::vector<const Family*>& families : all.families) {
      families.resize(all.components);
    }
    for (int member = 1; member < members_; ++member) {
      all.inflate.append_range(single_.inflate);
      all.design.networks.append_range(single_.design.networks);
      for (Terms terms : single_.design.terms) {
        for (NeuralTerm& term : terms.networks) {
          term.network += member * static_cast<int>(single_.design.networks.size());
        }
        all.design.terms.push_back(std::move(terms));
      }
    }
    all.roles.clear();
    for (const auto& [member, predictor] : sources_) {
      Role& role = all.roles.emplace_back(single_.roles[predictor]);
      if (role.response != Role::gate) {
        all.families[role.response][component(member, role.component)] = &single_.family(role);
      }
      role.component = component(member, role.component);
      role.terms += role.terms == Role::baseline ? 0 : member * static_cast<int>(single_.design.terms.size());
    }
    return all;
  }

  /// From those of each member.
  [[nodiscard]] Vector coefficients(const std::vector<Vector>& own) const {
    Vector all;
    for (const auto& [member, predictor] : sources_) {
      all.append_range(all_coefficients_of(problem_.layout, predictor, std::span(own[member])));
    }
    for (const Vector& member : own) {
      all.append_range(member | std::views::drop(problem_.layout.first_weight()));
    }
    return all;
  }

  /// Appends a member's entries, with their components as they are in the ensemble.
  template <class Entry>
  void append(int member, const std::vector<Entry>& entries, std::vector<Entry>& all) const {
    const auto renumber = [&](int& number) { number = number == 0 ? 0 : 1 + component(member, number - 1); };
    for (Entry entry : entries) {
      renumber(entry.component);
      if constexpr (requires { entry.components; }) {
        std::ranges::for_each(entry.components, renumber);
      }
      if constexpr (requires { entry.label; }) {
        const std::size_t bracket = entry.label.rfind('[', entry.label.size() - entry.term.size() - 2);
        entry.label =
            fmt::format("{}[{}]:{}", entry.label.substr(0, bracket), fmt::join(entry.components, ","), entry.term);
      }
      all.push_back(std::move(entry));
    }
  }

 private:
  [[nodiscard]] int component(int member, int own) const {
    const int k = single_.k();
    return own < k ? member * k + own : members_ * k + member * (single_.components - k) + own - k;
  }

  const Problem& problem_;
  const Structure& single_;
  int members_;
  std::vector<std::pair<int, int>> sources_;  ///< By predictor: the member, and its own.
};

}  // namespace

Fitted pool(const Likelihood& data, std::span<const Member> members) {
  const Problem& problem = data.problem;
  const Pool pool(problem, static_cast<int>(members.size()));
  Fitted all{.structure = pool.structure(), .summary = members[0].fitted.summary};
  Summary& summary = all.summary;
  summary.ensemble = all.structure.ensemble;
  summary.coefficients = {};
  summary.penalties = {};
  summary.ellipsoids = {};
  summary.warnings = {};
  summary.mixing_weights = summary.cluster_sizes = summary.separation = {};
  std::vector<Vector> user;
  std::vector<Vector> engine;
  for (int index = 0; index < summary.ensemble; ++index) {
    const auto& [fitted, theta] = members[index];
    user.push_back(fitted.coefficients);
    engine.push_back(problem.map.to_engine(theta));
    pool.append(index, fitted.summary.coefficients, summary.coefficients);
    pool.append(index, fitted.summary.penalties, summary.penalties);
    pool.append(index, fitted.summary.ellipsoids, summary.ellipsoids);
    pool.append(index, fitted.effects, all.effects);
    summary.converged = summary.converged && fitted.summary.converged;
    for (const std::string& warning : fitted.summary.warnings) {
      summary.warnings.push_back(fmt::format("in member {} on its own, {}", index + 1, warning));
    }
  }
  all.coefficients = pool.coefficients(user);

  const ModelLayout layout = make_layout(all.structure, problem.storage);
  const std::unique_ptr<Pass> pass = prepare_sums(data.engine, layout, {.tallies = Tallies::all}, problem.epsilon());
  Vector sums(pass->plan().sums.size);
  pass->sum({pool.coefficients(engine)}, sums);
  add_criteria(data, Evaluation(problem, pass->plan(), sums),
               std::views::iota(0, layout.components) | std::ranges::to<std::vector>(), summary);
  summary.conditional_loglik = conditional_loglik(data, layout, pool.coefficients(engine));
  summary.k = all.structure.k();
  return all;
}

}  // namespace cumix
