#include "host/model/host_draws.hpp"

#include <algorithm>

#include "host/model/row_parameters.hpp"
#include "kernels/parallel.hpp"

namespace cumix {
namespace {

bool is_draw(const Output& output) {
  return output.kind == Output::Kind::functional && output.functional == Functional::draw;
}

/// What one thread needs to draw rows.
struct Drawer {
  Vector parameters;
  std::vector<std::unique_ptr<RowLaw>> laws;  ///< By component and then by block, made when first needed.
  Vector y;
};

}  // namespace

void write_with_draws(const Engine& engine, const Structure& structure, const ModelLayout& layout,
                      std::span<const double> coefficients, RandomKey key, std::span<const Output> outputs,
                      std::span<double> values, int threads, const OutputWriter& write) {
  std::vector<LawBlock> blocks =
      std::ranges::any_of(outputs, is_draw) ? law_blocks(structure, layout) : std::vector<LawBlock>();
  std::erase_if(blocks, [](const LawBlock& block) { return !block.on_host; });
  if (blocks.empty()) {
    write(outputs, values);
    return;
  }
  const Row rows = engine.rows();
  std::vector<std::vector<std::pair<int, double*>>> targets(blocks.size());  // A column of y, and where it goes.
  std::vector<Output> others{{Output::Kind::drawn_cluster}};
  std::vector<double*> other_targets;
  for (std::size_t j = 0; j < outputs.size(); ++j) {
    const Output& output = outputs[j];
    const auto block = std::ranges::find_if(blocks, [&](const LawBlock& own) {
      return is_draw(output) && output.index >= own.first_response && output.index < own.first_response + own.responses;
    });
    if (block != blocks.end()) {
      targets[block - blocks.begin()].emplace_back(output.index - block->first_response + output.column,
                                                   &values[j * rows]);
    } else {
      others.push_back(output);
      other_targets.push_back(&values[j * rows]);
    }
  }
  Vector written(others.size() * rows);
  write(others, written);
  for (std::size_t j = 0; j < other_targets.size(); ++j) {
    std::copy_n(&written[(j + 1) * rows], rows, other_targets[j]);
  }

  RowParameters parameters(engine, structure, layout, coefficients, blocks);
  std::vector<Drawer> drawers(threads);
  const auto draw_row = [&](Drawer& own, Row first, Row row) {
    const auto k = static_cast<int>(written[row]);
    for (std::size_t b = 0; b < blocks.size(); ++b) {
      own.y.resize(blocks[b].columns);
      if (k >= structure.k()) {
        std::ranges::fill(own.y, structure.inflate[k - structure.k()]);
      } else {
        std::unique_ptr<RowLaw>& law = own.laws[k * blocks.size() + b];
        law = law ? std::move(law) : make_law(structure, layout, coefficients, k, blocks[b]);
        parameters.read(row - first, k, own.parameters);
        law->move_to(own.parameters, parameters.trials(row - first, b));
        law->draw({key, row, blocks[b].first_response}, own.y);
      }
      for (const auto& [column, target] : targets[b]) {
        target[row] = own.y[column];
      }
    }
  };
  constexpr Row stretch = 1024;
  for (Row first = 0; first < rows; first += parameters.piece_rows()) {
    const Row end = std::min(rows, first + parameters.piece_rows());
    parameters.fetch(first, end - first);
    share_out(divide_up(end - first, stretch), threads, [&](Row index, int member) {
      Drawer& own = drawers[member];
      if (own.laws.empty()) {
        own.parameters = parameters.constants();
        own.laws.resize(structure.k() * blocks.size());
      }
      for (Row row = first + index * stretch; row < std::min(end, first + (index + 1) * stretch); ++row) {
        draw_row(own, first, row);
      }
    });
  }
}

}  // namespace cumix
