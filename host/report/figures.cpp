#include "host/report/figures.hpp"

#include <fmt/format.h>

namespace cumix {

Figures make_figures(const Fitted& fitted, const ShownRows* rows, std::span<const std::string> along) {
  Figures all;
  if (rows != nullptr) {
    all.notes = rows->notes();
    drawing::add_curves(*rows, along, all);
    drawing::add_clusters(*rows, all);
    drawing::add_checks(*rows, all);
  }
  drawing::add_estimates(fitted, all);
  drawing::add_effects(fitted, all);
  drawing::add_search(fitted.summary, all);
  if (fitted.structure.components > drawing::most_components) {
    all.notes.push_back(fmt::format("Curves and estimates are those of the {} heaviest of {} components.",
                                    drawing::most_components, fitted.structure.components));
  }
  return all;
}

}  // namespace cumix
