#include "host/search/sketch.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "host/model/penaliser.hpp"
#include "host/search/screening.hpp"

#include "kernels/families/point_mass.hpp"

namespace cumix {

namespace {

/// A predictor's value under another link, from that under the family's own. Roughly, for probit.
double relinked(double eta, Link own, std::optional<Link> link) {
  const double natural = inverse_link(own, eta);
  const double positive = std::fmax(natural, 1e-3 * std::fabs(natural) + 1e-300);
  switch (link.value_or(Link::logit)) {
    case Link::identity:
      return natural;
    case Link::log:
      return std::log(positive);
    case Link::probit:
      return eta / 1.7;
    case Link::cloglog:
      return std::log(-std::log1p(-natural));
    case Link::inverse:
      return natural == 0 ? 0 : 1 / natural;
    case Link::sqrt:
      return std::sqrt(positive);
    case Link::logit:
      break;
  }
  return eta;
}

/// Under the family's own link. A response of 0, which suits no scale, counts as the smallest of the others.
Vector link_responses(const Sample& sample, const Factor& factor) {
  Vector result(sample.rows());
  double lowest = INFINITY;
  for (std::size_t row = 0; row < result.size(); ++row) {
    double data[max_family_data];
    for (int j = 0; j < factor.family->traits.data_count; ++j) {
      data[j] = sample.slot(factor.first_data + j)[row];
    }
    result[row] = factor.family->link_response(data);
    lowest = std::isinf(result[row]) ? lowest : std::fmin(lowest, result[row]);
  }
  std::ranges::replace(result, -HUGE_VAL, std::isinf(lowest) ? 0 : lowest);
  return result;
}

}  // namespace

Sketcher::Sketcher(const Sample& sample)
    : sample(sample), problem(sample.objective().problem), all_rows_(sample.rows()) {
  std::iota(all_rows_.begin(), all_rows_.end(), 0);
  find_masses();
  std::map<std::pair<int, std::optional<Link>>, std::size_t> known;
  for (const Factor& factor : problem.layout.factors) {
    const std::optional<Link> link = problem.layout.predictors[factor.first_predictor].link;
    target_of_.push_back(known.try_emplace({factor.first_data, link}, known.size()).first->second);
    targets_.resize(known.size());
    if (Vector& target = targets_[target_of_.back()]; target.empty()) {
      target = link_responses(sample, factor);
      for (double& eta : target) {
        eta = link ? relinked(eta, factor.family->traits.parameters[0].link, link) : eta;
      }
    }
  }
  for (int k = 0; k < problem.k(); ++k) {
    Sketch sketch{k};
    if (k > 0 && problem.interchangeable(k - 1, k)) {
      sketch.parts = pooled_.back().parts;
    }
    for (auto response = static_cast<int>(sketch.parts.size()); response < problem.scaling.responses.size();
         ++response) {
      const Factor& own = factor(k, response);
      Sketch::Part part;
      for (const Affine& row : problem.layout.coefficients_of(own.first_predictor, std::span(problem.map.engine()))) {
        part.coefficients.push_back(row.constant);
      }
      sketch.parts.push_back(refit(own, part, open_rows_, 1e-6));
    }
    pooled_.push_back(std::move(sketch));
  }
  find_covariates();
}

void Sketcher::find_covariates() {
  covariates_.resize(problem.structure.design.columns.size());
  std::iota(covariates_.begin(), covariates_.end(), 0);
  constexpr std::size_t promising = 8;
  if (const std::vector<int> candidates = lasso_columns(problem, 0); candidates.size() > 3 * promising) {
    const std::set<int> all(candidates.begin(), candidates.end());
    std::erase_if(covariates_, [&](int column) { return all.contains(column); });
    const Vector left = residuals(factor(0, 0), pooled_[0].parts[0].coefficients, open_rows_);
    std::ranges::copy(strongest_columns(sample, candidates, open_rows_, left, promising, 0, true),
                      std::back_inserter(covariates_));
  }
  const std::vector<int>& gate = problem.structure.terms(problem.structure.roles.back()).columns;
  covariates_.insert(covariates_.end(), gate.begin(), gate.end());
}

void Sketcher::find_masses() {
  mass_at_.assign(all_rows_.size(), -1);
  for (int k = problem.k(); k < problem.components(); ++k) {
    Vector log_probability(all_rows_.size());
    for (int response = 0; response < problem.scaling.responses.size(); ++response) {
      add_scaled(log_probability, 1,
                 sample.slot(factor(k, response).first_data + families::PointMass::log_probability));
    }
    average_groups(log_probability);
    for (const int row : all_rows_) {
      mass_at_[row] = std::isfinite(log_probability[row]) ? k : mass_at_[row];
    }
  }
  std::ranges::copy_if(all_rows_, std::back_inserter(open_rows_),
                       [&](int row) { return mass_at_[row] < 0 || problem.layout.exclusive == 0; });
  open_rows_ = open_rows_.empty() ? all_rows_ : open_rows_;
}

const Factor& Sketcher::factor(int component, int response) const {
  return problem.layout.factors[component * problem.scaling.responses.size() + response];
}

int Sketcher::width(int component) const {
  double widest = 0;
  for (int response = 0; response < problem.scaling.responses.size(); ++response) {
    widest = std::fmax(widest, problem.width(factor(component, response).first_predictor, {}, false));
  }
  return static_cast<int>(std::ceil(widest));
}

void Sketcher::average_groups(std::span<double> values) const {
  const std::span<const Row> starts = sample.group_starts();
  for (std::size_t group = 1; group < starts.size(); ++group) {
    const std::span<double> own = values.subspan(starts[group - 1], starts[group] - starts[group - 1]);
    std::ranges::fill(own, std::accumulate(own.begin(), own.end(), 0.0) / static_cast<double>(own.size()));
  }
}

RowList Sketcher::with_groups(RowList rows) const {
  if (sample.group_starts().empty()) {
    return rows;
  }
  Vector marks(sample.rows());
  for (const int row : rows) {
    marks[row] = 1;
  }
  average_groups(marks);
  rows = all_rows_;
  std::erase_if(rows, [&](int row) { return marks[row] == 0; });
  return rows;
}

double Sketcher::weight_of(std::span<const int> rows) const {
  return std::accumulate(rows.begin(), rows.end(), 0.0, [&](double sum, int row) { return sum + sample.weight(row); });
}

Vector Sketcher::residuals(const Factor& factor, const Vector& coefficients, std::span<const int> rows) const {
  const std::vector<int>& columns = problem.layout.columns(factor.first_predictor);
  const Vector& target = targets_[target_of_[&factor - problem.layout.factors.data()]];
  Vector result(rows.size());
  std::ranges::transform(rows, result.begin(), [&](int row) { return target[row] - coefficients[0]; });
  for (std::size_t j = 0; j < columns.size(); ++j) {
    const std::span<const double> x = sample.slot(columns[j]);
    if (coefficients[j + 1] == 0) {
      continue;
    }
    if (rows.data() == all_rows_.data() && rows.size() == all_rows_.size()) {
      add_scaled(result, -coefficients[j + 1], x);
      continue;
    }
    for (std::size_t i = 0; i < rows.size(); ++i) {
      result[i] -= coefficients[j + 1] * x[rows[i]];
    }
  }
  return result;
}

Vector Sketcher::residuals(const Sketch& sketch, int response) const {
  return residuals(factor(sketch.component, response), sketch.parts[response].coefficients, all_rows_);
}

/// `used` degrees of freedom went into the fit.
double Sketcher::variance(std::span<const double> residuals, std::span<const int> rows, double used) const {
  double sum = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    sum += sample.weight(rows[i]) * residuals[i] * residuals[i];
  }
  const auto count = static_cast<double>(rows.size());
  return sum / weight_of(rows) * count / std::fmax(count - used, 1);
}

