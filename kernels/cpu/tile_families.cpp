#include "kernels/cpu/target.hpp"
#include "kernels/families/tabled.hpp"

namespace cumix::cpu {
namespace {

template <class Real, class... Families>
FactorFunction pick(int index, families::List<Families...> /*list*/) {
  constexpr FactorFunction functions[] = {run_factor<Families, TargetLane<Real>>...};
  return functions[index];
}

}  // namespace

template <>
FactorFunction builtin_factor_function<target_set>(int builtin_index, Precision precision) {
  return precision == Precision::float32 ? pick<float>(builtin_index, families::Tabled{})
                                         : pick<double>(builtin_index, families::Tabled{});
}

}  // namespace cumix::cpu
