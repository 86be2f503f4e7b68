#include "host/model/laws.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/model/joint_forms.hpp"
#include "host/model/von_mises.hpp"
#include "kernels/cpu/distribution.hpp"
#include "kernels/families/category.hpp"
#include "kernels/math/samplers.hpp"

namespace cumix {
namespace {

/// p log(p / q)
double weighted_log_ratio(double p, double q) { return p > 0 ? p * std::log(p / q) : 0; }

class ScalarLaw final : public RowLaw {
 public:
  explicit ScalarLaw(const Factor& factor)
      : family_(*factor.family), name_(family_.traits.name), first_(factor.first_predictor) {}

  void move_to(std::span<const double> parameters, double trials) override {
    std::copy_n(&parameters[first_], family_.traits.parameter_count, law_.parameter);
    law_.trials = trials;
  }

  void draw(RowDraws uniform, std::span<double> y) const override {
    y[0] = cpu::draw_response(family_.builtin_index, law_, uniform);
  }

  [[nodiscard]] double log_density(std::span<const double> y) const override {
    return cpu::log_density_at(family_.builtin_index, law_, y[0]);
  }

  [[nodiscard]] std::optional<double> entropy() const override {
    const double p = law_.parameter[0];
    if (name_ == "normal") {
      return 0.5 + half_log_two_pi + std::log(law_.parameter[1]);
    }
    return name_ == "bernoulli" ? std::optional(-weighted_log_ratio(p, 1) - weighted_log_ratio(1 - p, 1))
                                : std::nullopt;
  }

  [[nodiscard]] std::optional<double> divergence(const RowLaw& to) const override {
    const auto* const other = dynamic_cast<const ScalarLaw*>(&to);
    if (other == nullptr || other->name_ != name_) {
      return std::nullopt;
    }
    const auto [p, p_scale, p_shape] = law_.parameter;
    const auto [q, q_scale, q_shape] = other->law_.parameter;
    if (name_ == "normal") {
      return std::log(q_scale / p_scale) + 0.5 * (std::pow(std::hypot(p_scale, p - q) / q_scale, 2) - 1);
    }
    if (name_ == "poisson") {
      return weighted_log_ratio(p, q) - p + q;
    }
    if (name_ == "bernoulli" || name_ == "binomial") {
      return law_.trials * (weighted_log_ratio(p, q) + weighted_log_ratio(1 - p, 1 - q));
    }
    return std::nullopt;
  }

 private:
  const Family& family_;
  std::string_view name_;
  int first_;
  Law law_;
};

class UsersLaw final : public RowLaw {
 public:
  explicit UsersLaw(const Factor& factor)
      : family_(*factor.family), hooks_(family_.hooks), first_(factor.first_predictor) {}

  void move_to(std::span<const double> parameters, double /*trials*/) override {
    std::copy_n(&parameters[first_], family_.traits.parameter_count, parameters_);
  }

  void draw(RowDraws uniform, std::span<double> y) const override {
    if (hooks_.draw == nullptr) {
      throw InputError(fmt::format("this needs draws from family {}, which has no sampler; give it a function draw",
                                   family_.traits.name));
    }
    hooks_.draw(parameters_, uniform, y.data());
  }

  [[nodiscard]] double log_density(std::span<const double> y) const override {
    return hooks_.log_density(y.data(), parameters_);
  }

  [[nodiscard]] std::optional<double> entropy() const override {
    return hooks_.entropy != nullptr ? std::optional(hooks_.entropy(parameters_)) : std::nullopt;
  }

  [[nodiscard]] std::optional<double> divergence(const RowLaw& to) const override {
    const auto* const other = dynamic_cast<const UsersLaw*>(&to);
    const bool known = hooks_.divergence != nullptr && other != nullptr && &other->family_ == &family_;
    return known ? std::optional(hooks_.divergence(parameters_, other->parameters_)) : std::nullopt;
  }

