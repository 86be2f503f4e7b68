#include "host/search/no_fit.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace cumix {

std::string why_no_fit(const Problem& problem, const std::optional<Ascent>& failure, int starts) {
  std::string names;
  for (const ResponseColumns& response : problem.structure.design.responses) {
    names += (names.empty() ? "" : " and ") + response.name;
  }
  const bool vectors = !problem.structure.vectors.empty();
  names = problem.structure.design.responses.size() > 3
              ? problem.structure.design.responses[0].name + " and the other columns"
              : names;
  const std::string_view single = problem.precision == Precision::float32 ? ", or try --precision double" : "";
  if (!failure) {
    return fmt::format(
        "no valid fit for {}: the likelihood was not finite at any start; look for extreme values, or a link that lets "
        "a parameter leave its range{}",
        names, single);
  }
  if (failure->health.collapse == Collapse::zeros) {
    return fmt::format(
        "no valid fit for {}: a scale shrinks without end on the rows that are 0, so the likelihood has no maximum; to "
        "model the zeros, add --inflate 0",
        names);
  }
  if (problem.sparse() && std::ranges::none_of(problem.penalties, &Penalty::on_path)) {
    return fmt::format(
        "no valid fit for {}: at this lambda the lasso lets in slopes until it fits the rows exactly; raise lambda, or "
        "leave it out to have it chosen",
        names);
  }
  if (problem.k() == 1) {
    return fmt::format(
        "no valid fit for {}: the model fits it exactly, in all rows or in all that share a scale, so the "
        "likelihood has no maximum; {}{}",
        names, vectors ? "look for rows that are all alike, or use fewer terms" : "use fewer terms", single);
  }
  const std::string cause = failure->health.collapse == Collapse::few_rows
                                ? fmt::format(fmt::runtime(vectors ? "fewer than the {} distinct rows that it needs"
                                                                   : "too few distinct rows for its {} parameters"),
                                              own_parameters(problem, failure->health.suspect, failure->theta))
                                : "rows that it fits exactly";
  return fmt::format(
      "no valid fit of {} components for {}: in each of {} starts a component collapsed onto {}. Ties, "
      "outliers or too little data cause this; use a smaller -k, {}another family or more --starts{}",
      problem.k(), names, starts, cause,
      problem.structure.covariates > 0 ? "factor(x) in --covariate-density for a column with few values, "
      : vectors                        ? "a simpler --covariance, --prior default, "
                                       : "",
      single);
}

}  // namespace cumix
