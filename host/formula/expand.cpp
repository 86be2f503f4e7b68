#include "host/formula/expand.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "host/formula/limits.hpp"

// The algebra of Wilkinson and Rogers (1973), on ordered sets of terms.

namespace cumix::formula {
namespace {

class TermSet {
 public:
  [[nodiscard]] const std::vector<Term>& terms() const { return terms_; }

  void add(const Term& term) {
    if (members_.insert(term).second) {
      terms_.push_back(term);
    }
  }

  void add(const TermSet& other) {
    for (const Term& term : other.terms_) {
      add(term);
    }
  }

  void remove(const TermSet& other) {
    std::erase_if(terms_, [&](const Term& term) { return other.members_.contains(term) && members_.erase(term) > 0; });
  }

 private:
  std::vector<Term> terms_;
  std::set<Term> members_;
};

Term joined(const Term& left, const Term& right) {
  Term term;
  std::ranges::set_union(left, right, std::back_inserter(term));
  return term;
}

/// The one term with every atom of the set.
TermSet all_atoms(const TermSet& set) {
  Term all;
  for (const Term& term : set.terms()) {
    all = joined(all, term);
  }
  TermSet result;
  result.add(all);
  return result;
}

class Expander {
 public:
  Expander(const Formula& formula, std::span<const std::string> dot) : formula_(&formula), dot_(dot) {}

  /// For the sum of these parts of the formula.
  Expansion run(std::span<const Node> parts) {
    const TermSet response = formula_->response ? atom(*formula_->response) : TermSet();
    TermSet all;
    std::ranges::for_each(parts, [&](const Node& part) { all.add(visit(part, true)); });
    all.remove(response);
    exempt_named_terms(parts);
    for (const Term& term : all.terms()) {
      const auto offset = std::ranges::find_if(term, [&](int index) { return result_.atoms[index].calls("offset"); });
      if (offset == term.end()) {
        result_.terms.push_back(term);
      } else if (term.size() == 1) {
        result_.offsets.push_back(*offset);
      } else {
        formula_->refuse(result_.atoms[*offset].position, "an offset cannot be part of an interaction");
      }
    }
    std::ranges::stable_sort(result_.terms, {}, &Term::size);
    return std::move(result_);
  }

 private:
  /// A term that is also named outside has no penalty, as `a` in `a + lasso(.)`.
  void exempt_named_terms(std::span<const Node> parts) {
    for (const Node& part : parts.first(result_.shrinking.empty() ? 0 : parts.size())) {
      dot_ = {};
      outside_only_ = true;
      const TermSet named = visit(part, true);
      std::ranges::for_each(named.terms(), [&](const Term& term) { result_.shrunk.erase(term); });
    }
  }

  TermSet atom(const Node& node) {
    const auto [entry, fresh] = indices_.emplace(deparse(node), static_cast<int>(indices_.size()));
    if (fresh) {
      result_.atoms.push_back(node);
    }
    TermSet set;
    set.add(Term{entry->second});
    return set;
  }

  void limit(std::size_t terms, const Node& node) const {
    if (terms > max_columns) {
      formula_->refuse(node.position, "this expands to more than " + std::to_string(max_columns) + " terms");
    }
  }

  TermSet interact(const TermSet& left, const TermSet& right, const Node& node) {
    // Few terms can take long to find if most pairs are repeats.
    pairs_ += left.terms().size() * right.terms().size();
    limit(pairs_ / 200, node);
    TermSet set;
    for (const Term& first : left.terms()) {
      for (const Term& second : right.terms()) {
        set.add(joined(first, second));
      }
      limit(set.terms().size(), node);
    }
    return set;
  }

  /// `adding` is false inside what is subtracted, where 0 and 1 swap their meanings.
  TermSet visit(const Node& node, bool adding) {
    TermSet set;
    if (node.kind == Node::Kind::number) {
      if (node.number != 0 && node.number != 1) {
        formula_->refuse(node.position, "a number other than 0 or 1 is not a term; put arithmetic inside I()");
      }
      result_.intercept = (node.number == 1) == adding;
      result_.shared_intercept = result_.intercept && (result_.shared_intercept || sharing_);
    } else if (node.calls("shared")) {
      set = shared(node, adding);
    } else if (node.network >= 0) {
      set = network(node);
    } else if (node.shrinks()) {
      set = outside_only_ ? set : shrunk(node, adding);
    } else if (node.kind == Node::Kind::string || node.kind == Node::Kind::logical) {
      formula_->refuse(node.position, deparse(node) + " is not a term; put a column's name in `back quotes`");
    } else if (node.kind == Node::Kind::dot) {
      limit(dot_.size(), node);
      for (const std::string& name : dot_) {
        set.add(atom({Node::Kind::name, name, 0, node.position}));
      }
    } else if (node.kind == Node::Kind::group || (node.kind == Node::Kind::prefix && node.text == "+")) {
      set = visit(node.operands[0], adding);
    } else if (node.kind == Node::Kind::prefix && node.text == "-") {
      visit(node.operands[0], !adding);
    } else if (node.kind == Node::Kind::chain && node.text == "|") {
      formula_->refuse(node.position, "'|' between terms is not supported; for a logical 'or', put it inside I()");
    } else if (node.kind == Node::Kind::chain && node.text == "^") {
      set = power(node, adding);
    } else if (node.kind == Node::Kind::chain && node.text.find_first_of("+-*/:%") == 0) {
      set = chain(node, adding);
    } else {
      set = atom(node);
    }
    return set;
  }