 private:
  const Family& family_;
  const FamilyHooks& hooks_;
  int first_;
  double parameters_[max_family_parameters] = {};
};

/// What the laws of vectors have in common. All components of one have the same kind.
class VectorLaw : public RowLaw {
 public:
  explicit VectorLaw(Members members) : members_(members), locations_(members.dimension) {}

  void move_to(std::span<const double> parameters, double trials) final {
    for (int j = 0; j < members_.dimension; ++j) {
      locations_[j] = parameters[members_.location(j)];
    }
    trials_ = trials;
  }

 protected:
  Members members_;
  Vector locations_;
  double trials_ = 1;
};

class EllipseLaw final : public VectorLaw {
 public:
  /// A normal has no df.
  EllipseLaw(Ellipse ellipse, std::optional<double> df)
      : VectorLaw(ellipse.members), ellipse_(std::move(ellipse)), df_(df), log_volume_(ellipse_.log_volume()) {}

  void draw(RowDraws uniform, std::span<double> y) const override {
    std::ranges::generate(y, [&] { return draw_normal(uniform); });
    ellipse_.unwhiten(y);
    scale(y, df_ ? std::sqrt(*df_ / 2 / draw_gamma(*df_ / 2, uniform)) : 1);
    add_scaled(y, 1, locations_);
  }

  [[nodiscard]] double log_density(std::span<const double> y) const override {
    const int d = members_.dimension;
    return df_ ? StudentConstant(d, *df_).value - log_volume_ - (*df_ + d) / 2 * std::log1p(distance(y) / *df_)
               : -d * half_log_two_pi - log_volume_ - distance(y) / 2;
  }

  /// For a t, the mean of log(1 + q / df) is digamma((df + d) / 2) - digamma(df / 2).
  [[nodiscard]] std::optional<double> entropy() const override {
    const int d = members_.dimension;
    if (!df_) {
      return log_volume_ + d * (0.5 + half_log_two_pi);
    }
    const StudentConstant constant(d, *df_);
    return log_volume_ - constant.value + (*df_ + d) / *df_ * (constant.slope + 0.5 * d);
  }

  [[nodiscard]] std::optional<double> divergence(const RowLaw& to) const override {
    const auto& other = dynamic_cast<const EllipseLaw&>(to);
    if (df_) {
      return std::nullopt;
    }
    double trace = 0;
    for (int j = 0; j < members_.dimension; ++j) {
      for (int row = j; row < (members_.correlated ? members_.dimension : j + 1); ++row) {
        double entry = 0;
        for (int i = j; i <= row; ++i) {
          entry += other.ellipse_.inverse(row, i) * ellipse_.factor(i, j);
        }
        trace += entry * entry;
      }
    }
    return other.log_volume_ - log_volume_ + (trace + other.distance(locations_) - members_.dimension) / 2;
  }

 private:
  [[nodiscard]] double distance(std::span<const double> y) const {
    Vector residual(y.begin(), y.end());
    add_scaled(residual, -1, locations_);
    ellipse_.whiten(residual);
    return dot(residual, residual);
  }

  Ellipse ellipse_;
  std::optional<double> df_;
  double log_volume_;
};

class DirectionLaw final : public VectorLaw {
 public:
  DirectionLaw(Members members, double kappa) : VectorLaw(members), law_(members.dimension, kappa) {}

  void draw(RowDraws uniform, std::span<double> y) const override { law_.draw(locations_, uniform, y); }

  [[nodiscard]] double log_density(std::span<const double> y) const override {
    return law_.log_peak + law_.kappa * (dot(locations_, y) - 1);
  }

  [[nodiscard]] std::optional<double> entropy() const override { return -mean_of(*this); }

  [[nodiscard]] std::optional<double> divergence(const RowLaw& to) const override {
    return mean_of(*this) - mean_of(to);
  }

 private:
  /// Of a log density under this law. It is linear in y, so that is its value at the mean.
  [[nodiscard]] double mean_of(const RowLaw& law) const {
    Vector mean = locations_;
    scale(mean, law_.length);
    return law.log_density(mean);
  }