/// Adds the quadratic penalties to the normal equations of a change in the listed coefficients.
void Sketcher::add_penalties(const Factor& factor, std::span<const int> entries, const Sketch::Part& part, double rows,
                             double mean_weight, Matrix& normal, Vector& change) const {
  const auto coefficients = problem.layout.coefficients_of(factor.first_predictor, std::span(problem.map.engine()));
  std::map<int, int> places;
  for (int j = 1; j < entries.size(); ++j) {
    std::ranges::for_each(coefficients[entries[j]].terms,
                          [&](const Affine::Term& term) { places[term.parameter] = j; });
  }
  Vector weights(problem.layout.predictors.size());
  weights[factor.first_predictor] = rows * mean_weight / part.variance;
  Penaliser(problem, weights).each_quadratic([&](int row, int column, double value) {
    if (places.contains(row)) {
      const double entry = value * part.variance / mean_weight;
      normal(places[row], places[column]) += entry;
      change[places[row]] -= entry * part.coefficients[entries[places[column]]];
    }
  });
}

/// Moves the listed coefficients by a ridge regression of the residuals. The ridge is worth so many rows.
void Sketcher::regress(const Factor& factor, std::span<const int> entries, std::span<const int> rows, double ridge,
                       Sketch::Part& part) const {
  const std::vector<int>& columns = problem.layout.columns(factor.first_predictor);
  const auto width = static_cast<int>(entries.size());
  const double mean_weight = weight_of(rows) / static_cast<double>(rows.size());
  Matrix normal(width);
  problem.add_gram(problem.layout.predictors[factor.first_predictor].block, entries, ridge, normal);
  normal(0, 0) = 0;
  Vector change(width);
  constexpr std::size_t strip = 512;
  Vector array;
  for (std::size_t first = 0; first < rows.size(); first += strip) {
    const std::span<const int> some = rows.subspan(first, std::min(strip, rows.size() - first));
    const Vector left = residuals(factor, part.coefficients, some);
    array.resize(some.size() * (width + 1));
    for (std::size_t i = 0; i < some.size(); ++i) {
      array[i] = std::sqrt(sample.weight(some[i]) / mean_weight);
      array[width * some.size() + i] = array[i] * left[i];
    }
    for (int j = 1; j < width; ++j) {
      const std::span<const double> x = sample.slot(columns[entries[j] - 1]);
      for (std::size_t i = 0; i < some.size(); ++i) {
        array[j * some.size() + i] = array[i] * x[some[i]];
      }
    }
    const Matrix products = gram(array, some.size());
    for (int j = 0; j < width; ++j) {
      add_scaled(normal.column(j), 1, products.column(j));
    }
    add_scaled(change, 1, products.column(width));
  }
  if (!problem.penalties.empty()) {
    add_penalties(factor, entries, part, static_cast<double>(rows.size()), mean_weight, normal, change);
  }
  if (cholesky(normal, 1e-12 * static_cast<double>(rows.size()))) {
    solve_lower(normal, change);
    solve_lower_transposed(normal, change);
    for (int j = 0; j < width; ++j) {
      part.coefficients[entries[j]] += change[j];
    }
  }
}

