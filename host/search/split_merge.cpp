#include "host/search/split_merge.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "host/search/partition.hpp"
#include "host/search/posteriors.hpp"
#include "host/search/starts.hpp"
#include "host/solvers/health.hpp"

namespace cumix {
namespace {

constexpr int tried_moves = 5;

struct Merge {
  int kept = 0;  ///< The heavier.
  int freed = 0;
  double cosine = 0;
};

/// A fit that is being changed.
struct Draft {
  Vector coefficients;
  std::vector<RowList> groups;
};

class Surgeon {
 public:
  /// Only the first `active` components take part, and of those none that is frozen.
  Surgeon(const Sketcher& sketcher, const Vector& theta, int active)
      : sketcher_(sketcher), problem_(sketcher.problem), theta_(theta), posteriors_(sketcher, theta) {
    std::ranges::copy_if(std::views::iota(0, active), std::back_inserter(open_),
                         [&](int k) { return !problem_.is_frozen(k); });
  }

  /// By the divergence between a component's normalised posteriors and its density, the largest first.
  [[nodiscard]] std::vector<int> splits() const {
    Vector divergence(problem_.components());
    for (const int k : open_) {
      const Output output{Output::Kind::gate, k};
      const Vector gate = sketcher_.sample.objective().outputs(theta_, {&output, 1});
      const double mass = product(k, -1);
      for (const int row : sketcher_.all_rows()) {
        const double share = sketcher_.sample.weight(row) * posteriors_.of(k)[row] / mass;
        if (share > 0 && gate[row] > 0) {
          const double log_density = posteriors_.log_densities()[row] + std::log(posteriors_.of(k)[row] / gate[row]);
          divergence[k] += share * (std::log(share) - log_density);
        }
      }
    }
    std::vector<int> ranked = open_;
    std::ranges::stable_sort(ranked, std::greater(), [&](int k) { return divergence[k]; });
    return ranked;
  }

  /// By the cosine between two components' posteriors, the largest first.
  [[nodiscard]] std::vector<Merge> merges() const {
    Vector lengths(problem_.components());
    Vector masses(problem_.components());
    std::vector<Merge> ranked;
    for (const int a : open_) {
      lengths[a] = std::sqrt(product(a, a)) + 1e-300;
      masses[a] = product(a, -1);
      for (const int b : open_ | std::views::take_while([&](int k) { return k < a; })) {
        ranked.push_back(
            {masses[a] > masses[b] ? a : b, masses[a] > masses[b] ? b : a, product(a, b) / lengths[a] / lengths[b]});
      }
    }
    std::ranges::stable_sort(ranked, std::greater(), &Merge::cosine);
    return ranked;
  }

  [[nodiscard]] Draft draft(Draws& draws) const {
    return {problem_.map.to_engine(theta_), posteriors_.draw_groups(draws)};
  }

  void merge(Draft& draft, const Merge& pair) const {
    RowList& rows = draft.groups[pair.kept];
    const double before = weight_of(rows);
    rows.append_range(std::exchange(draft.groups[pair.freed], {}));
    sketcher_.write(pair.kept, rows, draft.coefficients);
    logit(draft, pair.kept) += std::log(weight_of(rows) / before);
  }

  /// One start for each of several ways to divide the rows. Both halves have their parent's gate.
  [[nodiscard]] std::vector<Vector> split(Draft whole, int parent, int freed, Draws& draws) const {
    if (problem_.interchangeable(parent, freed)) {
      auto order = std::views::iota(0, problem_.components()) | std::ranges::to<std::vector>();
      order[freed] = parent;
      whole.coefficients =
          problem_.map.to_engine(problem_.adopt(problem_, problem_.project(whole.coefficients), order));
    }
    const RowList& rows = whole.groups[parent].empty() ? sketcher_.open_rows() : whole.groups[parent];
    const Sketch sketch = sketcher_.fit(parent, rows);
    const int pair[] = {parent, freed};
    const double parents = logit(whole, parent);
    std::vector<Vector> starts;
    for (const int kind : {0, 2, 1, 4, 7, 3}) {
      Draft own{whole.coefficients};
      const std::vector<RowList> halves = partition(sketcher_, rows, sketch, pair, kind, draws);
      for (int half = 0; half < 2; ++half) {
        sketcher_.write(pair[half], halves[half], own.coefficients);
        logit(own, pair[half]) =
            parents + std::log(weight_of(halves[half]) / (weight_of(halves[0]) + weight_of(halves[1])));
      }
      starts.push_back(problem_.project(std::move(own.coefficients)));
    }
    return starts;
  }

 private:
  /// The weighted sum of the products of two posteriors, or of one if `b` is negative.
  [[nodiscard]] double product(int a, int b) const {
    double sum = 0;
    for (const int row : sketcher_.all_rows()) {
      sum += sketcher_.sample.weight(row) * posteriors_.of(a)[row] * (b < 0 ? 1 : posteriors_.of(b)[row]);
    }
    return sum;
  }

