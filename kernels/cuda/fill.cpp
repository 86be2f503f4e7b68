#include <algorithm>
#include <cstring>
#include <set>
#include <string>

#include "kernels/cuda/algorithms.hpp"
#include "kernels/cuda/launchers.hpp"
#include "kernels/cuda/row_kernels.hpp"
#include "kernels/cuda/store.hpp"

namespace cumix::cuda {
namespace {

constexpr std::ptrdiff_t cell_bytes(CellType type) { return type == CellType::float64 ? 8 : 4; }

/// A recipe's expressions end to end: keep, the columns, each observation's y and trials, and the weight.
struct Program {
  explicit Program(const RowRecipe& recipe) {
    add(recipe.keep);
    for (const Expression& column : recipe.columns) {
      add(column);
    }
    for (const Observation& observation : recipe.observations) {
      add(observation.y);
      add(observation.trials);
    }
    if (recipe.weight) {
      add(*recipe.weight);
    }
  }

  void add(const Expression& expression) {
    int depth = 0;
    for (const Instruction& step : expression) {
      depth += stack_growth(step.op);
      stack_depth = std::max(stack_depth, depth);
      if (step.op == Op::variable) {
        variables.insert(step.index);
      }
      code.push_back(step);
    }
    starts.push_back(static_cast<int>(code.size()));
  }

  std::vector<Instruction> code;
  std::vector<int> starts{0};
  std::set<int> variables;  ///< Those that it reads. No other is uploaded.
  int stack_depth = 1;
};

template <std::size_t bytes>
void pack_cells(const std::byte* from, std::ptrdiff_t stride, Row rows, std::byte* to) {
  for (Row row = 0; row < rows; ++row) {
    std::memcpy(to + row * bytes, from + row * stride * std::ptrdiff_t{bytes}, bytes);
  }
}

/// Turns a source into stored rows, one piece at a time so that the staging memory is bounded.
class Filler {
 public:
  Filler(Store& store, const RowRecipe& recipe)
      : store_(store), context_(*store.context), recipe_(recipe), program_(recipe) {
    piece_.code = context_.send<Instruction>(program_.code, code_);
    piece_.starts = context_.send<int>(program_.starts, starts_);
    piece_.stack_depth = program_.stack_depth;
    piece_.stream = context_.stream();
  }

  void add(const Chunk& chunk) {
    if (chunk.memory == Memory::device && chunk.rows > 0) {
      await_device_chunk(chunk);
    }
    const Row fitting = context_.scratch_bytes / sizeof(double) / (program_.variables.size() + 2);
    const Row piece_rows = std::clamp<Row>(fitting, 1024, 1 << 22);
    for (Row first = 0; first < chunk.rows; first += piece_rows) {
      piece_.rows = std::min(piece_rows, chunk.rows - first);
      stage(chunk, first);
      const Row kept = select();
      if (stored_ + kept > store_.rows) {
        throw Error("the source has more rows than when it was counted");
      }
      if (kept > 0) {
        write(kept);
      }
      context_.wait();
      stored_ += kept;
    }
  }

  void finish() const {
    if (stored_ != store_.rows) {
      throw Error("the source has fewer rows than when it was counted");
    }
  }

 private:
  /// A kernel that reads a foreign address ends CUDA for the whole process, so the addresses are checked first.
  void await_device_chunk(const Chunk& chunk) const {
    for (const int variable : program_.variables) {
      cudaPointerAttributes where{};
      check(cudaPointerGetAttributes(&where, chunk.columns[variable].cells), "locating the data");
      if (where.type == cudaMemoryTypeUnregistered ||
          (where.type == cudaMemoryTypeDevice && where.device != context_.device)) {
        throw InputError("column " + std::to_string(variable + 1) +
                         " of the data is not in the memory of cuda:" + std::to_string(context_.device));
      }
    }
    // Whichever stream wrote the chunk, ours does not wait for it.
    check(cudaDeviceSynchronize(), "waiting for the data");
  }

  /// Gives the piece a view of each variable on the device.
  void stage(const Chunk& chunk, Row first) {
    std::vector<StridedColumn> views(chunk.columns.size());
    const Row room = piece_.rows * sizeof(double);
    const bool on_host = chunk.memory == Memory::host;
    auto* staged = cells_.reserve<std::byte>(on_host ? room * program_.variables.size() : 0);
    for (const int variable : program_.variables) {
      StridedColumn view = chunk.columns[variable];
      view.cells = static_cast<const std::byte*>(view.cells) + first * view.stride * cell_bytes(view.type);
      if (on_host) {
        upload_cells(view, staged);
        view = {staged, 1, view.type};
        staged += room;
      }
      views[variable] = view;
    }
    piece_.variables = context_.send<StridedColumn>(views, views_);
  }

  void upload_cells(const StridedColumn& column, std::byte* to) {
    const std::size_t bytes = piece_.rows * cell_bytes(column.type);
    if (column.stride == 1) {
      context_.upload(column.cells, bytes, to);
      return;
    }
    packed_.resize(bytes);
    const auto pack = cell_bytes(column.type) == 8 ? pack_cells<8> : pack_cells<4>;
    pack(static_cast<const std::byte*>(column.cells), column.stride, piece_.rows, packed_.data());
    context_.upload(packed_.data(), bytes, to);
    context_.wait();
  }

  /// Returns how many of the piece's rows are kept.
  Row select() {
    int* kept = kept_.reserve<int>(piece_.rows + 1);
    context_.zero(kept + piece_.rows, sizeof(int));
    piece_.kept = nullptr;
    evaluate(piece_, 0, 1, {kept, 0, CellType::int32});
    running_sums(kept, piece_.rows + 1, piece_.stream);
    piece_.kept = kept;
    int count = 0;
    context_.fetch<int>(kept + piece_.rows, {&count, 1});
    return count;
  }

  void write(Row kept) {
    const CellType type = store_.precision == Precision::float32 ? CellType::float32 : CellType::float64;
    const auto columns = static_cast<int>(recipe_.columns.size());
    evaluate(piece_, 1, columns, {store_.at(0, stored_), store_.stride, type});
    int expression = 1 + columns;
    auto* responses = responses_.reserve<double>(2 * piece_.rows);
    for (std::size_t index = 0; index < recipe_.observations.size(); ++index, expression += 2) {
      evaluate(piece_, expression, 2, {responses, kept, CellType::float64});
      launchers(*recipe_.observations[index].family)
          .observe({responses, responses + kept, kept, store_.precision, store_.at(recipe_.first_data(index), stored_),
                    store_.stride, piece_.stream});
    }
    if (recipe_.weight) {
      evaluate(piece_, expression, 1, {store_.at(store_.slots - 1, stored_), 0, type});
    }
  }

  Store& store_;
  Context& context_;
  const RowRecipe& recipe_;
  Program program_;
  Piece piece_;
  Row stored_ = 0;
  std::vector<std::byte> packed_;
  Buffer code_;
  Buffer starts_;
  Buffer cells_;
  Buffer views_;
  Buffer kept_;
  Buffer responses_;
};

}  // namespace

void fill(Store& store, const RowSource& source, const RowRecipe& recipe) {
  Filler filler(store, recipe);
  for (std::size_t index = 0; index < source.chunk_count(); ++index) {
    filler.add(source.chunk(index));
  }
  filler.finish();
}

}  // namespace cumix::cuda
