#include "cumix/error.hpp"
#include "kernels/cuda/launchers.hpp"
#include "kernels/cuda/pieces.hpp"
#include "kernels/cuda/store.hpp"

namespace cumix::cuda {

void fill(Store& store, const RowSource& source, const RowRecipe& recipe) {
  Context& context = *store.context;
  const CellType type = store.precision == Precision::float32 ? CellType::float32 : CellType::float64;
  Pieces pieces(context, {&source, recipe.keep}, recipe.expressions(), 2);
  Buffer buffer;
  Row stored = 0;
  pieces.each([&](Row kept) {
    if (stored + kept > store.rows) {
      throw Error("the source has more rows than when it was counted");
    }
    auto expression = static_cast<int>(recipe.columns.size());
    pieces.evaluate(0, expression, {store.at(0, stored), store.stride, type});
    auto* responses = buffer.reserve<double>(2 * kept);
    for (std::size_t index = 0; index < recipe.observations.size(); ++index, expression += 2) {
      pieces.evaluate(expression, 2, {responses, kept, CellType::float64});
      launchers(*recipe.observations[index].family)
          .observe({responses, responses + kept, kept, store.precision, store.at(recipe.first_data(index), stored),
                    store.stride, context.stream()});
    }
    if (recipe.weight) {
      pieces.evaluate(expression, 1, {store.at(store.slots - 1, stored), 0, type});
    }
    stored += kept;
    return true;
  });
  if (stored != store.rows) {
    throw Error("the source has fewer rows than when it was counted");
  }
}

}  // namespace cumix::cuda
