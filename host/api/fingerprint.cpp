#include "host/api/fingerprint.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cumix/cumix.hpp"
#include "host/model/model_file.hpp"
#include "kernels/cluster/ranks.hpp"

namespace cumix {

std::uint64_t fingerprint_of(const Description& description, const Options& options) {
  const Options& o = options;
  const auto facts = std::tuple(version(), o.precision, o.solver, o.starts, o.seed, o.start_labels, o.start_posteriors,
                                o.freeze, o.batch_size.value_or(-1), o.learning_rate.value_or(-1), o.schedule,
                                o.momentum.value_or(-1), o.weight_decay.value_or(-1), o.clip.value_or(-1),
                                o.validation_split.value_or(-1), o.validation.has_value());
  return hashed(hashed(0, fmt::format("{}", facts)), description_json(description));
}

// A sum over the rows changes with any cell, and one of products with the way that cells pair up.
std::uint64_t fingerprint_of(std::uint64_t so_far, const Scanner& scanner, const RowRecipe& recipe,
                             const ColumnSums& sums) {
  constexpr std::size_t partners = 4;
  std::vector<Expression> others = recipe.expressions();
  const std::size_t known = sums.mean.size();
  others.erase(others.begin() + static_cast<std::ptrdiff_t>(std::min(known, partners)),
               others.begin() + static_cast<std::ptrdiff_t>(known));
  const ColumnSums more = scanner.sums(others, true);
  for (const ColumnSums* own : {&sums, &more}) {
    for (const std::vector<double>* part : {&own->mean, &own->deviation, &own->correlation}) {
      so_far = hashed(so_far + own->rows, as_text(*part));
    }
  }
  for (const Expression& column : others | std::views::take(partners + 2)) {
    so_far = hashed(so_far, as_text(scanner.spread(column, 10'000)));
  }
  return so_far;
}

}  // namespace cumix
