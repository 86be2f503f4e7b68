#include "host/model/extremes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include <map>
#include "host/model/recipe.hpp"

namespace cumix {
namespace {

constexpr double least_gap = 10;

/// Those that are numbers without a bound.
std::vector<int> open_responses(const Structure& structure) {
  std::vector<int> responses;
  for (int response = 0; response < std::ssize(structure.families); ++response) {
    const Family& family = *structure.families[response][0];
    if (family.traits.support <= Support::count && family.traits.support != Support::unit &&
        &family != &coordinate_family()) {
      responses.push_back(response);
    }
  }
  return responses;
}

/// The largest ratio of neighbours among the ten greatest distances from the centre, which are at least `least`.
double widest_gap(const Expression& value, double centre, double least, const Scanner& scanner) {
  constexpr std::size_t most = 10'000;
  const Expression distance = unary(binary(value, constant_expression(centre), Op::subtract), {Op::abs});
  std::vector<double> far;
  for (double floor = least; far.empty() || far.size() > most; floor *= 4) {
    far =
        scanner.distinct(binary(binary(constant_expression(floor), distance, Op::less), distance, Op::multiply), most);
    far[0] = floor;
  }
  double gap = 0;
  for (std::size_t i = far.size() - std::min(far.size() - 1, 10UZ); i < far.size(); ++i) {
    gap = std::fmax(gap, far[i] / far[i - 1]);
  }
  return gap;
}

/// The sums rule out most columns, and so spare them the sweeps.
std::optional<Outlier> outlier_in(const DesignColumn& column, const ColumnSums& sums, std::size_t j,
                                  const Scanner& scanner) {
  const bool above = sums.maximum[j] - sums.mean[j] >= sums.mean[j] - sums.minimum[j];
  const double value = above ? sums.maximum[j] : sums.minimum[j];
  const bool indicator = sums.minimum[j] == 0 && sums.maximum[j] == 1;
  if (indicator || sums.rows < 10 ||
      (std::isfinite(sums.deviation[j]) &&
       std::fabs(value - sums.mean[j]) <= 0.3 * std::sqrt(sums.rows) * sums.deviation[j])) {
    return std::nullopt;
  }
  std::vector<double> sample = scanner.spread(column.value, 1000);
  std::ranges::sort(sample);
  const std::size_t tail = std::max(sample.size() / 20, 1UZ);
  Outlier outlier{"", column.name, value, sample[tail], sample[sample.size() - 1 - tail]};
  const double range = outlier.high - outlier.low;
  const double centre = sample[sample.size() / 2];
  if (range == 0 || std::fabs(value - centre) < least_gap * range) {
    return std::nullopt;
  }
  outlier.gap = widest_gap(column.value, centre, range, scanner);
  return outlier.gap >= least_gap ? std::optional(outlier) : std::nullopt;
}

}  // namespace

std::string Outlier::account(const Structure& structure) const {
  const FamilyTraits* const traits = response >= 0 ? &structure.families[response][0]->traits : nullptr;
  const VectorResponse* const vector = response >= 0 ? structure.vector_of(response) : nullptr;
  const bool heavy = (traits != nullptr && traits->power_tail != PowerTail::none) ||
                     (vector != nullptr && vector->kind == VectorKind::student);
  const std::string_view other = traits == nullptr                ? ", or transform the column, as with log()"
                                 : heavy || !traits->continuous() ? ""
                                 : vector != nullptr              ? ", or use the heavy tails of --family mvt"
                                 : traits->support == Support::real
                                     ? ", or use the heavy tails of --family student_t"
                                     : ", or model its logarithm with --family student_t";
  return fmt::format(
      "{}: {} is {:.6g}, where nine rows in ten are from {:.4g} to {:.4g}; correct that cell or write NA in it{}",
      place, name, value, low, high, other);
}

std::optional<Outlier> find_outlier(const Structure& structure, const ColumnSums& sums, const Scanner& scanner,
                                    const Table& table) {
  std::optional<Outlier> furthest;
  const Expression* values = nullptr;
  const auto consider = [&](const DesignColumn& column, const ColumnSums& own, std::size_t j, int response) {
    if (std::optional<Outlier> found = outlier_in(column, own, j, scanner);
        found && (!furthest || found->gap > furthest->gap)) {
      found->response = response;
      furthest = std::move(found);
      values = &column.value;
    }
  };
  const Design& design = structure.design;
  const std::vector<int> responses = open_responses(structure);
  const auto value_of = [&](int response) { return design.responses[response].values[0].value; };
  if (!responses.empty()) {
    const ColumnSums own =
        scanner.sums(responses | std::views::transform(value_of) | std::ranges::to<std::vector>(), false);
    for (const auto [j, response] : responses | std::views::enumerate) {
      consider(design.responses[response].values[0], own, j, response);
    }
  }
  std::set<int> columns;
  for (const Terms& terms : design.terms) {
    columns.insert_range(terms.plain_columns());
  }
  for (const int column : columns) {
    consider(design.columns[column], sums, column, -1);
  }
  if (furthest) {
    const Expression differs = negation(unary(*values, {Op::is_level, 0, furthest->value}));
    const std::optional<Offence> offence = scanner.first_failing(differs, *values);
    furthest->place = offence ? table.place(offence->row) : table.origin();
  }
  return furthest;
}

// A covariate is scaled by its deviation, so the outlier squeezes the other rows together. A component without that row
// then has a curvature whose condition is the square of the gap. A family without a scale cannot widen to meet a
// response, whose term then swamps all the others.
void refuse_if_crushing(const Outlier& outlier, const Structure& structure, Precision precision) {
  const bool single = precision == Precision::float32;
  const auto crushes = [&](bool in_single) {
    if (outlier.response < 0) {
      return structure.components > 1 && outlier.gap > (in_single ? 1e4 : 1e6);
    }
    return structure.families[outlier.response][0]->traits.parameter_count == 1 &&
           outlier.gap > (in_single ? 1e7 : 1e15);
  };
  if (crushes(single)) {
    throw NoFitError(fmt::format("one row is so far out that it leaves too few digits to fit the others. {}{}",
                                 outlier.account(structure),
                                 single && !crushes(false) ? ", or use --precision double" : ""));
  }
}

void check_single_precision(const Structure& structure, const Scaling& scaling, const Scanner& scanner,
                            const Table& table) {
  for (const int response : open_responses(structure) | std::views::take(32)) {
    const DesignColumn& y = structure.design.responses[response].values[0];
    if (!structure.families[response][0]->traits.continuous()) {
      // The rounding of a log mean is then a tenth of a Poisson's standard deviation.
      if (const auto offence = scanner.first_failing(binary(y.value, constant_expression(1e10), Op::less), y.value)) {
        throw NoFitError(
            fmt::format("{}: {} is {}, which is too large a count for single precision; use --precision double",
                        table.place(offence->row), y.name, offence->value));
      }
      continue;
    }
    const Standardisation by = scaling.responses[response];
    const std::set<double> exact(std::from_range, scanner.spread(y.value, 1000));
    std::map<float, std::size_t> merged;
    std::size_t most = 0;
    for (const double value : exact) {
      most = std::max(most, ++merged[static_cast<float>((value - by.centre) / by.scale)]);
    }
    if (most > std::max(exact.size() / 40, 8UZ)) {
      throw NoFitError(fmt::format(
          "single precision cannot tell the values of {} apart, since they lie in clusters that are narrow for their "
          "size; use --precision double",
          y.name));
    }
  }
}

}  // namespace cumix