  TermSet shared(const Node& node, bool adding) {
    if (node.operands.empty() || !adding) {
      formula_->refuse(node.position,
                       adding ? "shared() needs terms, as in shared(x + z)" : "shared() cannot be subtracted");
    }
    const bool outer = std::exchange(sharing_, true);
    TermSet set;
    for (const Node& operand : node.operands) {
      set.add(visit(operand, true));
    }
    sharing_ = outer;
    result_.shared.insert(set.terms().begin(), set.terms().end());
    latest_wrapper_ = &node;
    return set;
  }

  TermSet network(const Node& node) {
    if (sharing_) {
      formula_->refuse(node.position,
                       node.text + "() cannot stand inside shared(); its hidden layers are shared already");
    }
    if (std::ranges::count(node.labels, "") < std::ssize(node.labels)) {
      formula_->refuse(node.position, node.text + "() takes only its inputs; its options go in --network");
    }
    const TermSet set = atom(node);
    if (const int index = set.terms()[0][0]; !std::ranges::contains(result_.networks, index)) {
      result_.networks.push_back(index);
      const Expansion& inputs = result_.inputs.emplace_back(Expander(*formula_, dot_).run(node.operands));
      if (!inputs.offsets.empty() || !inputs.shared.empty() || !inputs.shrinking.empty() || !inputs.networks.empty()) {
        formula_->refuse(node.position, "the inputs of " + node.text + "() must be plain terms, such as x or log(x)");
      }
    }
    latest_wrapper_ = &node;
    return set;
  }

  TermSet shrunk(const Node& node, bool adding) {
    TermSet set;
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      if (node.labels[i].empty() && node.operands[i].kind == Node::Kind::number) {
        formula_->refuse(node.operands[i].position,
                         "a strength needs its name, as in " + node.text + "(x, lambda = 0.1)");
      }
      set.add(node.labels[i].empty() ? visit(node.operands[i], true) : TermSet());
    }
    if (std::ranges::count(node.labels, "") == 0 || !adding) {
      formula_->refuse(node.position, node.text + (adding ? "() needs terms, as in " + node.text + "(x, z)"
                                                          : "() cannot be subtracted"));
    }
    for (const Term& term : set.terms()) {
      const Node& first = result_.atoms[term[0]];
      if (first.network >= 0 || first.is_smooth() || first.calls("ri") || first.calls("kernel") ||
          first.calls("offset")) {
        formula_->refuse(first.position, first.text + "() cannot stand inside " + node.text + "()");
      }
      if (!result_.shrunk.emplace(term, static_cast<int>(result_.shrinking.size())).second) {
        formula_->refuse(node.position, deparse(first) + " already has a penalty; take it out, as in . - x");
      }
    }
    result_.shrinking.push_back(node);
    latest_wrapper_ = &node;
    return set;
  }

  /// `earlier` is what latest_wrapper_ was before the operands of an interaction.
  void refuse_wrapper_since(const Node* earlier) const {
    if (latest_wrapper_ != earlier) {
      formula_->refuse(latest_wrapper_->position,
                       latest_wrapper_->text +
                           "() cannot be part of an interaction; put the whole term inside it, as in " +
                           latest_wrapper_->text + "(a:b)");
    }
  }

  TermSet power(const Node& node, bool adding) {
    const Node& exponent = node.operands[1];
    if (exponent.kind != Node::Kind::number || exponent.number < 1 || exponent.number != std::floor(exponent.number)) {
      formula_->refuse(exponent.position, "terms can only be raised to a whole number; put arithmetic inside I()");
    }
    const Node* const earlier = latest_wrapper_;
    const TermSet base = visit(node.operands[0], adding);
    refuse_wrapper_since(earlier);
    TermSet set = base;
    for (std::size_t degree = 1; degree < exponent.number && degree < base.terms().size(); ++degree) {
      set = interact(base, set, node);
    }
    return set;
  }

  TermSet chain(const Node& node, bool adding) {
    const Node* const earlier = latest_wrapper_;
    TermSet left = visit(node.operands[0], adding);
    for (std::size_t i = 1; i < node.operands.size(); ++i) {
      const std::string& sign = node.labels[i];
      const TermSet right = visit(node.operands[i], adding != (sign == "-"));
      if (sign != "+" && sign != "-") {
        refuse_wrapper_since(earlier);
      }
      if (sign == "+") {
        left.add(right);
      } else if (sign == "-") {
        left.remove(right);
      } else if (sign == ":") {
        left = interact(left, right, node);
      } else if (sign == "*") {
        const TermSet products = interact(left, right, node);
        left.add(right);
        left.add(products);
      } else if (sign == "/") {
        left.add(interact(all_atoms(left), right, node));
      } else {
        left = interact(left, all_atoms(right), node);
      }
      limit(left.terms().size(), node);
    }
    return left;
  }

  const Formula* formula_;
  std::span<const std::string> dot_;
  std::map<std::string, int> indices_;
  std::size_t pairs_ = 0;
  bool sharing_ = false;
  bool outside_only_ = false;
  const Node* latest_wrapper_ = nullptr;  ///< A call of `shared`, `lasso` or the like.
  Expansion result_;
};

}  // namespace

Expansion expand(const Formula& formula, std::span<const std::string> dot) {
  return Expander(formula, dot).run({&formula.terms, 1});
}

}  // namespace cumix::formula
