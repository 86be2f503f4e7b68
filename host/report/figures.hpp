#pragma once

#include <span>
#include <string>

#include "cumix/figure.hpp"
#include "host/report/shown_rows.hpp"

namespace cumix {

/// All that apply, in the order of a page. `rows` may be null.
Figures make_figures(const Fitted& fitted, const ShownRows* rows, std::span<const std::string> along);

// Each adds its kinds of figure, where they apply.
namespace drawing {

void add_curves(const ShownRows& rows, std::span<const std::string> along, Figures& all);
void add_clusters(const ShownRows& rows, Figures& all);
void add_checks(const ShownRows& rows, Figures& all);
void add_estimates(const Fitted& fitted, Figures& all);
void add_effects(const Fitted& fitted, Figures& all);
void add_search(const Summary& summary, Figures& all);

}  // namespace drawing

}  // namespace cumix
