#include "host/formula/coding.hpp"

#include <algorithm>
#include <utility>

#include "host/formula/kernel_terms.hpp"
#include "host/formula/levels.hpp"
#include "host/formula/limits.hpp"
#include "host/formula/networks.hpp"
#include "host/formula/smooths.hpp"
#include "host/formula/special.hpp"
#include "host/formula/table_view.hpp"

namespace cumix::formula {
namespace {

bool has_levels(const Value& value) { return value.kind == Value::Kind::factor || value.kind == Value::Kind::logical; }

/// Whether term `index` without `atom` is empty or within an earlier term. If so, the model already has what the sum of
/// that atom's indicators would add, and its first level is left out (Chambers and Hastie 1992, section 2.4.1).
bool has_margin(const std::vector<Term>& terms, std::size_t index, int atom) {
  Term margin = terms[index];
  std::erase(margin, atom);
  return margin.empty() || std::any_of(terms.begin(), terms.begin() + index,
                                       [&](const Term& earlier) { return std::ranges::includes(earlier, margin); });
}

std::vector<DesignColumn> atom_columns(const std::string& name, const Value& value, bool contrasts) {
  std::vector<DesignColumn> columns;
  switch (value.kind) {
    case Value::Kind::number:
      columns.push_back({name, value.value});
      break;
    case Value::Kind::logical:
      if (!contrasts) {
        columns.push_back({name + "FALSE", binary(constant_expression(1), value.value, Op::subtract)});
      }
      columns.push_back({name + "TRUE", value.value});
      break;
    case Value::Kind::factor:
      // A lone level keeps its column, to be named as aliased.
      for (std::size_t level = contrasts && value.levels.size() > 1 ? 1 : 0; level < value.levels.size(); ++level) {
        columns.push_back({name + value.labels[level], unary(value.value, {Op::is_level, 0, value.levels[level]})});
      }
      break;
    case Value::Kind::matrix:
      for (std::size_t column = 0; column < value.columns.size(); ++column) {
        columns.push_back({name + value.labels[column], value.columns[column]});
      }
      break;
  }
  return columns;
}

/// Every product of a column of each; those of `left` vary fastest.
std::vector<DesignColumn> products(const std::vector<DesignColumn>& left, const std::vector<DesignColumn>& right) {
  std::vector<DesignColumn> columns;
  for (const DesignColumn& second : right) {
    for (const DesignColumn& first : left) {
      columns.push_back({first.name + ":" + second.name, binary(first.value, second.value, Op::multiply)});
    }
  }
  return columns;
}

/// One response column: a number as it is, and a factor as the index of its level.
DesignColumn response_column(const Evaluator& evaluator, const Node& node) {
  const Value& value = evaluator.atom(node);
  DesignColumn column{node.kind == Node::Kind::name ? node.text : deparse(node), value.value};
  if (value.kind == Value::Kind::matrix) {
    evaluator.refuse(node, column.name + " has several columns, so it cannot be a response");
  }
  const bool is_text = value.value.size() == 1 && value.value[0].op == Op::variable &&
                       evaluator.context().design.variables[value.value[0].index].coded();
  if (value.kind == Value::Kind::factor && !is_text) {
    column.value = unary(unary(value.value, {Op::is_level, 0, value.levels[0]}), {Op::is_level, 0, 0});
    for (std::size_t level = 2; level < value.levels.size(); ++level) {
      const Expression reached = binary(constant_expression(value.levels[level]), value.value, Op::less_equal);
      column.value = binary(std::move(column.value), reached, Op::add);
      evaluator.limit(node, column.value);
    }
  }
  return column;
}

class TermCoder {
 public:
  TermCoder(const Evaluator& evaluator, const Expansion& expansion, const ColumnIndexer& index_of)
      : evaluator_(evaluator),
        expansion_(expansion),
        index_of_(index_of),
        has_constant_(expansion.intercept),
        terms_{.intercept = expansion.intercept, .shared_intercept = expansion.shared_intercept} {
    std::ranges::transform(expansion.shrinking, std::back_inserter(terms_.penalised),
                           [&](const Node& call) { return shrinking_term(call); });
  }

  Terms run() {
    for (std::size_t index = 0; index < expansion_.terms.size(); ++index) {
      add_term(index);
    }
    for (std::size_t call = 0; call < expansion_.shrinking.size(); ++call) {
      standardise(terms_.penalised[call]);
    }
    put_largest_first();
    add_kernels();
    return std::move(terms_);
  }

 private:
  [[nodiscard]] PenalisedTerm shrinking_term(const Node& call) const {
    using Kind = PenalisedTerm::Kind;
    PenalisedTerm term{call.calls("ridge") ? Kind::ridge : call.calls("lasso") ? Kind::lasso : Kind::group_lasso};
    const SpecialArguments arguments(evaluator_, call, {"lambda"});
    arguments.read_strength(term, 1);
    term.name = call.text + "(" + deparse(*arguments.unnamed[0]) + (arguments.unnamed.size() > 1 ? ", ...)" : ")");
    return term;
  }

