#include "host/model/row_parameters.hpp"

#include <algorithm>

#include "host/model/joint_forms.hpp"
#include "host/model/passes.hpp"

namespace cumix {

RowParameters::RowParameters(const Engine& engine, const Structure& structure, const ModelLayout& layout,
                             std::span<const double> coefficients, std::span<const LawBlock> blocks)
    : coefficients_(coefficients), constants_(layout.predictors.size()), starts_{0} {
  for (int k = 0; k < structure.k(); ++k) {
    for (const LawBlock& block : blocks) {
      const Joint* const joint = layout.joint_of(block.first_response);
      if (joint != nullptr && block.on_host && !joint->moving) {
        const Members& members = joint->components[k];
        for (int j = 0; const double natural : natural_locations(layout, joint->kind, members, coefficients)) {
          constants_[members.location(j++)] = natural;
        }
        continue;
      }
      for (int response = block.first_response; response < block.first_response + block.responses; ++response) {
        const Factor& factor = layout.factor(k, response);
        for (int j = 0; j < (joint != nullptr ? 1 : factor.family->traits.parameter_count); ++j) {
          varying_.push_back({Output::Kind::parameter, factor.first_predictor + j});
        }
      }
    }
    starts_.push_back(varying_.size());
  }
  for (const LawBlock& block : blocks) {
    trials_.push_back(block.trials_slot < 0 ? -1 : static_cast<int>(varying_.size()));
    if (block.trials_slot >= 0) {
      varying_.push_back({Output::Kind::slot, block.trials_slot});
    }
  }
  pass_ = varying_.empty() ? nullptr : prepare_outputs(engine, layout, varying_);
}

Row RowParameters::piece_rows() const { return std::max<Row>(128, 2'000'000 / (std::ssize(varying_) + 1)); }

void RowParameters::fetch(Row first, Row count) {
  count_ = count;
  values_.resize(varying_.size() * count);
  if (pass_) {
    pass_->write({coefficients_}, first, count, values_);
  }
}

void RowParameters::read(Row row, int component, std::span<double> parameters) const {
  for (std::size_t j = starts_[component]; j < starts_[component + 1]; ++j) {
    parameters[varying_[j].index] = values_[j * count_ + row];
  }
}

double RowParameters::trials(Row row, std::size_t block) const {
  return trials_[block] < 0 ? 1 : values_[trials_[block] * count_ + row];
}

}  // namespace cumix
