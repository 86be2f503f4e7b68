#include "host/search/partition.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/search/k_means.hpp"
#include "host/solvers/health.hpp"

namespace cumix {
namespace {

using Groups = std::vector<RowList>;

class Partitioner {
 public:
  Partitioner(const Sketcher& sketcher, const RowList& rows, const Sketch& whole, std::span<const int> components,
              Draws& draws)
      : sketcher_(sketcher),
        rows_(rows),
        whole_(whole),
        components_(components),
        draws_(draws),
        residuals_(sketcher.residuals(whole, draws.below(whole.parts.size()))) {
    if (!sketcher.sample.group_starts().empty() && draws.chance(0.7)) {
      sketcher.average_groups(residuals_);
    }
  }

  Groups divide(int kind) {
    if (kind == even_partition) {
      return cut(residuals_, true);
    }
    const bool covariates = !sketcher_.covariates().empty();
    // One column says little of a vector, so half the ways, and the first, look at all of them.
    if (whole_.parts.size() > 1 && !sketcher_.problem.structure.vectors.empty() && kind % 2 == 0) {
      return around_means(kind);
    }
    switch (kind) {
      case 0:
        return cut(residuals_, draws_.chance(0.5));
      case 1:
      case 6:
        return around_subset_fits();
      case 2:
        return around_centres(0);
      case 3:
        return covariates ? cut(covariate(), draws_.chance(0.3)) : cut(residuals_, false);
      case 4:
      case 9:
        return peel_tight_groups();
      case 5:
        return around_centres(covariates ? 1 + draws_.below(2) : 0);
      case 7:
        return covariates ? cut(crossing(), draws_.chance(0.5)) : around_centres(0);
      default:
        return draws_.chance(0.5) ? cut(sizes_of_residuals(), false) : subsets();
    }
  }

  /// Adds to each group that is too small the rows whose residuals are closest to one of its own.
  void fill_up(Groups& groups) {
    for (std::size_t g = 0; g < groups.size(); ++g) {
      const std::size_t needed = fewest_rows(sketcher_, components_[g]);
      if (groups[g].size() < needed) {
        const RowList& from = groups[g].empty() ? sketcher_.open_rows() : groups[g];
        const int centre = from[draws_.below(from.size())];
        Vector gaps(residuals_.size());
        std::ranges::transform(residuals_, gaps.begin(),
                               [&](double residual) { return std::fabs(residual - residuals_[centre]); });
        if (!sketcher_.problem.structure.vectors.empty()) {
          gaps = sketcher_.distances(sketcher_.fit(components_[g], {&centre, 1}), false);
        }
        for (const int row : groups[g]) {
          gaps[row] = -1;
        }
        groups[g] = lowest_of(sketcher_.open_rows(), gaps, needed);
      }
    }
  }

 private:
  std::span<const double> covariate() {
    return sketcher_.sample.slot(sketcher_.covariates()[draws_.below(sketcher_.covariates().size())]);
  }

  [[nodiscard]] Vector sizes_of_residuals() const {
    Vector keys(residuals_.size());
    std::ranges::transform(residuals_, keys.begin(), [](double residual) { return std::fabs(residual); });
    return keys;
  }

  /// Sorts the rows by the slope that they suggest through a random pivot.
  Vector crossing() {
    const std::span<const double> x = covariate();
    const double pivot = 0.5 * (x[rows_[draws_.below(rows_.size())]] + x[rows_[draws_.below(rows_.size())]]);
    Vector keys(residuals_.size());
    for (const int row : rows_) {
      keys[row] = residuals_[row] * (x[row] - pivot) / ((x[row] - pivot) * (x[row] - pivot) + 0.01);
    }
    return keys;
  }

