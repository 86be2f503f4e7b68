#pragma once

#include "kernels/families/fixed.hpp"
#include "kernels/math/random.hpp"

// The members of a built-in family, reached by its index.

namespace cumix::distribution {

/// Parameters are held between this and its inverse, so one that overflowed acts as its limit, and squares are finite.
inline constexpr double vast = 1e150;

CUMIX_LANE double clamp(double x, double low, double high) { return x > low ? (x < high ? x : high) : low; }

/// Returns action(F{}) for the family with that index.
template <class Action, class F, class... Rest>
CUMIX_LANE auto with_family(int index, Action action, families::List<F, Rest...> /*list*/) {
  if constexpr (sizeof...(Rest) > 0) {
    if (index > 0) {
      return with_family(index - 1, action, families::List<Rest...>{});
    }
  }
  return action(F{});
}

template <class Action>
CUMIX_LANE auto with_family(int index, Action action) {
  return with_family(index, action, families::Every{});
}

/// A family and its parameters, as a pass wrote them.
struct Component {
  int family = 0;
  Law law;
};

template <class F>
CUMIX_LANE Law inside_range(Law law) {
  constexpr FamilyTraits traits = F::traits;
  CUMIX_UNROLL
  for (int j = 0; j < traits.parameter_count; ++j) {
    const Link link = traits.parameters[j].link;
    law.parameter[j] =
        clamp(law.parameter[j], link == Link::identity ? -vast : 1 / vast, link == Link::logit ? 1 - 0x1p-53 : vast);
  }
  return law;
}

CUMIX_SCALAR Tail tail_of(Component component, double y) {
  return with_family(component.family, [&]<class F>(F) {
    constexpr bool continuous = F::traits.continuous();
    return continuous || y >= 0 ? F::tail(inside_range<F>(component.law), y) : Tail{};
  });
}

/// From the density that fits use.
template <class F>
CUMIX_LANE double log_density_of(const Law& law, double y) {
  constexpr FamilyTraits traits = F::traits;
  double data[traits.data_count];
  F::observe(y, law.trials, data);
  double eta[max_law_parameters] = {};
  CUMIX_UNROLL
  for (int j = 0; j < traits.parameter_count; ++j) {
    eta[j] = link_of(traits.parameters[j].link, law.parameter[j]);
  }
  return F::density(data, eta[0], F::prepare(eta, 0.0)).log_density;
}

/// The probability of a count.
template <class F>
CUMIX_SCALAR double mass_of(Law law, double y) {
  constexpr Support support = F::traits.support;
  if (support != Support::count && y > law.trials) {
    return 0;
  }
  const double mass = exp(log_density_of<F>(law, y));
  return mass > 0 ? mass : 0;
}

/// For a count, the slope is the change to the next.
CUMIX_SCALAR Height height_of(Component component, double y) {
  return with_family(component.family, [&]<class F>(F) {
    const Law law = inside_range<F>(component.law);
    if constexpr (F::traits.continuous()) {
      return F::height(law, y);
    } else {
      const double mass = mass_of<F>(law, y);
      return Height{mass, mass_of<F>(law, y + 1) - mass};
    }
  });
}

CUMIX_SCALAR double mode_of(Component component) {
  return with_family(component.family, [&]<class F>(F) { return F::mode(inside_range<F>(component.law)); });
}

CUMIX_SCALAR double other_mode_of(Component component) {
  return with_family(component.family, [&]<class F>(F) {
    if constexpr (requires { F::other_mode(component.law); }) {
      return F::other_mode(inside_range<F>(component.law));
    } else {
      return mode_of(component);
    }
  });
}

CUMIX_SCALAR Support support_of(int family) {
  return with_family(family, []<class F>(F) {
    constexpr Support support = F::traits.support;
    return support;
  });
}

/// Far beyond `scale`, a tail falls as |y|^-index. The index is infinite if it falls faster than any power.
struct PowerLaw {
  double index = INFINITY;
  double scale = 0;

  /// Whether the variance is missing, or says more of the tail than of the bulk.
  [[nodiscard]] CUMIX_LANE bool heavy() const { return index <= 3; }
};

CUMIX_SCALAR PowerLaw power_law_of(Component component) {
  return with_family(component.family, [&]<class F>(F) {
    constexpr FamilyTraits traits = F::traits;
    if constexpr (traits.power_tail == PowerTail::none) {
      return PowerLaw{};
    } else {
      const Law law = inside_range<F>(component.law);
      return PowerLaw{traits.power_tail == PowerTail::first ? 1 : law.parameter[traits.parameter_count - 1],
                      law.parameter[traits.location_scale ? 1 : 0]};
    }
  });
}

CUMIX_SCALAR double draw_from(Component component, RowDraws draws) {
  return with_family(component.family, [&]<class F>(F) { return F::draw(inside_range<F>(component.law), draws); });
}

}  // namespace cumix::distribution
