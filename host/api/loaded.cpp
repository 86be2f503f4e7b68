#include "host/api/loaded.hpp"

#include "host/api/data_access.hpp"

namespace cumix {

Loaded::Loaded(const Data& data, const Description& description, const Hardware& hardware) {
  Specification specification = specify(description);
  const std::shared_ptr<const Table> table =
      DataAccess::table(data, {.columns = columns_used(specification.request), .threads = hardware.threads});
  CompiledDesign compiled = compile_design(specification.request, *table, hardware.threads);
  dropped_rows = compiled.dropped_rows;
  zero_weight_rows = compiled.zero_weight_rows;

  Structure& structure = specification.structure;
  structure.design = std::move(compiled.design);
  const Scanner scanner(*compiled.source, compiled.keep, hardware.threads);
  check_responses(structure, scanner, *table);
  Scaling scaling = choose_scaling(structure, compiled.sums, scanner);
  RowRecipe recipe = make_recipe(structure, scaling);
  recipe.keep = compiled.keep;
  recipe.rows = compiled.rows;
  Weighting weighting;
  if (recipe.weight) {
    weighting.mean = scanner.sums({&*recipe.weight, 1}, false).mean[0];
  }
  weighting.total = weighting.mean * static_cast<double>(recipe.rows);

  problem = std::make_unique<Problem>(std::move(structure), std::move(scaling), compiled.sums, hardware.precision);
  // A fit takes some tens of gradients, and a few curvatures that are each worth one for every four parameters.
  engine = make_engine(hardware, *compiled.source, recipe, problem->layout, 40 + problem->map.size());
  objective = std::make_unique<Objective>(*problem, *engine, hardware.threads, weighting);
}

}  // namespace cumix
