#include "host/search/starts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "host/search/partition.hpp"
#include "host/search/posteriors.hpp"

namespace cumix {
namespace {

std::vector<int> first_numbers(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

template <class Make>
std::vector<Vector> make_all(const Sketcher& sketcher, RandomKey key, int first, int count, Make make) {
  std::vector<Vector> thetas(count);
  for_each_index(count, 20.0 * sketcher.sample.rows() * row_coefficients(sketcher.problem.layout),
                 sketcher.sample.objective().threads, [&](std::size_t index) {
                   const int number = first + static_cast<int>(index);
                   Draws draws({key.seed, key.purpose, static_cast<std::uint32_t>(number)});
                   thetas[index] = sketcher.problem.project(make(number, draws));
                 });
  return thetas;
}

/// Makes the gate constant, with weights in proportion to the groups'.
void write_shares(const Sketcher& sketcher, const std::vector<RowList>& groups, std::span<double> coefficients) {
  const Layout& layout = sketcher.problem.layout;
  for (int k = 0; k < layout.components; ++k) {
    const std::span<double> logit = all_coefficients_of(layout, layout.first_logit() + k, coefficients);
    std::ranges::fill(logit, 0);
    logit[0] = std::log(groups[k].empty() ? sketcher.sample.weight(0) : sketcher.weight_of(groups[k]));
  }
}

Vector sketch_all(const Sketcher& sketcher, const std::vector<RowList>& groups) {
  Vector coefficients(sketcher.problem.layout.coefficients);
  for (int k = 0; k < sketcher.problem.k(); ++k) {
    sketcher.write(k, groups[k], coefficients);
  }
  write_shares(sketcher, groups, coefficients);
  return coefficients;
}

/// Gives the point masses their rows, and returns the rest. Of counts they get a random share.
RowList deal_to_masses(const Sketcher& sketcher, std::vector<RowList>& groups, Draws& draws) {
  const Problem& problem = sketcher.problem;
  const bool shared = problem.k() < problem.components() && problem.layout.exclusive == 0;
  const double share = shared ? draws.between(0.1, 0.9) : 1;
  RowList rest;
  for (const int row : sketcher.all_rows()) {
    const int mass = sketcher.mass_at(row);
    (mass >= 0 && (!shared || draws.chance(share)) ? groups[mass] : rest).push_back(row);
  }
  return rest.empty() ? sketcher.all_rows() : rest;
}

/// Renumbers the groups so that they agree with the rows whose component is known. If `trusting`, a component with
/// enough such rows gets just those.
void follow_known_rows(const Sketcher& sketcher, std::vector<RowList>& groups, bool trusting) {
  const std::span<const double> labels = sketcher.sample.slot(sketcher.problem.layout.known_slot);
  std::vector<bool> settled(sketcher.problem.k());
  for (int k = 0; k < settled.size(); ++k) {
    const auto known = [&](int row) { return labels[row] == k + 1; };
    RowList own;
    std::ranges::copy_if(sketcher.all_rows(), std::back_inserter(own), known);
    for (int other = 0; other < settled.size() && !own.empty(); ++other) {
      if (!settled[other] && std::ranges::count_if(groups[other], known) > std::ranges::count_if(groups[k], known)) {
        std::swap(groups[k], groups[other]);
      }
    }
    settled[k] = !own.empty();
    if (trusting && own.size() >= fewest_rows(sketcher, k)) {
      groups[k] = std::move(own);
    }
  }
}

/// Makes moves away from one fit. Point masses take no part, and keep their rows.
class Mover {
 public:
  Mover(const Sketcher& sketcher, const Vector& theta)
      : sketcher_(sketcher),
        problem_(sketcher.problem),
        components_(problem_.k()),
        coefficients_(problem_.map.to_engine(theta)),
        posteriors_(sketcher, theta) {
    // A component is the more dispensable, the less the likelihood would fall without it.
    Vector loss(components_);
    for (int k = 0; k < components_; ++k) {
      for (const int row : sketcher.all_rows()) {
        loss[k] -= sketcher.sample.weight(row) * (std::log(1 + 1e-6 - posterior(k, row)) + posterior(k, row));
      }
    }
    by_loss_ = first_numbers(components_);
    std::ranges::sort(by_loss_, {}, [&](int k) { return std::pair(loss[k], k); });
  }

  /// Frees the `spare` component, if there is one.
  [[nodiscard]] Vector make(int number, Draws& draws, std::optional<int> spare = std::nullopt) const {
    Vector coefficients = coefficients_;
    std::vector<RowList> groups = posteriors_.draw_groups(draws);
    const auto refit = [&](int k) { sketcher_.write(k, groups[k], coefficients); };
    const bool varying = sketcher_.scales_vary();
    if (varying && !spare && number % 5 >= 3) {
      if (number % 2 == 0) {
        return softened(draws);
      }
      refit(by_loss_[static_cast<int>(components_ * std::pow(draws.uniform(), 2))]);
      return coefficients;
    }
    const int freed =
        spare.value_or(by_loss_[static_cast<int>(components_ * std::pow(draws.uniform(), components_ > 3 ? 3 : 1.5))]);
    const int target = draw_other(groups, freed, draws);
    if (!spare && !problem_.interchangeable(freed, target) && number % 4 == 1) {
      std::swap(groups[freed], groups[target]);
      refit(freed);
      refit(target);
    } else {
      for (const int grown : merge_away(groups, freed)) {
        if (!varying) {
          refit(grown);
        }
      }
      if (number % 4 == 0 || groups[target].empty()) {
        groups[freed] = around_worst_rows(freed, draws);
      } else {
        const std::vector<int> pair = draws.some_of({freed, target}, 2);
        const std::vector<RowList> halves = partition(sketcher_, groups[target], sketcher_.fit(target, groups[target]),
                                                      pair, draws.below(partition_kinds), draws);
        groups[pair[0]] = halves[0];
        groups[pair[1]] = halves[1];
        if (!varying || draws.chance(0.5)) {
          refit(target);
        }
      }
      refit(freed);
    }
    write_shares(sketcher_, groups, coefficients);
    return coefficients;
  }

  /// Shakes one component, most likely a small one, by a few standard errors.
  [[nodiscard]] Vector nudge(Draws& draws) const {
    Vector coefficients = draws.chance(0.3) ? softened(draws) : coefficients_;
    const int k = by_loss_[static_cast<int>(components_ * std::pow(draws.uniform(), 2))];
    const auto rows = static_cast<double>(posteriors_.draw_groups(draws)[k].size());
    sketcher_.shake(k, draws.log_between(1, 5) / std::sqrt(rows + 1), draws, coefficients);
    return coefficients;
  }

 private:
  [[nodiscard]] double posterior(int k, int row) const { return posteriors_.of(k)[row]; }

  /// Rows with a tiny scale pin a component, and keep out others that it misses by a hair. Flatter scales free it.
  [[nodiscard]] Vector softened(Draws& draws) const {
    Vector coefficients = coefficients_;
    const int only = draws.below(2 * components_);
    const double factor = draws.between(0.4, 0.95);
    for (int k = 0; k < components_; ++k) {
      if (k == only || only >= components_) {
        sketcher_.soften(k, factor, draws.between(1, 3), coefficients);
      }
    }
    return coefficients;
  }

  /// A component to split: the more rows it has and the worse it fits them, the likelier.
  [[nodiscard]] int draw_other(const std::vector<RowList>& groups, int freed, Draws& draws) const {
    const RowList& rows = sketcher_.open_rows();
    const double overall =
        std::accumulate(rows.begin(), rows.end(), 0.0,
                        [&](double sum, int row) { return sum + posteriors_.log_densities()[row]; }) /
        static_cast<double>(rows.size());
    Vector odds(components_);
    for (int k = 0; k < components_; ++k) {
      double misfit = 0;
      for (const int row : groups[k]) {
        misfit += (overall - posteriors_.log_densities()[row]) / static_cast<double>(groups[k].size());
      }
      odds[k] =
          k == freed ? 0 : (static_cast<double>(groups[k].size()) + 1) * std::exp(std::fmin(std::fmax(misfit, -2), 2));
    }
    return draws.by_weight(odds);
  }

  /// Gives the rows of one component to the closest others. Returns those that grew enough to need refitting.
  [[nodiscard]] std::vector<int> merge_away(std::vector<RowList>& groups, int freed) const {
    const RowList orphans = std::exchange(groups[freed], {});
    Vector least(orphans.size(), HUGE_VAL);
    std::vector<int> heir(orphans.size(), freed == 0 ? 1 : 0);
    for (int k = 0; k < components_ && !orphans.empty(); ++k) {
      if (k != freed) {
        const Vector distances = sketcher_.distances(sketcher_.read(k, coefficients_, groups[k]));
        for (std::size_t i = 0; i < orphans.size(); ++i) {
          heir[i] = distances[orphans[i]] < least[i] ? k : heir[i];
          least[i] = std::min(least[i], distances[orphans[i]]);
        }
      }
    }
    std::vector<int> grown;
    for (int k = 0; k < components_; ++k) {
      if (10 * std::ranges::count(heir, k) > std::ssize(groups[k])) {
        grown.push_back(k);
      }
    }
    for (std::size_t i = 0; i < orphans.size(); ++i) {
      groups[heir[i]].push_back(orphans[i]);
    }
    return grown;
  }

  /// Some of the rows that the fit explains worst: all of them, or those that lie along one plane.
  [[nodiscard]] RowList around_worst_rows(int component, Draws& draws) const {
    const auto fewest = static_cast<double>(fewest_rows(sketcher_, component));
    const RowList& rows = sketcher_.open_rows();
    const double count = draws.log_between(fewest, std::fmax(2 * fewest, 0.15 * static_cast<double>(rows.size())));
    RowList worst = lowest_of(rows, posteriors_.log_densities(), std::llround(count));
    if (draws.chance(0.3)) {
      return worst;
    }
    const RowList seed = draws.some_of(worst, sketcher_.width(component));
    return concentrate(sketcher_, component, draws.chance(0.5) ? worst : rows, seed,
                       std::llround(count * draws.between(0.3, 0.8)));
  }

  const Sketcher& sketcher_;
  const Problem& problem_;
  int components_;
  Vector coefficients_;
  Posteriors posteriors_;
  std::vector<int> by_loss_;
};

}  // namespace

std::vector<Vector> make_starts(const Sketcher& sketcher, std::uint64_t seed, int first, int count, SmallGroups small,
                                std::optional<int> kind) {
  const int components = sketcher.problem.k();
  return make_all(sketcher, {seed, Purpose::start}, first, count, [&](int number, Draws& draws) {
    const std::vector<int> order = draws.some_of(first_numbers(components), components);
    std::vector<RowList> groups(sketcher.problem.components());
    const RowList rest = deal_to_masses(sketcher, groups, draws);
    std::vector<RowList> parts = partition(sketcher, rest, sketcher.pooled(order[0]), order,
                                           components == 1 ? 0 : kind.value_or(number % partition_kinds), draws, small);
    for (int g = 0; g < components; ++g) {
      groups[order[g]] = std::move(parts[g]);
    }
    if (sketcher.problem.layout.known_slot >= 0) {
      follow_known_rows(sketcher, groups, number % 3 == 0);
    }
    return sketch_all(sketcher, groups);
  });
}

Vector start_from_shares(const Sketcher& sketcher) {
  const Layout& layout = sketcher.problem.layout;
  std::vector<RowList> groups(layout.components);
  Draws draws({});
  for (const int row : sketcher.all_rows()) {
    Vector shares(layout.components);
    for (int k = 0; k < layout.components; ++k) {
      shares[k] = sketcher.sample.slot(layout.given_slots + k)[row];
    }
    if (std::ranges::max(shares) > 0) {
      groups[draws.by_weight(shares)].push_back(row);
    }
  }
  return sketcher.problem.project(sketch_all(sketcher, groups));
}

Vector with_spare_component(const Problem& problem, const Problem& smaller, const Vector& theta) {
  const int added = smaller.k();
  std::vector<int> order = first_numbers(smaller.components());
  order.insert(order.begin() + added, added - 1);
  Vector coefficients = problem.map.to_engine(problem.adopt(smaller, theta, order));
  coefficients[problem.layout.intercept(problem.layout.first_logit() + added)] -= 30;
  return problem.project(std::move(coefficients));
}

std::vector<Vector> make_splits(const Sketcher& sketcher, const Problem& smaller, const Vector& theta,
                                std::uint64_t seed, int count) {
  const int added = smaller.k();
  const Mover mover(sketcher, with_spare_component(sketcher.problem, smaller, theta));
  return make_all(sketcher, {seed, Purpose::move}, 1 << 24, count,
                  [&](int number, Draws& draws) { return mover.make(number + 1, draws, added); });
}

std::vector<Vector> make_nudges(const Sketcher& sketcher, const Vector& theta, std::uint64_t seed, int first,
                                int count) {
  const Mover mover(sketcher, theta);
  return make_all(sketcher, {seed, Purpose::move}, first, count,
                  [&](int /*number*/, Draws& draws) { return mover.nudge(draws); });
}

std::vector<Vector> make_moves(const Sketcher& sketcher, const Vector& theta, std::uint64_t seed, int first, int count,
                               std::optional<int> spare) {
  const Mover mover(sketcher, theta);
  return make_all(sketcher, {seed, Purpose::move}, first, count,
                  [&](int number, Draws& draws) { return mover.make(number, draws, spare); });
}

}  // namespace cumix