  [[nodiscard]] double weight_of(const RowList& rows) const {
    return rows.empty() ? sketcher_.sample.weight(0) : sketcher_.weight_of(rows);
  }

  [[nodiscard]] double& logit(Draft& draft, int k) const {
    return draft.coefficients[problem_.layout.intercept(problem_.layout.first_logit() + k)];
  }

  const Sketcher& sketcher_;
  const Problem& problem_;
  const Vector& theta_;
  Posteriors posteriors_;
  std::vector<int> open_;
};

/// Some steps of EM for the moved components and the gate. Starts that collapse are left out.
std::vector<Vector> fit_moved(std::vector<Vector> starts, std::initializer_list<int> moved, Likelihood& objective) {
  auto others = std::views::iota(0, objective.problem.k()) | std::ranges::to<std::vector>();
  std::erase_if(others, [&](int k) { return std::ranges::contains(moved, k); });
  const auto movable = std::make_shared<const std::vector<bool>>(objective.problem.parameters_outside(others));
  std::vector<Ascent> ascents;
  for (Vector& start : starts) {
    ascents.emplace_back(std::move(start)).movable = movable;
  }
  const auto all =
      ascents | std::views::transform([](Ascent& ascent) { return &ascent; }) | std::ranges::to<std::vector>();
  advance(all, objective, {.tolerance = 0.05, .smoothing = search_smoothing}, 8);
  std::erase_if(ascents, [](const Ascent& ascent) { return !ascent.alive() || ascent.theta.empty(); });
  std::ranges::stable_sort(ascents, std::greater(), &Ascent::score);
  return ascents | std::views::take(3) | std::views::transform(&Ascent::theta) | std::ranges::to<std::vector>();
}

}  // namespace

// A move ranks by the sum of the ranks of its two parts. With two components, the merged one is split again.
bool try_exchanges(const Sketcher& sketcher, const Vector& theta, std::uint64_t seed, const MoveJudge& accept) {
  const Surgeon surgeon(sketcher, theta, sketcher.problem.k());
  const std::vector<Merge> merges = surgeon.merges();
  const std::vector<int> splits = surgeon.splits();
  Draws draws({seed, Purpose::move});
  int tried = 0;
  for (std::size_t ranks = 0; ranks < tried_moves + 2; ++ranks) {
    for (std::size_t rank = 0; rank <= ranks && rank < merges.size() && tried < tried_moves; ++rank) {
      const Merge& pair = merges[rank];
      std::vector<int> parents = splits;
      std::erase_if(parents, [&](int k) { return k == pair.freed || (k == pair.kept && splits.size() > 2); });
      if (ranks - rank >= parents.size() || sketcher.problem.stopped()) {
        continue;
      }
      ++tried;
      const int parent = parents[ranks - rank];
      Draft draft = surgeon.draft(draws);
      surgeon.merge(draft, pair);
      if (accept(fit_moved(surgeon.split(std::move(draft), parent, pair.freed, draws), {pair.kept, pair.freed, parent},
                           sketcher.sample.objective()))) {
        return true;
      }
    }
  }
  return false;
}

bool try_splits(const Sketcher& sketcher, const Problem& smaller, const Vector& theta, std::uint64_t seed,
                const MoveJudge& accept) {
  const Vector padded = with_spare_component(sketcher.problem, smaller, theta);
  const int spare = smaller.k();
  const Surgeon surgeon(sketcher, padded, spare);
  Draws draws({seed, Purpose::move, static_cast<std::uint32_t>(spare)});
  return std::ranges::any_of(surgeon.splits() | std::views::take(tried_moves), [&](int parent) {
    return !smaller.stopped() && accept(fit_moved(surgeon.split(surgeon.draft(draws), parent, spare, draws),
                                                  {parent, spare}, sketcher.sample.objective()));
  });
}

bool try_merges(const Sketcher& sketcher, const Vector& theta, Likelihood& smaller, const MoveJudge& accept) {
  const Problem& problem = sketcher.problem;
  const Surgeon surgeon(sketcher, theta, problem.k());
  Draws draws({});
  return std::ranges::any_of(surgeon.merges() | std::views::take(tried_moves), [&](const Merge& pair) {
    Draft draft = surgeon.draft(draws);
    surgeon.merge(draft, pair);
    auto order = std::views::iota(0, problem.components()) | std::ranges::to<std::vector>();
    order.erase(order.begin() + pair.freed);
    Vector start = smaller.problem.adopt(problem, problem.project(std::move(draft.coefficients)), order);
    return !problem.stopped() &&
           accept(fit_moved({std::move(start)}, {pair.kept - (pair.kept > pair.freed ? 1 : 0)}, smaller));
  });
}

}  // namespace cumix
