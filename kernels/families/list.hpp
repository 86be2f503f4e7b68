#pragma once

#include "kernels/families/bernoulli.hpp"
#include "kernels/families/binomial.hpp"
#include "kernels/families/gamma.hpp"
#include "kernels/families/laplace.hpp"
#include "kernels/families/negbinomial.hpp"
#include "kernels/families/normal.hpp"
#include "kernels/families/poisson.hpp"

namespace cumix::families {

template <class... Families>
struct List {
  static constexpr int size = sizeof...(Families);
};

/// The built-in families. Every engine and test takes them from here.
using Builtin = List<Normal, Laplace, Poisson, Binomial, Bernoulli, NegBinomial, Gamma>;

}  // namespace cumix::families
