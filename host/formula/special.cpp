#include "host/formula/special.hpp"

#include <algorithm>
#include <cmath>
#include <string>

namespace cumix::formula {

SpecialArguments::SpecialArguments(const Evaluator& evaluator, const Node& call,
                                   std::initializer_list<std::string_view> options)
    : evaluator_(&evaluator), call_(&call) {
  std::string listing;
  for (const std::string_view option : options) {
    listing.append(listing.empty() ? "" : ", ").append(option);
  }
  for (std::size_t i = 0; i < call.operands.size(); ++i) {
    const std::string& label = call.labels[i];
    if (label.empty()) {
      unnamed.push_back(&call.operands[i]);
    } else if (std::ranges::count(options, label) == 0) {
      evaluator.refuse(call.operands[i],
                       call.text + "() has no option " + std::string(label).append("; it takes ").append(listing));
    } else if (find(label) != &call.operands[i]) {
      evaluator.refuse(call.operands[i], label + " is given twice");
    }
  }
}

const Node* SpecialArguments::find(std::string_view option) const {
  const auto label = std::ranges::find(call_->labels, option);
  return label == call_->labels.end() ? nullptr : &call_->operands[label - call_->labels.begin()];
}

std::vector<const Node*> SpecialArguments::list(std::string_view option, std::size_t count) const {
  const Node* const node = find(option);
  std::vector<const Node*> entries(node == nullptr ? 0 : count, node);
  if (node != nullptr && node->calls("c")) {
    if (node->operands.size() != count) {
      evaluator_->refuse(*node, std::string(option) + " needs " + std::to_string(count) +
                                    (count == 1 ? " value here" : " values here"));
    }
    std::ranges::transform(node->operands, entries.begin(), [](const Node& entry) { return &entry; });
  }
  return entries;
}

void SpecialArguments::read_strength(PenalisedTerm& term, std::size_t penalties) const {
  for (const Node* node : list("lambda", penalties)) {
    if (const double lambda = term.lambda.emplace_back(evaluator_->constant(*node)); lambda < 0 || lambda > 1e100) {
      evaluator_->refuse(*node, "lambda must be from 0 to 1e100");
    }
  }
  if (const Node* const node = find("df")) {
    term.df = evaluator_->constant(*node);
    if (!term.lambda.empty() || term.df <= 0) {
      evaluator_->refuse(*node, term.lambda.empty() ? "df must be above 0" : "df and lambda each fix the fit; use one");
    }
  }
}

std::vector<double> weighted_means(const Evaluator& evaluator, std::span<const Expression> columns) {
  const Context& context = evaluator.context();
  if (!context.design.weight) {
    return context.scanner.sums(columns, false).mean;
  }
  const Expression& weight = context.design.weight.value().value;
  std::vector<Expression> products(columns.size() + 1, weight);
  std::ranges::transform(columns, products.begin(),
                         [&](const Expression& column) { return binary(column, weight, Op::multiply); });
  std::vector<double> means = context.scanner.sums(products, false).mean;
  const double mean_weight = means.back();
  means.pop_back();
  std::ranges::transform(means, means.begin(), [&](double mean) { return mean / mean_weight; });
  return means;
}

std::vector<double> weighted_deviations(const Evaluator& evaluator, std::span<const Expression> columns) {
  ColumnSums sums = evaluator.context().scanner.sums(columns, false);
  std::ranges::replace(sums.deviation, 0.0, 1.0);
  if (evaluator.context().design.weight) {
    std::vector<Expression> powers;
    for (std::size_t j = 0; j < columns.size(); ++j) {
      const Expression standard = unary(columns[j], {Op::standardise, 0, sums.mean[j], sums.deviation[j]});
      powers.insert(powers.end(), {standard, binary(standard, constant_expression(2), Op::power)});
    }
    const std::vector<double> moments = weighted_means(evaluator, powers);
    for (std::size_t j = 0; j < columns.size(); ++j) {
      const double variance = moments[2 * j + 1] - moments[2 * j] * moments[2 * j];
      sums.deviation[j] *= variance > 0 ? std::sqrt(variance) : 1;
    }
  }
  return sums.deviation;
}

double root_mean_square(const Evaluator& evaluator, const Expression& column) {
  return std::hypot(weighted_means(evaluator, {&column, 1})[0], weighted_deviations(evaluator, {&column, 1})[0]);
}

}  // namespace cumix::formula
