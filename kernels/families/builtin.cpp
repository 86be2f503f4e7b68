#include <array>

#include "kernels/cpu/dispatch.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/families/tabled.hpp"

namespace cumix {
namespace {

template <class F>
Family builtin_table(int index) {
  Family family{F::traits, index < families::Every::size ? index : -1, F::observe, F::link_response, F::start,
                F::trials};
  for (int number = 0; number < cpu::instruction_set_count; ++number) {
    const auto set = static_cast<cpu::InstructionSet>(number);
    for (int precision = 0; precision < precision_count && cpu::supported(set); ++precision) {
      family.cpu[number][precision] = cpu::builtin_factor_function(set, index, static_cast<Precision>(precision));
    }
  }
  family.cuda = cuda::builtin_launchers(index);
  return family;
}

template <class... Families>
auto builtin_tables(families::List<Families...> /*list*/) {
  int index = 0;
  return std::array{builtin_table<Families>(index++)...};
}

std::span<const Family> every_family() {
  static const auto tables = builtin_tables(families::Tabled{});
  return tables;
}

}  // namespace

std::span<const Family> builtin_families() { return every_family().first(families::Builtin::size); }

const Family& uniform_family() { return every_family()[families::uniform_index]; }

const Family& point_mass_family() { return every_family()[families::point_mass_index]; }

const Family& category_family() { return every_family().back(); }

const Family& coordinate_family() {
  static const Family family{.traits = {.name = "vmf",
                                        .support = Support::real,
                                        .parameter_count = 1,
                                        .parameters = {{"mu"}},
                                        .data_count = 1},
                             .observe = families::Normal::observe,
                             .link_response = families::Normal::link_response,
                             .start = NoShape::start,
                             .trials = families::Normal::trials,
                             .cuda = every_family().front().cuda};
  return family;
}

}  // namespace cumix
