#include "host/search/sketch.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <set>
#include <utility>

#include "host/search/regression.hpp"
#include "host/search/screening.hpp"

#include "host/search/joint_sketch.hpp"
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
    case Link::atanh:
      break;
  }
  return eta;
}

/// A heavy tail can explain a few wild rows, but least squares would see nothing else.
void rein_in(Vector& values) {
  const auto few = std::ssize(values) < 20 ? 0 : 2 + std::ssize(values) / 200;
  Vector sorted = values;
  std::ranges::nth_element(sorted, sorted.begin() + few);
  const double low = sorted[few];
  std::ranges::nth_element(sorted, sorted.end() - 1 - few);
  const double high = sorted.end()[-1 - few];
  for (double& value : values) {
    value = high > low ? std::clamp(value, low - 3 * (high - low), high + 3 * (high - low)) : value;
  }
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
  const VectorResponse* const vector = sample.objective().problem.structure.vector_of(factor.response);
  if (factor.family->traits.power_tail != PowerTail::none ||
      (vector != nullptr && vector->kind == VectorKind::student)) {
    rein_in(result);
  }
  return result;
}

}  // namespace

Sketcher::Sketcher(const Sample& sample)
    : sample(sample), problem(sample.objective().problem), all_rows_(sample.rows()) {
  std::iota(all_rows_.begin(), all_rows_.end(), 0);
  find_masses();
  trust_.resize(problem.scaling.responses.size());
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
  normalise_directions();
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
      part = refit(own, part, open_rows_, 1e-6);
      sketch.parts.push_back(varies(own) ? distrust_wild_rows(own, std::move(part)) : std::move(part));
    }
    pooled_.push_back(std::move(sketch));
  }
  find_covariates();
}

void Sketcher::normalise_directions() {
  for (const VectorResponse& vector : problem.structure.vectors) {
    if (vector.kind != VectorKind::direction) {
      continue;
    }
    Vector squares(all_rows_.size());
    for (int response = vector.first; response <= vector.last(); ++response) {
      std::ranges::transform(squares, targets_[target_of_[response]], squares.begin(),
                             [](double sum, double y) { return sum + y * y; });
    }
    for (int response = vector.first; response <= vector.last(); ++response) {
      Vector& target = targets_[target_of_[response]];
      std::ranges::transform(target, squares, target.begin(),
                             [](double y, double square) { return y / std::sqrt(square); });
    }
  }
}

bool Sketcher::varies(const Factor& factor) const {
  const int scale = factor.first_predictor + 1;
  return factor.family->traits.location_scale && !problem.layout.predictors[scale].link &&
         problem.layout.columns(scale).size() > lasso_columns(problem, scale).size();
}

/// A scale with covariates can span many orders of magnitude, and least squares would see only its largest rows.
Sketch::Part Sketcher::distrust_wild_rows(const Factor& factor, Sketch::Part part) {
  for (int round = 0; round < 8; ++round) {
    Vector sizes = residuals(factor, part.coefficients, all_rows_);
    std::ranges::transform(sizes, sizes.begin(), [](double residual) { return std::fabs(residual); });
    const RowList lower = lowest_of(open_rows_, sizes, (open_rows_.size() + 1) / 2);
    const double usual = 3 * sizes[std::ranges::max(lower, {}, [&](int row) { return sizes[row]; })] + 1e-12;
    std::ranges::transform(sizes, sizes.begin(), [&](double size) { return 1 / (1 + size * size / (usual * usual)); });
    trust_[factor.response] = std::move(sizes);
    part = refit(factor, std::move(part), open_rows_, 1e-6);
  }
  return part;
}

