#pragma once

#include "kernels/families/bernoulli.hpp"
#include "kernels/families/beta.hpp"
#include "kernels/families/beta_binomial.hpp"
#include "kernels/families/binomial.hpp"
#include "kernels/families/cauchy.hpp"
#include "kernels/families/chi_squared.hpp"
#include "kernels/families/exponential.hpp"
#include "kernels/families/gamma.hpp"
#include "kernels/families/geometric.hpp"
#include "kernels/families/gumbel.hpp"
#include "kernels/families/half_cauchy.hpp"
#include "kernels/families/half_normal.hpp"
#include "kernels/families/inverse_gamma.hpp"
#include "kernels/families/inverse_gaussian.hpp"
#include "kernels/families/laplace.hpp"
#include "kernels/families/logistic.hpp"
#include "kernels/families/lognormal.hpp"
#include "kernels/families/negbinomial.hpp"
#include "kernels/families/normal.hpp"
#include "kernels/families/pareto.hpp"
#include "kernels/families/poisson.hpp"
#include "kernels/families/student_t.hpp"
#include "kernels/families/weibull.hpp"

namespace cumix::families {

template <class... Families>
struct List {
  static constexpr int size = sizeof...(Families);
};

/// The built-in families. Every engine and test takes them from here.
using Builtin = List<Normal, Laplace, Poisson, Binomial, Bernoulli, NegBinomial, Gamma, StudentT, Logistic, Cauchy,
                     Gumbel, Lognormal, InverseGaussian, InverseGamma, Weibull, ExponentialLaw, Pareto, HalfNormal,
                     HalfCauchy, ChiSquared, Beta, Geometric, BetaBinomial>;

}  // namespace cumix::families