  VonMises law_;
};

class LevelsLaw final : public VectorLaw {
 public:
  using VectorLaw::VectorLaw;

  /// Each level takes a binomial share of what is left.
  void draw(RowDraws uniform, std::span<double> y) const override {
    double left = trials_;
    double chance = 1;
    for (std::size_t j = 0; j < y.size(); ++j) {
      const bool last = j + 1 == y.size() || chance <= locations_[j];
      y[j] = last ? left : left > 0 ? draw_binomial(left, locations_[j] / chance, uniform) : 0;
      left -= y[j];
      chance -= locations_[j];
    }
  }

  [[nodiscard]] double log_density(std::span<const double> y) const override {
    double sum = 0;
    for (std::size_t j = 0; j < y.size(); ++j) {
      double data[families::Category::traits.data_count];
      families::Category::observe(y[j], trials_, data);
      sum += families::Category::density(data, std::log(locations_[j]), 0).log_density;
    }
    return sum;
  }

  [[nodiscard]] std::optional<double> entropy() const override {
    return trials_ <= 1 ? std::optional(-against(Vector(locations_.size(), 1))) : std::nullopt;
  }

  [[nodiscard]] std::optional<double> divergence(const RowLaw& to) const override {
    return against(dynamic_cast<const LevelsLaw&>(to).locations_);
  }

 private:
  [[nodiscard]] double against(const Vector& chances) const {
    return trials_ * std::transform_reduce(locations_.begin(), locations_.end(), chances.begin(), 0.0, std::plus(),
                                           weighted_log_ratio);
  }
};

/// Null if the response's own family says all.
const VectorResponse* dependent_vector(const Structure& structure, const ModelLayout& layout, int response) {
  const VectorResponse* const vector = structure.vector_of(response);
  const bool dependent = vector != nullptr && (vector->kind >= VectorKind::multinomial ||
                                               (vector->elliptical() && layout.joint_of(response) != nullptr));
  return dependent ? vector : nullptr;
}

}  // namespace

std::vector<LawBlock> law_blocks(const Structure& structure, const ModelLayout& layout) {
  std::vector<LawBlock> blocks;
  for (int response = 0; response < structure.families.size(); response += blocks.back().responses) {
    LawBlock& block = blocks.emplace_back(LawBlock{response});
    const Factor& factor = layout.factor(0, response);
    if (const VectorResponse* vector = dependent_vector(structure, layout, response)) {
      block = {response, vector->dimension, vector->dimension, true};
    } else {
      block.columns = factor.family->traits.columns;
      block.on_host =
          std::ranges::any_of(structure.families[response], [](const Family* own) { return own->builtin_index < 0; });
    }
    if (structure.has_trials(response)) {
      block.trials_slot = factor.first_data + families::Category::total;
    }
  }
  return blocks;
}

std::unique_ptr<RowLaw> make_law(const Structure& structure, const ModelLayout& layout,
                                 std::span<const double> coefficients, int component, const LawBlock& block) {
  const VectorResponse* const vector = dependent_vector(structure, layout, block.first_response);
  if (vector == nullptr) {
    const Factor& factor = layout.factor(component, block.first_response);
    return factor.family->builtin_index < 0 ? std::unique_ptr<RowLaw>(std::make_unique<UsersLaw>(factor))
                                            : std::make_unique<ScalarLaw>(factor);
  }
  const Members members = layout.members(component, *vector);
  const double last = coefficients[layout.intercept(members.last())];
  if (vector->kind == VectorKind::multinomial) {
    return std::make_unique<LevelsLaw>(members);
  }
  if (vector->kind == VectorKind::direction) {
    return std::make_unique<DirectionLaw>(members, std::exp(last));
  }
  return std::make_unique<EllipseLaw>(Ellipse(layout, members, coefficients), vector->kind == VectorKind::student
                                                                                  ? std::optional(student_df(last))
                                                                                  : std::nullopt);
}

}  // namespace cumix