Vector Sketcher::weights(int response, std::span<const int> rows) const {
  Vector result(rows.size());
  std::ranges::transform(rows, result.begin(), [&](int row) {
    return sample.weight(row) * (response < 0 || trust_[response].empty() ? 1 : trust_[response][row]);
  });
  return result;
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

bool Sketcher::scales_vary() const {
  return std::ranges::any_of(trust_, [](const Vector& trust) { return !trust.empty(); });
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

const Factor& Sketcher::factor(int component, int response) const { return problem.layout.factor(component, response); }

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

Vector Sketcher::residuals(const Sketch& sketch, int response) const { return residuals(sketch, response, all_rows_); }

Vector Sketcher::residuals(const Sketch& sketch, int response, std::span<const int> rows) const {
  return residuals(factor(sketch.component, response), sketch.parts[response].coefficients, rows);
}

/// `used` degrees of freedom went into the fit.
double Sketcher::variance(const Factor& factor, const Vector& coefficients, std::span<const int> rows,
                          double used) const {
  const Vector left = residuals(factor, coefficients, rows);
  const Vector weight = weights(factor.response, rows);
  double sum = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    sum += weight[i] * left[i] * left[i];
  }
  const auto count = static_cast<double>(rows.size());
  return sum / std::accumulate(weight.begin(), weight.end(), 0.0) * count / std::fmax(count - used, 1);
}

/// A lasso's columns come in only if they stand out, a few at a time.
Sketch::Part Sketcher::refit(const Factor& factor, Sketch::Part part, std::span<const int> rows, double ridge) const {
  Regression regression(sample, factor.first_predictor, rows, weights(factor.response, rows), ridge);
  std::vector<int> waiting = lasso_columns(problem, factor.first_predictor);
  for (const int column : waiting) {
    part.coefficients[regression.entry_of(column)] = 0;
  }
  double width = problem.width(factor.first_predictor, {}, false);
  const double threshold = std::sqrt(2 * std::log(static_cast<double>(waiting.size()) + 1));
  regression.move(part.coefficients, residuals(factor, part.coefficients, rows), part.variance);
  // At a given lambda, a small scale lets in more slopes, which shrink it further. A lone component has the best chance
  // of a maximum from the largest scale.
  const bool screens = problem.k() > 1 || std::ranges::any_of(problem.penalties, &Penalty::on_path);
  for (int round = 0; round < 4 && screens && !waiting.empty(); ++round) {
    const Vector left = residuals(factor, part.coefficients, rows);
    const std::vector<int> strongest =
        strongest_columns(sample, waiting, rows, left, rows.size() / 30, threshold, false);
    if (strongest.empty()) {
      break;
    }
    regression.admit(strongest);
    std::erase_if(waiting, [&](int column) { return std::ranges::count(strongest, column) > 0; });
    width += static_cast<double>(strongest.size());
    regression.move(part.coefficients, left, part.variance);
  }
  // Rows that lie on the fit say nothing of the scale, and a start on a spike is wasted.
  const double found = variance(factor, part.coefficients, rows, width);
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
    if (const double found = variance(own, part.coefficients, rows, 0); found > 0) {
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

/// Regresses the logarithms of the residuals, in units of their standard deviation, on the scale's columns.
void Sketcher::add_scale_slopes(const Factor& factor, const Sketch::Part& part, std::span<const int> rows,
                                std::span<double> coefficients) const {
  Vector logs = residuals(factor, part.coefficients, rows);
  std::ranges::transform(logs, logs.begin(), [&](double residual) {
    return 0.5 * std::log(residual * residual / part.variance + 1e-4) + 0.6;
  });
  Vector change(1 + problem.layout.columns(factor.first_predictor + 1).size());
  Regression(sample, factor.first_predictor + 1, rows, weights(-1, rows), 20).move(change, logs, 1);
  add_scaled(coefficients.first(change.size()), 1, change);
}

void Sketcher::write(int component, std::span<const int> rows, std::span<double> coefficients) const {
  const Sketch sketch = fit(component, rows);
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
      shape[0] = relinked(j < max_law_parameters ? start.shapes[j - 1] : 0, own.family->traits.parameters[j].link,
                          problem.layout.predictors[own.first_predictor + j].link);
      if (j == 1 && varies(own) && std::ssize(rows) > 4 * width(component)) {
        add_scale_slopes(own, sketch.parts[response], rows, shape);
      }
    }
  }
  sketch_jointly(*this, sketch, rows, coefficients);
}

void Sketcher::soften(int component, double factor, double lift, std::span<double> coefficients) const {
  for (int response = 0; response < problem.scaling.responses.size(); ++response) {
    if (const Factor& own = this->factor(component, response); varies(own)) {
      const std::span<double> shape = all_coefficients_of(problem.layout, own.first_predictor + 1, coefficients);
      const double intercept = std::exchange(shape[0], 0);
      const double spread = problem.size_of(own.first_predictor + 1, coefficients);
      scale(shape, factor);
      shape[0] = intercept + lift * (1 - factor) * spread;
    }
  }
}

void Sketcher::shake(int component, double size, Draws& draws, std::span<double> coefficients) const {
  for (int response = 0; response < problem.scaling.responses.size(); ++response) {
    if (const Factor& own = factor(component, response); varies(own)) {
      const std::span<double> log_scale = problem.layout.coefficients_of(own.first_predictor + 1, coefficients);
      const auto add_noise = [&](std::span<double> values, double unit) {
        for (double& value : values) {
          value += value == 0 ? 0 : unit * size * std::numbers::sqrt3 * draws.between(-1, 1);
        }
      };
      add_noise(problem.layout.coefficients_of(own.first_predictor, coefficients), 0.5 * std::exp(log_scale[0]));
      add_noise(log_scale, 1);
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
