#pragma once

#include "kernels/families/list.hpp"
#include "kernels/families/point_mass.hpp"
#include "kernels/families/uniform.hpp"

namespace cumix::families {

template <class... Families>
List<Families..., Uniform, PointMass> with_fixed(List<Families...> /*list*/);

/// The built-in families, and then those that have nothing to estimate. Family::builtin_index is a place in this list.
using Every = decltype(with_fixed(Builtin{}));

inline constexpr int uniform_index = Builtin::size;
inline constexpr int point_mass_index = Builtin::size + 1;

}  // namespace cumix::families
