#pragma once

#include "kernels/families/category.hpp"
#include "kernels/families/fixed.hpp"

namespace cumix::families {

template <class... Families>
List<Families..., Category> with_category(List<Families...> /*list*/);

/// Every family that the engines have code for. Those after Every have no distribution function.
using Tabled = decltype(with_category(Every{}));

}  // namespace cumix::families
