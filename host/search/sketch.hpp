#pragma once

#include <memory>
#include <span>
#include <vector>

#include "host/search/draws.hpp"
#include "host/search/sample.hpp"

// Rough fits of components to sets of a sample's rows, from which starts are made. Each is a least-squares fit to the
// response on the link scale, which needs no iteration and cannot diverge.

namespace cumix {

using RowList = std::vector<int>;

/// One component, roughly.
struct Sketch {
  struct Part {
    Vector coefficients;  ///< Of the factor's first predictor, as the engine has them.
    double variance = 1;
  };

  int component = 0;
  std::vector<Part> parts;  ///< By response.
};

class Sketcher {
 public:
  explicit Sketcher(const Sample& sample);

  const Sample& sample;
  const Problem& problem;

  [[nodiscard]] const RowList& all_rows() const { return all_rows_; }

  /// The rows that no point mass claims for itself; all, if that leaves none.
  [[nodiscard]] const RowList& open_rows() const { return open_rows_; }

  /// The point mass that could explain the row and its group, as a component; or -1.
  [[nodiscard]] int mass_at(int row) const { return mass_at_[row]; }

  /// The component fitted to every open row.
  [[nodiscard]] const Sketch& pooled(int component) const { return pooled_[component]; }

  /// What the rows leave open stays as in the pooled fit.
  [[nodiscard]] Sketch fit(int component, std::span<const int> rows) const;

  /// The component as it is in these engine coefficients, with the variance that it has in these rows.
  [[nodiscard]] Sketch read(int component, std::span<const double> coefficients, std::span<const int> rows) const;

  /// Fits the component to the rows, and writes it into engine coefficients. Shapes other than a scale are constant.
  void write(int component, std::span<const int> rows, std::span<double> coefficients) const;

  /// Whether some location has a scale with covariates.
  [[nodiscard]] bool scales_vary() const;

  /// Multiplies the slopes of such log scales by a factor, holding the value that is `lift` deviations above their
  /// mean.
  void soften(int component, double factor, double lift, std::span<double> coefficients) const;

  /// Adds noise of this standard deviation to the coefficients of such log scales, and in their units to the
  /// locations'.
  void shake(int component, double size, Draws& draws, std::span<double> coefficients) const;

  /// For every row of the sample.
  [[nodiscard]] Vector residuals(const Sketch& sketch, int response) const;
  [[nodiscard]] Vector residuals(const Sketch& sketch, int response, std::span<const int> rows) const;

  /// For every row: squared residuals over their variances, and if `scaled` the logarithms of those, summed over the
  /// responses and averaged over its group.
  [[nodiscard]] Vector distances(const Sketch& sketch, bool scaled = true) const;

  /// The most effective coefficients that a first predictor of the component has.
  [[nodiscard]] int width(int component) const;

  /// The design columns that some predictor reads; those of the gate twice, since they are meant to separate. Of a wide
  /// lasso's, only the promising.
  [[nodiscard]] const std::vector<int>& covariates() const { return covariates_; }

  /// Replaces each row's value by the mean of its group, if there are groups.
  void average_groups(std::span<double> values) const;

  /// The rows with all the others of their groups.
  [[nodiscard]] RowList with_groups(RowList rows) const;

  [[nodiscard]] double weight_of(std::span<const int> rows) const;

 private:
  void find_masses();
  void normalise_directions();
  [[nodiscard]] const Factor& factor(int component, int response) const;
  /// Under the family's own links.
  [[nodiscard]] Start start_of(const Factor& factor, const Sketch::Part& part) const;
  [[nodiscard]] Sketch::Part refit(const Factor& factor, Sketch::Part part, std::span<const int> rows,
                                   double ridge) const;
  [[nodiscard]] bool varies(const Factor& factor) const;
  Sketch::Part distrust_wild_rows(const Factor& factor, Sketch::Part part);
  /// With the trust of a response, unless that is -1.
  [[nodiscard]] Vector weights(int response, std::span<const int> rows) const;
  void add_scale_slopes(const Factor& factor, const Sketch::Part& part, std::span<const int> rows,
                        std::span<double> coefficients) const;
  void find_covariates();
  [[nodiscard]] Vector residuals(const Factor& factor, const Vector& coefficients, std::span<const int> rows) const;
  [[nodiscard]] double variance(const Factor& factor, const Vector& coefficients, std::span<const int> rows,
                                double used) const;

  RowList all_rows_;
  RowList open_rows_;
  std::vector<int> mass_at_;
  std::vector<Vector> targets_;         ///< The responses on each link scale that is in use.
  std::vector<std::size_t> target_of_;  ///< By factor.
  std::vector<Vector> trust_;           ///< By response: empty, or a factor of each row's weight in a fit.
  std::vector<Sketch> pooled_;
  std::vector<int> covariates_;
};

/// The `count` rows with the lowest keys, in no order. `keys` is indexed by row.
RowList lowest_of(RowList rows, std::span<const double> keys, std::size_t count);

}  // namespace cumix