/// A lasso's columns come in only if they stand out, a few at a time.
Sketch::Part Sketcher::refit(const Factor& factor, Sketch::Part part, std::span<const int> rows, double ridge) const {
  const std::vector<int>& columns = problem.structure.terms(problem.structure.roles[factor.first_predictor]).columns;
  const auto entry_of = [&](int column) {
    return 1 + static_cast<int>(std::ranges::find(columns, column) - columns.begin());
  };
  std::vector<int> waiting = lasso_columns(problem, factor.first_predictor);
  std::vector<int> entries(columns.size() + 1);
  std::iota(entries.begin(), entries.end(), 0);
  for (const int column : waiting) {
    part.coefficients[entry_of(column)] = 0;
    entries[entry_of(column)] = -1;
  }
  std::erase(entries, -1);
  double width = problem.width(factor.first_predictor, {}, false);
  const double threshold = std::sqrt(2 * std::log(static_cast<double>(waiting.size()) + 1));
  regress(factor, entries, rows, ridge, part);
  for (int round = 0; round < 4 && !waiting.empty(); ++round) {
    const std::vector<int> strongest = strongest_columns(
        sample, waiting, rows, residuals(factor, part.coefficients, rows), rows.size() / 30, threshold, false);
    if (strongest.empty()) {
      break;
    }
    std::ranges::transform(strongest, std::back_inserter(entries), entry_of);
    std::erase_if(waiting, [&](int column) { return std::ranges::count(strongest, column) > 0; });
    width += static_cast<double>(strongest.size());
    regress(factor, entries, rows, ridge, part);
  }
  // Rows that lie on the fit say nothing of the scale, and a start on a spike is wasted.
  const double found = variance(residuals(factor, part.coefficients, rows), rows, width);
  const bool informative =
      static_cast<double>(rows.size()) > width && found > 1e-18 * std::fmin(part.variance, 1) && std::isfinite(found);
  part.variance = informative ? found : 0.1 * std::fmin(part.variance, 1);
  return part;
}