  /// Slices in the order of the keys, of equal or of random sizes.
  Groups cut(std::span<const double> keys, bool evenly) {
    const std::size_t count = components_.size();
    Vector ends(count, 1);
    for (std::size_t g = 0; g + 1 < count; ++g) {
      const double even = (static_cast<double>(g) + draws_.between(0.8, 1.2)) / static_cast<double>(count);
      // The arcsine law favours cuts in the tails, where small components are.
      ends[g] = evenly ? even : std::pow(std::sin(draws_.between(0, 1.5707963)), 2);
    }
    std::ranges::sort(ends);
    RowList order = rows_;
    Groups groups;
    auto first = order.begin();
    for (const double end : ends) {
      const auto last = order.begin() + std::llround(end * static_cast<double>(order.size()));
      std::ranges::nth_element(first, last, order.end(), {}, [&](int row) { return std::pair(keys[row], row); });
      groups.emplace_back(first, last);
      first = last;
    }
    return groups;
  }

  /// Gives each row to the group whose distance is least.
  template <class Distances>
  [[nodiscard]] Groups nearest(Distances distances_of) const {
    Vector least(residuals_.size(), HUGE_VAL);
    std::vector<int> label(residuals_.size());
    for (int g = 0; g < components_.size(); ++g) {
      const Vector distances = distances_of(g, least);
      for (const int row : rows_) {
        label[row] = distances[row] < least[row] ? g : label[row];
        least[row] = std::min(least[row], distances[row]);
      }
    }
    Groups groups(components_.size());
    for (const int row : rows_) {
      groups[label[row]].push_back(row);
    }
    return groups;
  }

  /// k-means++ seeding on the residual and so many covariates.
  Groups around_centres(int covariates) {
    Vector scaled = residuals_;
    double square = 0;
    for (const int row : rows_) {
      square += residuals_[row] * residuals_[row];
    }
    scale(scaled, square > 0 ? std::sqrt(static_cast<double>(rows_.size()) / square) : 0);
    std::vector<std::span<const double>> axes{scaled};
    std::generate_n(std::back_inserter(axes), covariates, [&] { return covariate(); });
    // Squared distances find remote groups, but waste every centre on a few wild rows; their roots do neither.
    const bool squared = draws_.chance(0.5);
    return nearest([&](int g, const Vector& least) {
      Vector odds(rows_.size());
      std::ranges::transform(rows_, odds.begin(), [&](int row) {
        return g == 0 ? 1 : squared ? least[row] : std::sqrt(std::sqrt(least[row]));
      });
      const int centre = rows_[draws_.by_weight(odds)];
      Vector distances(scaled.size());
      for (const std::span<const double> axis : axes) {
        for (const int row : rows_) {
          distances[row] += (axis[row] - axis[centre]) * (axis[row] - axis[centre]);
        }
      }
      return distances;
    });
  }

  /// k-means on the residuals of all responses. The kinds differ in the units of the columns, and in their care.
  Groups around_means(int kind) {
    const auto dimension = static_cast<int>(whole_.parts.size());
    Cloud cloud{dimension, std::vector<float>(rows_.size() * dimension)};
    std::ranges::transform(rows_, std::back_inserter(cloud.weights),
                           [&](int row) { return sketcher_.sample.weight(row); });
    const Problem& problem = sketcher_.problem;
    const double widest = std::ranges::max(problem.scaling.responses, {}, &Standardisation::scale).scale;
    for (int response = 0; response < dimension; ++response) {
      Vector residuals = sketcher_.residuals(whole_, response);
      sketcher_.average_groups(residuals);
      const VectorResponse* const vector = problem.structure.vector_of(response);
      double unit = problem.scaling.responses[response].scale / widest;
      if (kind % 8 != 0 && (vector == nullptr || vector->elliptical())) {
        unit = 1 / std::sqrt(whole_.parts[response].variance);
      }
      unit *= kind == 6 ? draws_.log_between(0.1, 1) : 1;
      for (std::size_t i = 0; i < rows_.size(); ++i) {
        cloud.coordinates[i * dimension + response] =
            static_cast<float>(std::clamp(unit * residuals[rows_[i]], -1e15, 1e15));
      }
    }
    const auto centres = static_cast<int>(components_.size());
    const double sweeps = 4e9 / (static_cast<double>(cloud.coordinates.size()) * centres + 1);
    const int trials = kind < 4 ? static_cast<int>(std::clamp(sweeps, 1.0, 2 + 2 * std::log(centres))) : 1;
    const std::vector<int> labels =
        k_means(cloud, centres, trials, static_cast<int>(std::fmin(sweeps, kind < 4 ? 10 : 2)), draws_);
    Groups groups(centres);
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      groups[labels[i]].push_back(rows_[i]);
    }
    return groups;
  }

