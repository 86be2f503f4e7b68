#include "kernels/cpu/weight_state.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace cumix::cpu {
namespace {

/// A cache line of floats, and two of doubles.
constexpr int run = 16;

std::vector<int> parameters_of(const Layout& layout, const SparseMap& map) {
  std::vector<int> parameters;
  for (int row = layout.first_weight(); row < layout.coefficients; ++row) {
    const std::span<const SparseTerm> terms = map.terms_of(row);
    if (map.constants[row] != 0 || terms.size() > 1 || (terms.size() == 1 && terms[0].weight != 1)) {
      throw std::invalid_argument("a network's coefficient must be 0 or a copy of one parameter");
    }
    parameters.push_back(terms.empty() ? -1 : terms[0].column);
  }
  return parameters;
}

}  // namespace

// An odd number of cache lines keeps the same place in different arrays from competing for one set of the cache.
WeightState::WeightState(const Layout& layout, const Coordinates& coordinates, const Settings& settings, int pieces,
                         double loss_factor)
    : functions_(batch_functions(settings.instruction_set, settings.precision)),
      real_bytes_(real_bytes(settings.precision)),
      parameters_(parameters_of(layout, coordinates.to_coefficients)),
      first_parameter_(coordinates.size()),
      stride_((divide_up(static_cast<int>(parameters_.size()), run) | 1) * run),
      numbers_(divide_up<Row>(Row{gradient_array + 1 + pieces} * stride_ * real_bytes_, line_bytes)),
      slices_(pieces) {
  std::memset(array(0), 0, array(gradient_array + 1 + pieces) - array(0));
  std::vector<std::vector<int>> places(coordinates.size());
  bool penalised = false;
  for (int place = 0; place < parameters_.size(); ++place) {
    if (const int parameter = parameters_[place]; parameter >= 0) {
      places[parameter].push_back(place);
      first_parameter_ = std::min(first_parameter_, parameter);
      for (int j = 0; j < 3 && !coordinates.penalty.empty(); ++j) {
        set(penalty_array + j, place, coordinates.penalty[j * coordinates.stride + parameter]);
        penalised = penalised || get(penalty_array + j, place) != 0;
      }
    }
  }
  for (int index = 0; index < pieces; ++index) {
    const auto bound = [&](Row slice) { return static_cast<int>(stride_ / run * slice / pieces) * run; };
    Slice& slice = slices_[index];
    slice.arrays = {array(0),   array(gradient_array), penalised ? array(penalty_array) : nullptr,
                    stride_,    bound(index),          bound(index + 1),
                    loss_factor};
    for (int place = slice.arrays.first; place < std::min<Row>(slice.arrays.end, std::ssize(parameters_)); ++place) {
      if (const int parameter = parameters_[place]; parameter < 0 || places[parameter].size() > 1) {
        slice.constrained.push_back({place, parameter < 0 ? std::vector<int>() : places[parameter]});
      }
    }
  }
}

std::byte* WeightState::array(int index) const { return numbers_.data() + Row{index} * stride_ * real_bytes_; }

double WeightState::get(int index, int place) const {
  return real_bytes_ == 4 ? reinterpret_cast<float*>(array(index))[place]
                          : reinterpret_cast<double*>(array(index))[place];
}

void WeightState::set(int index, int place, double value) const {
  if (real_bytes_ == 4) {
    reinterpret_cast<float*>(array(index))[place] = static_cast<float>(value);
  } else {
    reinterpret_cast<double*>(array(index))[place] = value;
  }
}

void WeightState::reset(std::span<const double> values) {
  std::memset(array(0), 0, array(penalty_array) - array(0));
  for (int place = 0; place < parameters_.size(); ++place) {
    set(0, place, parameters_[place] < 0 ? 0 : values[parameters_[place]]);
  }
}

void WeightState::read(const Ledger& ledger, std::span<double> values) const {
  for (int place = 0; place < parameters_.size(); ++place) {
    if (parameters_[place] >= 0) {
      values[parameters_[place]] = get(ledger.current * field_count, place);
    }
  }
}

HeldWeights WeightState::held(const Ledger& ledger, int piece) const {
  return {array(ledger.current * field_count), array(gradient_array + 1 + piece)};
}

void WeightState::add_pieces(int slice) {
  Slice& own = slices_[slice];
  const auto pieces = static_cast<int>(slices_.size());
  double squares = functions_.add_pieces(own.arrays, pieces);
  for (const auto& [place, fellows] : own.constrained) {
    double sum = 0;
    for (const int fellow : fellows) {
      for (int piece = 0; piece < pieces; ++piece) {
        sum += get(gradient_array + 1 + piece, fellow);
      }
    }
    const double before = get(gradient_array, place);
    squares += (fellows.empty() ? 0 : sum * sum / static_cast<double>(fellows.size())) - before * before;
    set(gradient_array, place, sum);
  }
  own.squares = squares < 0 ? 0 : squares;
}

double WeightState::squared_gradient() const {
  return std::ranges::fold_left(slices_, 0.0, [](double sum, const Slice& slice) { return sum + slice.squares; });
}

void WeightState::step(int slice, const Optimiser& optimiser, const Ledger& ledger) const {
  functions_.step_weights(slices_[slice].arrays, optimiser, ledger);
}

}  // namespace cumix::cpu