Sketch Sketcher::fit(int component, std::span<const int> rows) const {
  Sketch sketch = pooled_[component];
  for (int response = 0; response < sketch.parts.size() && !rows.empty(); ++response) {
    const Factor& own = factor(component, response);
    sketch.parts[response] = refit(own, sketch.parts[response], rows, own.family->traits.continuous() ? 1e-6 : 0.02);
  }
  return sketch;
}

Sketch Sketcher::read(int component, std::span<const double> coefficients, std::span<const int> rows) const {
  Sketch sketch = pooled_[component];
  for (int response = 0; response < sketch.parts.size(); ++response) {
    const Factor& own = factor(component, response);
    Sketch::Part& part = sketch.parts[response];
    std::ranges::copy(problem.layout.coefficients_of(own.first_predictor, coefficients), part.coefficients.begin());
    if (const double found = variance(residuals(own, part.coefficients, rows), rows, 0); found > 0) {
      part.variance = found;
    }
  }
  return sketch;
}

Start Sketcher::start_of(const Factor& factor, const Sketch::Part& part) const {
  const std::optional<Link> link = problem.layout.predictors[factor.first_predictor].link;
  double lines[3] = {part.coefficients[0], 1};
  if (link) {
    LinkStage{*link, factor.family->traits.parameters[0].link, 0, 1}(+lines, 1.0);
  }
  const double slope = std::isfinite(lines[1]) && lines[1] != 0 ? lines[1] : 1;
  Start start = factor.family->start(std::isfinite(lines[0]) ? lines[0] : 0, part.variance * slope * slope);
  // Under another link, a shift could take rows out of the parameter's range.
  start.shift = link ? 0 : start.shift;
  return start;
}

void Sketcher::write(const Sketch& sketch, std::span<double> coefficients) const {
  for (int response = 0; response < sketch.parts.size(); ++response) {
    const Factor& own = factor(sketch.component, response);
    const Start start = start_of(own, sketch.parts[response]);
    const std::span<double> first = all_coefficients_of(problem.layout, own.first_predictor, coefficients);
    std::ranges::fill(first, 0);
    std::ranges::copy(sketch.parts[response].coefficients, first.begin());
    first[0] += start.shift;
    for (int j = 1; j < own.family->traits.parameter_count; ++j) {
      const std::span<double> shape = all_coefficients_of(problem.layout, own.first_predictor + j, coefficients);
      std::ranges::fill(shape, 0);
      shape[0] = relinked(start.shapes[j - 1], own.family->traits.parameters[j].link,
                          problem.layout.predictors[own.first_predictor + j].link);
    }
  }
}

Vector Sketcher::distances(const Sketch& sketch, bool scaled) const {
  Vector result(sample.rows());
  for (int response = 0; response < sketch.parts.size(); ++response) {
    const double variance = (scaled ? sketch : pooled_[sketch.component]).parts[response].variance;
    const double precision = 1 / variance;
    const double log_variance = scaled ? std::log(variance) : 0;
    const Vector left = residuals(sketch, response);
    for (std::size_t row = 0; row < result.size(); ++row) {
      result[row] += left[row] * left[row] * precision + log_variance;
    }
  }
  average_groups(result);
  return result;
}

RowList lowest_of(RowList rows, std::span<const double> keys, std::size_t count) {
  if (count < rows.size()) {
    const auto key = [&](int row) { return std::pair(std::isnan(keys[row]) ? HUGE_VAL : keys[row], row); };
    std::ranges::nth_element(rows, rows.begin() + static_cast<std::ptrdiff_t>(count), {}, key);
    rows.resize(count);
  }
  return rows;
}

}  // namespace cumix
