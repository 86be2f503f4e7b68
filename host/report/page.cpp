#include "host/report/page.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "host/report/drawing.hpp"
#include "host/report/svg.hpp"
#include "host/report/text.hpp"

namespace cumix {
namespace {

constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 15px/1.45 sans-serif; color: #222; background: #fff; max-width: 1560px; margin: 0 auto; padding: 1em 1.5em }
h1 { font-size: 1.5em; margin-bottom: .2em; overflow-wrap: anywhere }
h2 { font-size: 1.15em; border-bottom: 1px solid #ccc; margin-top: 1.6em }
section { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(440px, 100%), 1fr)); gap: 1.5em }
figure { margin: 0; break-inside: avoid }
figcaption, .note { font-size: 13px; color: #555 }
figcaption { padding-left: 2em }
.warning { border-left: 4px solid #e69f00; background: #fdf5e4; padding: .4em .8em; overflow-wrap: anywhere }
pre { overflow-x: auto; font-size: 13px }
</style>
)";

constexpr std::size_t most_summary_bytes = 100'000;
constexpr std::size_t most_warnings = 30;

std::string_view section_of(std::string_view kind) {
  const auto among = [&](std::initializer_list<std::string_view> kinds) { return std::ranges::contains(kinds, kind); };
  return among({"data", "gate", "pair", "profile", "posteriors"})        ? "The data and the components"
         : among({"distribution", "counts", "quantiles", "calibration"}) ? "Checks of the fit"
         : among({"weights", "coefficients", "effect"})                  ? "Estimates"
                                                                         : "The search";
}

std::string headline(const Summary& summary) {
  std::string line = fmt::format("{} component{}", summary.k, summary.k == 1 ? "" : "s");
  line += summary.n > 0 ? fmt::format(", fitted to {} rows. Log-likelihood {:.3f}", summary.n, summary.loglik)
                        : " with given coefficients";
  return line + (std::isfinite(summary.bic) ? fmt::format(", BIC {:.3f}.", summary.bic) : ".");
}

/// A long one keeps its start and its end, in whole lines.
std::string brief_summary(const Fitted& fitted) {
  std::string text = summary_text(fitted);
  if (text.size() > most_summary_bytes) {
    const std::size_t from = text.rfind('\n', most_summary_bytes / 2) + 1;
    const std::size_t to = std::min(text.find('\n', text.size() - most_summary_bytes / 2), text.size());
    text.replace(from, to - from, "... cumix summary prints the lines that are left out here ...");
  }
  return text;
}

}  // namespace

std::string report_page(const Fitted& fitted, const Figures& figures) {
  const auto formulas = fitted.description.responses | std::views::transform(&Response::formula);
  const std::string title = escaped(drawing::shortened(fmt::format("{}", fmt::join(formulas, "; ")), 200));
  std::string page =
      fmt::format("{0}<title>cumix: {1}</title>\n<h1>{1}</h1>\n<p>{2}</p>\n", head, title, headline(fitted.summary));
  for (const std::string& warning : fitted.summary.warnings | std::views::take(most_warnings)) {
    page += fmt::format("<p class=\"warning\">Warning: {}</p>\n", escaped(drawing::shortened(warning, 1000)));
  }
  for (const std::string& note : figures.notes) {
    page += fmt::format("<p class=\"note\">{}</p>\n", escaped(note));
  }
  const auto together = [](const Figure& a, const Figure& b) { return section_of(a.kind) == section_of(b.kind); };
  for (const auto section : figures.figures | std::views::chunk_by(together)) {
    page += fmt::format("<h2>{}</h2>\n<section>\n", section_of(section[0].kind));
    for (const Figure& figure : section) {
      page += fmt::format("<figure class=\"{}\">{}<figcaption>{}</figcaption></figure>\n", escaped(figure.kind),
                          figure_svg(figure), escaped(figure.caption));
    }
    page += "</section>\n";
  }
  return page + fmt::format("<h2>Summary</h2>\n<pre>{}</pre>\n</html>\n", escaped(brief_summary(fitted)));
}

}  // namespace cumix
