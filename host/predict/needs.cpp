#include "host/predict/needs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <fmt/ranges.h>
#include <array>
#include "cumix/error.hpp"
#include "host/model/recipe.hpp"

namespace cumix {
namespace {

using Kind = Output::Kind;

/// Whether the output describes the distribution of that response.
bool describes(const Output& output, int response, const Layout& layout) {
  if (output.kind == Kind::component_mean || output.kind == Kind::component_variance) {
    return layout.factors[output.index].response == response;
  }
  return output.needs_posterior() || (output.kind >= Kind::mean && output.index == response);
}

bool reads_gate(Kind kind) { return kind < Kind::parameter || kind >= Kind::mean; }

}  // namespace

std::vector<std::string> variables_of(const Design& design, std::span<const Expression> expressions) {
  std::vector<std::string> names;
  std::vector<bool> seen(design.variables.size());
  for (const Expression& expression : expressions) {
    for (const Instruction& step : expression) {
      if (step.op == Op::variable && !seen[step.index]) {
        seen[step.index] = true;
        names.push_back(design.variables[step.index].name);
      }
    }
  }
  return names;
}

Needs::Needs(const Structure& structure, std::span<const PredictedColumn> columns)
    : structure_(&structure), columns_(structure.design.columns.size()), responses_(structure.design.responses.size()) {
  const Layout layout = make_layout(structure);
  std::vector<bool> predictors(structure.roles.size());
  std::vector<bool> described(responses_.size());
  bool gate = false;
  for (const auto& [name, output, of_group] : columns) {
    groups_ = groups_ || of_group;
    densities_ = densities_ || output.needs_posterior();
    gate = gate || reads_gate(output.kind);
    if (output.kind == Kind::parameter) {
      predictors[output.index] = true;
    }
    for (int response = 0; response < std::ssize(responses_); ++response) {
      if (describes(output, response, layout)) {
        described[response] = true;
        const bool has_trials = structure.has_trials(response);
        const OfResponse least = has_trials ? OfResponse::trials : OfResponse::nothing;
        responses_[response] = std::max(responses_[response], output.needs_response() ? OfResponse::value : least);
      }
    }
  }
  for (int response = structure.outcomes(); gate && response < std::ssize(responses_); ++response) {
    responses_[response] = OfResponse::value;
  }
  // The probability of any level depends on the logits of all.
  for (const SoftmaxStage& levels : layout.softmaxes) {
    for (int predictor = levels.first; predictor < levels.first + levels.count; ++predictor) {
      if (predictors[predictor] || described[structure.roles[predictor].response]) {
        predictors[levels.first + 1] = true;
      }
    }
  }
  for (int predictor = 0; predictor < std::ssize(predictors); ++predictor) {
    if (const int response = structure.roles[predictor].response;
        predictors[predictor] || (response == Role::gate ? gate : described[response])) {
      for (const int index : structure.terms(structure.roles[predictor]).columns_read()) {
        columns_[index] = true;
      }
    }
  }
}

std::vector<std::string> Needs::adapt_to(const Table& table) {
  std::vector<std::string> warnings;
  const auto absent = [&](const std::string& name) { return !table.find(name); };
  for (std::size_t index = 0; index < responses_.size(); ++index) {
    const ResponseColumns& response = structure_->design.responses[index];
    if (responses_[index] == OfResponse::trials &&
        std::ranges::any_of(variables_of(structure_->design, std::array{trials_of(response)}), absent)) {
      if (std::ranges::any_of(structure_->inflate, [](double value) { return value > 1; })) {
        throw InputError(fmt::format(
            "the data must give the trials of {}, since the model has a point mass above 1 success", response.name));
      }
      responses_[index] = OfResponse::nothing;
      const VectorResponse* const vector = structure_->vector_of(static_cast<int>(index));
      if (vector == nullptr || index == vector->first) {
        warnings.push_back(
            fmt::format("the data does not give the trials of {}, so predictions are for one trial", response.name));
      }
    }
  }
  if (groups_ && absent(structure_->group)) {
    groups_ = false;
    warnings.push_back(fmt::format("the data has no column {}, so each row is a group of its own", structure_->group));
  }
  return warnings;
}

std::vector<Expression> Needs::covariates() const {
  std::vector<Expression> result;
  for (std::size_t j = 0; j < columns_.size(); ++j) {
    if (columns_[j]) {
      result.push_back(structure_->design.columns[j].value);
    }
  }
  for (std::size_t index = structure_->outcomes(); index < responses_.size(); ++index) {
    if (responses_[index] == OfResponse::value) {
      std::ranges::transform(structure_->design.responses[index].values, std::back_inserter(result),
                             &DesignColumn::value);
    }
  }
  return result;
}

std::vector<Expression> Needs::expressions() const {
  std::vector<Expression> result = covariates();
  for (std::size_t index = 0; index < responses_.size(); ++index) {
    if (responses_[index] == OfResponse::trials) {
      result.push_back(trials_of(structure_->design.responses[index]));
    } else if (responses_[index] == OfResponse::value) {
      std::ranges::transform(structure_->design.responses[index].values, std::back_inserter(result),
                             &DesignColumn::value);
    }
  }
  return result;
}

const Table& Needs::table_or_blank(const Table* table, std::string_view purpose) const {
  const std::vector<std::string> read = variables_of(structure_->design, covariates());
  if (table == nullptr && !read.empty()) {
    throw InputError(fmt::format("the model reads {}, so it needs data {}", fmt::join(read, ", "), purpose));
  }
  static const Table blank(Table::Contents{.chunks = std::vector<std::vector<Table::Cells>>(1), .chunk_ends = {1}});
  return table != nullptr ? *table : blank;
}

ReadOptions Needs::read_options() const {
  const Design& design = structure_->design;
  std::vector<std::string> names = variables_of(design, expressions());
  std::vector<std::string> text;
  for (const Variable& variable : design.variables) {
    if (variable.text) {
      text.push_back(variable.name);
    }
  }
  if (groups_ && std::ranges::count(names, structure_->group) == 0) {
    names.push_back(structure_->group);
    if (std::ranges::count(design.variables, structure_->group, &Variable::name) == 0) {
      text.push_back(structure_->group);
    }
  }
  return {std::move(names), std::move(text)};
}

RowRecipe Needs::recipe() const {
  const Storage storage(*structure_);
  RowRecipe recipe = make_recipe(*structure_, Scaling::none(structure_->design), storage);
  recipe.weight.reset();
  for (std::size_t j = 0; j < columns_.size(); ++j) {
    if (!columns_[j]) {
      recipe.columns[j] = constant_expression(0);
    }
  }
  for (std::size_t j = 0; j < recipe.observations.size(); ++j) {
    const OfResponse need = responses_[storage.observations[j].response];
    if (need < OfResponse::value) {
      recipe.observations[j].y = constant_expression(0);
    }
    if (need < OfResponse::trials) {
      recipe.observations[j].trials = constant_expression(1);
    }
  }
  return recipe;
}

}  // namespace cumix