  void standardise(PenalisedTerm& term) const {
    const Context& context = evaluator_.context();
    std::vector<DesignColumn> columns;
    std::vector<Expression> values;
    values.reserve(term.columns.size());
    for (const int column : term.columns) {
      values.push_back(columns.emplace_back(context.design.columns[column]).value);
    }
    require_finite(context.scanner, context.table, context.design.variables, columns);
    term.scales = values.empty() ? term.scales : weighted_deviations(evaluator_, values);
  }

  void add_term(std::size_t index) {
    const Term& term = expansion_.terms[index];
    const Node& first = expansion_.atoms[term[0]];
    const auto shrunk = expansion_.shrunk.find(term);
    const bool plain = term.size() == 1 && shrunk == expansion_.shrunk.end();
    sharing_ = expansion_.shared.contains(term);
    if (first.network >= 0) {
      add_network(first, expansion_.inputs_of(term[0]));
    } else if (plain && (first.is_smooth() || first.calls("ri"))) {
      std::ranges::for_each(blocks_of(first), [&](const PenalisedBlock& block) { add_block(first, block); });
    } else if (plain && first.calls("kernel")) {
      kernels_.emplace_back(&first, sharing_);
    } else if (plain && suits_indexing(evaluator_, evaluator_.atom(first))) {
      add_indexed(code_large_factor(evaluator_, first, evaluator_.atom(first), std::exchange(has_constant_, true)));
    } else if (shrunk == expansion_.shrunk.end()) {
      add_columns(columns_of(expansion_, index));
    } else {
      PenalisedTerm& penalised = terms_.penalised[shrunk->second];
      const std::vector<int> added = add_columns(columns_of(expansion_, index));
      // In a group lasso a term of several columns is a group, and all the single columns together are one.
      for (const int column : added) {
        penalised.columns.push_back(column);
        penalised.groups.push_back(penalised.kind != PenalisedTerm::Kind::group_lasso ? column
                                   : added.size() > 1 || is_factor_term(term)         ? added[0]
                                                                                      : -1);
      }
    }
  }

  void add_network(const Node& call, const Expansion& arguments) {
    std::vector<DesignColumn> columns;
    for (std::size_t index = 0; index < arguments.terms.size() && columns.size() <= max_columns; ++index) {
      columns.append_range(columns_of(arguments, index));
    }
    if (std::ranges::contains(terms_.networks, call.network, &NeuralTerm::network)) {
      evaluator_.refuse(call, "the formula already has " + call.text + "(); give it all its inputs at once");
    }
    terms_.networks.push_back({call.network, network_inputs(evaluator_, call, std::move(columns), index_of_)});
  }

  [[nodiscard]] bool is_factor_term(const Term& term) const {
    return std::ranges::any_of(
        term, [&](int atom) { return evaluator_.atom(expansion_.atoms[atom]).kind == Value::Kind::factor; });
  }

  [[nodiscard]] const std::vector<PenalisedBlock>& blocks_of(const Node& call) const {
    std::vector<PenalisedBlock>& blocks = evaluator_.context().blocks[deparse(call)];
    if (blocks.empty()) {
      blocks = call.is_smooth() ? code_smooth(evaluator_, call) : std::vector{code_random(evaluator_, call)};
    }
    return blocks;
  }

  PenalisedTerm& add_penalised(const Node& call, const PenalisedTerm& term) {
    if (std::ranges::contains(terms_.penalised, term.name, &PenalisedTerm::name)) {
      evaluator_.refuse(call, "the formula already has " + term.name);
    }
    return terms_.penalised.emplace_back(term);
  }

  void add_block(const Node& call, const PenalisedBlock& block) {
    PenalisedTerm& term = add_penalised(call, block.term);
    term.columns = add_columns(block.columns);
    if (block.indexed) {
      term.indexed = static_cast<int>(terms_.indexed.size());
      add_indexed(*block.indexed);
    }
  }

  /// They follow all other terms, and their stand-ins follow them.
  void add_kernels() {
    std::vector<PenalisedTerm> stand_ins;
    for (const auto& [call, shared] : kernels_) {
      if (!terms_.intercept) {
        evaluator_.refuse(*call, "kernel() estimates the level of its curve too, so the formula needs its intercept");
      }
      const KernelBlock block = code_kernel(evaluator_, *call);
      sharing_ = shared;
      add_penalised(*call, block.term).indexed = static_cast<int>(terms_.indexed.size());
      add_indexed(block.lower);
      add_indexed(block.upper);
      terms_.indexed.back().held.back() = true;
      stand_ins.emplace_back(block.stand_in.term).columns = add_columns(block.stand_in.columns);
    }
    terms_.penalised.append_range(stand_ins);
  }

