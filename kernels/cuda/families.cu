#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/family_kernels.cuh"
#include "kernels/families/tabled.hpp"

namespace cumix::cuda {
namespace {

template <class... Families>
const FamilyLaunchers* pick(int index, families::List<Families...> /*list*/) {
  const FamilyLaunchers* const tables[] = {&launchers_of<Families>...};
  return tables[index];
}

}  // namespace

const FamilyLaunchers* builtin_launchers(int builtin_index) { return pick(builtin_index, families::Tabled{}); }

}  // namespace cumix::cuda
