// How the fit was chosen and reached.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "host/report/figures.hpp"

namespace cumix::drawing {
namespace {

/// Adds a line through x(entry, i) and y(entry), with a symbol at each point if they are few. It is left out if it has
/// no point.
template <class Entries, class X, class Y>
void add_series(Figure& figure, int style, const std::string& label, const Entries& entries, X x, Y y) {
  const bool few = entries.size() <= 40;
  Layer line = layer_of(Mark::line, style, few ? "" : label);
  Layer points = layer_of(Mark::points, style, label);
  for (const std::size_t i : thinned(entries.size(), 1000)) {
    add_point(line, x(entries[i], i), std::invoke(y, entries[i]));
    add_point(points, x(entries[i], i), std::invoke(y, entries[i]));
  }
  if (!points.x.empty()) {
    figure.layers.push_back(std::move(line));
    figure.layers.insert(figure.layers.end(), few ? 1 : 0, points);
  }
}

void mark_place(Figure& figure, double x) { figure.layers.push_back(guide(x, figure.y.low, x, figure.y.high)); }

void add_criteria(const Summary& summary, Figures& all) {
  auto rows = summary.selection;
  std::ranges::stable_sort(rows, {}, &SelectionRow::k);
  const auto k = [](const SelectionRow& row, std::size_t) { return row.k; };
  const auto finish = [&](Figure& figure, std::string_view label) {
    if (!figure.layers.empty()) {
      fit_axes(figure, "components", label, true);
      mark_place(figure, summary.k);
      all.figures.push_back(std::move(figure));
    }
  };
  Figure criteria{"criteria", "Criteria against the number of components",
                  "Lower is better. The dashed line marks the choice, and a gap a number with no valid fit."};
  add_series(criteria, 1, "BIC", rows, k, &SelectionRow::bic);
  add_series(criteria, 2, "AIC", rows, k, &SelectionRow::aic);
  add_series(criteria, 3, "ICL", rows, k, &SelectionRow::icl);
  finish(criteria, "criterion");
  Figure held_out{"criteria", "Held-out log-likelihood", "Higher is better. The dashed line marks the choice."};
  add_series(held_out, 1, "", rows, k, [](const SelectionRow& row) { return row.cv_loglik.value_or(NAN); });
  finish(held_out, "log-likelihood");
}

Figure path_figure(const std::vector<PathRow>& path) {
  Figure figure{"path", "Path of the penalty", "BIC at each strength that was tried. Lower is better."};
  for (int style = 1; const auto run : path | std::views::chunk_by([](const PathRow& a, const PathRow& b) {
                                         return a.penalty == b.penalty;
                                       })) {
    const auto df = [](const PathRow& row, std::size_t) { return row.df; };
    add_series(figure, style++, run[0].penalty, run, df, &PathRow::bic);
  }
  fit_axes(figure, "degrees of freedom", "BIC");
  return figure;
}

Figure loss_figure(const TrainingReport& training) {
  Figure figure{"loss", "Loss history",
                "The mean negative log-likelihood. The dashed line marks the epoch that was kept."};
  const auto epoch = [](const Epoch&, std::size_t i) { return static_cast<double>(i); };
  add_series(figure, 1, "training", training.history, epoch, &Epoch::loss);
  add_series(figure, 2, "held out", training.history, epoch,
             [](const Epoch& own) { return own.held_out_loss.value_or(NAN); });
  fit_axes(figure, "epoch", "loss", true);
  mark_place(figure, training.best_epoch);
  return figure;
}

Figure trace_figure(const std::vector<TraceEntry>& trace) {
  Figure figure{"loss", "Log-likelihood by iteration", "Of the start that won. On a subsample it is an estimate."};
  const auto iteration = [](const TraceEntry&, std::size_t i) { return static_cast<double>(i); };
  add_series(figure, 1, "", trace, iteration, &TraceEntry::loglik);
  fit_axes(figure, "iteration", "log-likelihood", true);
  return figure;
}

}  // namespace

void add_search(const Summary& summary, Figures& all) {
  if (summary.selection.size() > 1) {
    add_criteria(summary, all);
  }
  if (summary.path.size() > 1) {
    all.figures.push_back(path_figure(summary.path));
  }
  if (summary.search.training) {
    all.figures.push_back(loss_figure(*summary.search.training));
  } else if (summary.trace.size() > 1) {
    all.figures.push_back(trace_figure(summary.trace));
  }
}

}  // namespace cumix::drawing