  std::vector<int> add_columns(const std::vector<DesignColumn>& columns) {
    std::vector<int> added(columns.size());
    std::ranges::transform(columns, added.begin(), index_of_);
    terms_.columns.insert(terms_.columns.end(), added.begin(), added.end());
    terms_.shared.resize(terms_.columns.size(), sharing_);
    return added;
  }

  void add_indexed(const IndexedBlock& block) {
    IndexedFactor& factor = terms_.indexed.emplace_back(block.factor);
    factor.level_column = index_of_(block.level);
    factor.by_column = block.by ? std::optional(index_of_(*block.by)) : std::nullopt;
    factor.shared = sharing_;
  }

  /// Only the first indexed factor has exact curvature with the columns. One that stands in for the intercept keeps its
  /// place, since those after it are coded against it.
  void put_largest_first() {
    std::vector<IndexedFactor>& factors = terms_.indexed;
    const auto largest = std::ranges::max_element(
        factors, {}, [](const IndexedFactor& factor) { return std::pair(factor.has_constant, factor.labels.size()); });
    if (const auto place = static_cast<int>(largest - factors.begin()); place > 0) {
      std::swap(factors[0], factors[place]);
      for (PenalisedTerm& term : terms_.penalised) {
        term.indexed = term.indexed == 0 ? place : term.indexed == place ? 0 : term.indexed;
      }
    }
  }

  /// A network has no baseline, so for one each level of a factor gets a column.
  std::vector<DesignColumn> columns_of(const Expansion& expansion, std::size_t index) {
    const bool inputs = &expansion != &expansion_;
    std::vector<DesignColumn> columns;
    for (const int atom : expansion.terms[index]) {
      const Node& node = expansion.atoms[atom];
      const Value& value = evaluator_.atom(node);
      // Without an intercept, the first factor keeps all its levels.
      const bool contrasts =
          inputs ? value.kind == Value::Kind::logical
                 : has_levels(value) && std::exchange(has_constant_, true) && has_margin(expansion.terms, index, atom);
      std::vector<DesignColumn> own = atom_columns(deparse(node), value, contrasts);
      if (terms_.columns.size() + std::max<std::size_t>(columns.size(), 1) * own.size() > max_columns) {
        const std::string levels = " (" + std::to_string(value.labels.size()) + " levels)";
        evaluator_.refuse(node, "with " + deparse(node) + (value.kind == Value::Kind::factor ? levels : "") +
                                    " the formula expands to more than " + std::to_string(max_columns) + " columns");
      }
      if (!columns.empty()) {
        own = products(columns, own);
        if (own.back().value.size() > max_instructions) {
          evaluator_.refuse(node, "the interaction is too long; compute it as a column of the data");
        }
      }
      columns = std::move(own);
    }
    return columns;
  }

  const Evaluator& evaluator_;
  const Expansion& expansion_;
  const ColumnIndexer& index_of_;
  bool has_constant_;
  bool sharing_ = false;
  std::vector<std::pair<const Node*, bool>> kernels_;  ///< The calls, and whether each is shared.
  Terms terms_;
};

}  // namespace

Terms code_terms(const Evaluator& evaluator, const Expansion& expansion, const ColumnIndexer& index_of) {
  return TermCoder(evaluator, expansion, index_of).run();
}

std::optional<DesignColumn> code_offset(const Evaluator& evaluator, const Expansion& expansion) {
  std::optional<DesignColumn> sum;
  for (const int atom : expansion.offsets) {
    const Node& node = expansion.atoms[atom];
    if (sum) {
      sum->name += " + " + deparse(node);
      sum->value = binary(std::move(sum->value), evaluator.number(node), Op::add);
    } else {
      sum = {deparse(node), evaluator.number(node)};
    }
  }
  return sum;
}

ResponseColumns code_response(const Evaluator& evaluator, const Node& response) {
  ResponseColumns result;
  const auto add = [&](const Node& node) {
    result.values.push_back(response_column(evaluator, node));
    const Value& value = evaluator.atom(node);
    result.column_levels.push_back(value.kind == Value::Kind::factor ? value.labels : std::vector<std::string>());
  };
  if (response.calls("cbind")) {
    std::ranges::for_each(response.operands, add);
  } else {
    add(response);
    result.text = evaluator.atom(response).kind == Value::Kind::factor;
    result.levels = evaluator.atom(response).labels;
  }
  std::vector<std::string> names;
  collect_names(response, names);
  const auto first =
      std::ranges::find_if(names, [&](auto& name) { return evaluator.context().variables.contains(name); });
  if (first == names.end()) {
    evaluator.refuse(response, "the response must use a column of the data");
  }
  result.name = *first;
  return result;
}

}  // namespace cumix::formula