  RowList subset(const RowList& from, int component, double most) {
    const auto count = static_cast<std::size_t>(std::llround(sketcher_.width(component) * draws_.log_between(1, most)));
    RowList rows = draws_.some_of(from, count);
    // Rows of one group share a component, so as few groups as give enough rows are the purest subset.
    for (std::size_t some = 1; some <= rows.size() && !sketcher_.sample.group_starts().empty(); some *= 2) {
      if (RowList whole = sketcher_.with_groups({rows.begin(), rows.begin() + some}); whole.size() >= count) {
        return whole;
      }
    }
    return rows;
  }

  Groups subsets() {
    Groups groups;
    for (const int component : components_) {
      groups.push_back(draws_.some_of(
          rows_, std::llround(static_cast<double>(fewest_rows(sketcher_, component)) * draws_.log_between(1, 4))));
    }
    return groups;
  }

  /// Planes through a few rows each, and up to two rounds of refitting each to the rows that are closest to it.
  Groups around_subset_fits() {
    Groups groups;
    for (const int component : components_) {
      groups.push_back(subset(rows_, component, 3));
    }
    for (int round = draws_.below(3); round >= 0; --round) {
      groups = nearest([&](int g, const Vector& /*least*/) {
        return sketcher_.distances(sketcher_.fit(components_[g], groups[g]), false);
      });
    }
    return groups;
  }

  /// Takes out one tight group after another. The last component gets the rest.
  Groups peel_tight_groups() {
    Groups groups;
    RowList left = rows_;
    for (std::size_t g = 0; g + 1 < components_.size(); ++g) {
      const double share = draws_.log_between(0.15, 1.2) / static_cast<double>(components_.size() - g);
      RowList group = concentrate(sketcher_, components_[g], left, subset(left, components_[g], 1.5),
                                  std::llround(share * static_cast<double>(left.size())));
      std::ranges::sort(group);
      std::erase_if(left, [&](int row) { return std::ranges::binary_search(group, row); });
      groups.push_back(std::move(group));
    }
    groups.push_back(std::move(left));
    return groups;
  }

  const Sketcher& sketcher_;
  const RowList& rows_;
  const Sketch& whole_;
  std::span<const int> components_;
  Draws& draws_;
  Vector residuals_;
};

}  // namespace

std::size_t fewest_rows(const Sketcher& sketcher, int component) {
  const bool continuous = std::ranges::any_of(sketcher.problem.structure.families, [&](const auto& families) {
    return families[component]->traits.continuous();
  });
  const Structure& structure = sketcher.problem.structure;
  const bool held = (structure.vectors.empty() ? structure.prior.scale : structure.prior.covariance) > 0;
  return continuous && !held ? own_parameters(sketcher.problem, component) + 1 : sketcher.width(component);
}

RowList concentrate(const Sketcher& sketcher, int component, const RowList& rows, const RowList& seed,
                    std::size_t count) {
  RowList group = seed;
  count = std::max(count, fewest_rows(sketcher, component));
  for (int round = 0; round < 3; ++round) {
    group = lowest_of(rows, sketcher.distances(sketcher.fit(component, group), false), count);
  }
  return group;
}

std::vector<RowList> partition(const Sketcher& sketcher, const RowList& rows, const Sketch& whole,
                               std::span<const int> components, int kind, Draws& draws, SmallGroups small) {
  Partitioner partitioner(sketcher, rows, whole, components, draws);
  Groups groups = partitioner.divide(kind);
  if (small == SmallGroups::filled_up) {
    partitioner.fill_up(groups);
  }
  return groups;
}

}  // namespace cumix
