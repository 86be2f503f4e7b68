#include <algorithm>
#include <iterator>

#include "kernels/cuda/algorithms.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/blas.hpp"
#include "kernels/cuda/pieces.hpp"
#include "kernels/cuda/sweep_kernels.hpp"

// Each sweep writes some expressions for a piece of the rows to scratch, reduces them there, and merges the small
// results on the host.

namespace cumix::cuda {
namespace {

/// The rows in which a condition fails.
Selection failing(const Selection& rows, const Expression& condition) {
  return {rows.source, binary(negation(condition), rows.keep, Op::both)};
}

class CudaSweeper final : public DeviceSweeper {
 public:
  explicit CudaSweeper(const Placement& placement) : context(std::make_shared<Context>(placement)) {}

  const std::shared_ptr<Context> context;

  [[nodiscard]] int gpu() const override { return context->device; }

  [[nodiscard]] bool reaches(const void* address) const override {
    const CurrentDevice current(gpu());
    cudaPointerAttributes where{};
    check(cudaPointerGetAttributes(&where, address), "locating the data");
    return where.type == cudaMemoryTypeDevice ? where.device == gpu() : where.devicePointer == address;
  }

  void await_caller() const override {
    if (context->placement().stream == nullptr) {
      const CurrentDevice current(gpu());
      wait_for_device();
    }
  }

  [[nodiscard]] Row count(const Selection& rows) const override {
    Row total = 0;
    sweep(rows, {}, [&](const Pieces& /*pieces*/, double* /*values*/, Row kept) { total += kept; });
    return total;
  }

  [[nodiscard]] Extents extents(const Selection& rows, std::span<const Expression> columns) const override {
    Extents all(columns.size());
    sweep(rows, columns, [&](const Pieces& /*pieces*/, const double* values, Row kept) {
      const double share = all.grow(kept);
      const std::vector<Totals> totals = column_totals(
          {values, kept, 1, std::ssize(columns), kept, runs_of(kept), nullptr, nullptr, 1 / static_cast<double>(kept)});
      for (std::size_t j = 0; j < columns.size(); ++j) {
        all.include(j, share, totals[j].sum, totals[j].minimum, totals[j].maximum);
      }
    });
    return all;
  }

  [[nodiscard]] PowerSums moments(const Selection& rows, std::span<const Expression> columns,
                                  std::span<const Shrinking> shrinkings, bool crossed) const override {
    const Row width = std::ssize(columns);
    std::vector<Expression> shrunk;
    for (Row j = 0; j < width; ++j) {
      const Expression half = binary(columns[j], constant_expression(0.5), Op::multiply);
      shrunk.push_back(binary(binary(half, constant_expression(shrinkings[j].centre * 0.5), Op::subtract),
                              constant_expression(shrinkings[j].factor), Op::multiply));
    }
    PowerSums all(width, crossed);
    sweep(rows, shrunk, [&](const Pieces& /*pieces*/, const double* values, Row kept) {
      const std::vector<Totals> totals = column_totals({values, kept, 1, width, kept, runs_of(kept)});
      for (Row j = 0; j < width; ++j) {
        all.sum[j] += totals[j].sum;
        all.squares[j] += totals[j].squares;
      }
      if (crossed) {
        add_products(values, kept, width, all.products);
      }
    });
    return all;
  }

  [[nodiscard]] std::optional<Offence> first_non_finite(const Selection& rows,
                                                        std::span<const Expression> columns) const override {
    Expression probe = constant_expression(0);
    for (const Expression& column : columns) {
      probe = binary(std::move(probe), binary(column, constant_expression(0), Op::multiply), Op::add);
    }
    const auto [row, values] = first_row(failing(rows, unary(std::move(probe), {Op::present})), columns);
    const auto found = std::ranges::find_if(values, [](double value) { return !std::isfinite(value); });
    return found == values.end()
               ? std::nullopt
               : std::optional(Offence{row, static_cast<std::size_t>(found - values.begin()), *found});
  }

  [[nodiscard]] std::optional<Offence> first_failing(const Selection& rows, const Expression& condition,
                                                     const Expression& value) const override {
    const auto [row, values] = first_row(failing(rows, condition), {&value, 1});
    return values.empty() ? std::nullopt : std::optional(Offence{row, 0, values[0]});
  }

  [[nodiscard]] std::vector<double> distinct(const Selection& rows, const Expression& column,
                                             std::size_t limit) const override {
    const Expression key = binary(column, constant_expression(0), Op::add);  // Turns -0 into 0.
    std::vector<double> all;
    const Selection present{rows.source, binary(unary(column, {Op::present}), rows.keep, Op::both)};
    sweep_while(present, {&key, 1}, [&](const Pieces& /*pieces*/, double* keys, Row kept) {
      sort_with_order(keys, context->partials.reserve<Row>(kept), kept, context->stream());
      auto* ranks = context->partials.reserve<int>(kept + 1);
      auto* firsts = context->results.reserve<double>(kept);
      copy_distinct(keys, kept, ranks, firsts, context->stream());
      const std::size_t found = fetched(ranks + kept, 1)[0];
      std::vector<double> merged;
      std::ranges::set_union(all, fetched(firsts, found > limit ? limit + 1 : found), std::back_inserter(merged));
      all = std::move(merged);
      return all.size() <= limit;
    });
    return all;
  }

  [[nodiscard]] std::vector<Row> places(const Selection& rows) const override {
    std::vector<Row> all;
    sweep(rows, {}, [&](const Pieces& pieces, double* /*values*/, Row kept) {
      pieces.write_places(context->partials.reserve<Row>(kept));
      all.append_range(fetched(context->partials.data<Row>(), kept));
    });
    return all;
  }

  [[nodiscard]] std::vector<double> values(const Selection& rows, const Expression& column) const override {
    std::vector<double> all;
    sweep(rows, {&column, 1},
          [&](const Pieces& /*pieces*/, const double* values, Row kept) { all.append_range(fetched(values, kept)); });
    return all;
  }

  [[nodiscard]] std::vector<double> picked(const Selection& rows, const Expression& column,
                                           std::span<const Row> picks) const override {
    std::vector<double> all;
    Row seen = 0;
    sweep_while(rows, {&column, 1}, [&](const Pieces& /*pieces*/, const double* values, Row kept) {
      std::vector<Row> own;
      for (; !picks.empty() && picks.front() < seen + kept; picks = picks.subspan(1)) {
        own.push_back(picks.front() - seen);
      }
      auto* found = context->results.reserve<double>(own.size());
      gather_slot(Precision::float64, values, context->send<Row>(own, context->partials), std::ssize(own), found,
                  context->stream());
      all.append_range(fetched(found, own.size()));
      seen += kept;
      return !picks.empty();
    });
    return all;
  }

  [[nodiscard]] std::vector<double> level_totals(const Selection& rows, const Expression& level, Row levels,
                                                 std::span<const Expression> columns) const override {
    std::vector<Expression> expressions{level};
    expressions.append_range(columns);
    std::vector<double> all(levels * columns.size());
    sweep(rows, expressions, [&](const Pieces& /*pieces*/, double* values, Row kept) {
      auto* order = context->partials.reserve<Row>(kept + levels + 1);
      sort_with_order(values, order, kept, context->stream());
      find_starts(values, kept, levels, order + kept, context->stream());
      for (std::size_t j = 0; j < columns.size(); ++j) {
        const std::vector<Totals> totals =
            run_totals({values + (j + 1) * kept, kept, 1, 1, 0, levels, order + kept, order});
        for (Row l = 0; l < levels; ++l) {
          all[l * columns.size() + j] += totals[l].sum;
        }
      }
    });
    return all;
  }

  void each_level_pair(const Selection& rows, const Expression& first, const Expression& second,
                       const std::function<void(Row, Row)>& visit) const override {
    constexpr Row base = Row{1} << 26;
    const Expression both = binary(binary(first, constant_expression(base), Op::multiply), second, Op::add);
    for (const double pair : distinct(rows, both, rows.source->rows())) {
      visit(static_cast<Row>(pair) / base, static_cast<Row>(pair) % base);
    }
  }

  [[nodiscard]] OwnedColumn recode(const RowSource& source, std::size_t variable,
                                   Translation translation) const override {
    auto owner = std::make_shared<Buffer>();
    Buffer tables[2];
    {
      const Turn turn(*context);
      owner->reserve<int>(source.rows());
      translation.keys = context->upload(std::span(translation.keys, translation.key_count), tables[0]);
      translation.codes = context->upload(std::span(translation.codes, translation.code_count), tables[1]);
      context->wait();
    }
    int* codes = owner->data<int>();
    const Expression cell = variable_expression(variable);
    sweep({&source, constant_expression(1)}, {&cell, 1}, [&](const Pieces& /*pieces*/, const double* values, Row rows) {
      translate(values, rows, translation, std::exchange(codes, codes + rows), context->stream());
    });
    return {{owner->data<int>(), 1, CellType::int32, true}, std::move(owner)};
  }

  [[nodiscard]] OwnedColumn take(const RowSource& source, const Expression& column,
                                 std::span<const Row> from) const override {
    const Turn turn(*context);
    Buffer all;
    auto* next = all.reserve<double>(source.rows());
    Pieces pieces(*context, {&source, constant_expression(1)}, {&column, 1}, 0);
    pieces.each([&](Row rows) {
      pieces.evaluate(0, 1, {std::exchange(next, next + rows)});
      return true;
    });
    Buffer rows;
    auto owner = std::make_shared<Buffer>();
    gather_slot(Precision::float64, all.data<double>(), context->send(from, rows), std::ssize(from),
                owner->reserve<double>(from.size()), context->stream());
    return {{owner->data<double>()}, std::move(owner)};
  }

  [[nodiscard]] OwnedColumn adopt(OwnedColumn column, Row rows) const override {
    const Turn turn(*context);
    auto owner = std::make_shared<Buffer>();
    const StridedColumn view =
        upload_column(*context, column.view, rows, owner->reserve<std::byte>(rows * cell_bytes(column.view.type)));
    context->wait();
    return {view, std::move(owner)};
  }

 private:
  /// Calls visit(pieces, values, kept) with the expressions in the kept rows of each piece, column after column, until
  /// that returns false.
  void sweep_while(const Selection& rows, std::span<const Expression> expressions,
                   const std::function<bool(const Pieces&, double*, Row)>& visit) const {
    const Turn turn(*context);
    const auto width = static_cast<int>(expressions.size());
    Pieces pieces(*context, rows, expressions, width + 1);
    pieces.each([&](Row kept) {
      auto* values = context->work.reserve<double>(width * kept);
      if (width > 0) {
        pieces.evaluate(0, width, {values, kept});
      }
      return visit(pieces, values, kept);
    });
  }

  template <class Visit>
  void sweep(const Selection& rows, std::span<const Expression> expressions, Visit visit) const {
    sweep_while(rows, expressions, [&](const Pieces& pieces, double* values, Row kept) {
      visit(pieces, values, kept);
      return true;
    });
  }

  /// Its place, and the expressions' values there. If no row is kept there are none.
  [[nodiscard]] std::pair<Row, std::vector<double>> first_row(const Selection& rows,
                                                              std::span<const Expression> expressions) const {
    std::pair<Row, std::vector<double>> found;
    sweep_while(rows, expressions, [&](const Pieces& pieces, const double* values, Row kept) {
      pieces.write_places(context->partials.reserve<Row>(kept));
      found.first = fetched(context->partials.data<Row>(), 1)[0];
      for (std::size_t j = 0; j < expressions.size(); ++j) {
        found.second.push_back(fetched(values + j * kept, 1)[0]);
      }
      return false;
    });
    return found;
  }

  template <class T>
  [[nodiscard]] std::vector<T> fetched(const T* from, std::size_t count) const {
    std::vector<T> values(count);
    context->fetch<T>(from, values);
    return values;
  }

  [[nodiscard]] Row runs_of(Row rows) const { return std::clamp<Row>(rows / 4096, 1, 2 * context->multiprocessors); }

  [[nodiscard]] std::vector<Totals> run_totals(const Runs& runs) const {
    const Row count = runs.count * runs.columns;
    if (count > 0) {
      total_runs(runs, context->results.reserve<Totals>(count), context->stream());
    }
    return fetched(context->results.data<Totals>(), count);
  }

  [[nodiscard]] std::vector<Totals> column_totals(const Runs& runs) const {
    const std::vector<Totals> parts = run_totals(runs);
    std::vector<Totals> totals(runs.columns, Totals::none());
    for (std::size_t i = 0; i < parts.size(); ++i) {
      totals[i / runs.count].add(parts[i]);
    }
    return totals;
  }

  /// In slices, since the product of few columns is otherwise too little work for the device.
  void add_products(const double* values, Row rows, Row width, std::vector<double>& products) const {
    const Row square = width * width;
    const Row slices = std::clamp<Row>(context->scratch_bytes / sizeof(double) / 8 / square, 1, runs_of(rows));
    const Row slice_rows = rows / slices;
    const Row done = slices * slice_rows;
    auto* parts = context->partials.reserve<double>((slices + 1) * square);
    const auto cross = [&](Row first, Row count, Row length, double* out) {
      const Matrix matrix{values + first, rows};
      context->blas().cross_slices(Precision::float64, count, length, width, matrix, width, matrix, out, width);
    };
    cross(0, slices, slice_rows, parts);
    if (done < rows) {
      cross(done, 1, rows - done, parts + slices * square);
    }
    const std::vector<Totals> totals = run_totals({parts, slices + (done < rows ? 1 : 0), square, square, 1});
    std::ranges::transform(products, totals, products.begin(), std::plus(), {}, &Totals::sum);
  }
};

}  // namespace

std::shared_ptr<const DeviceSweeper> make_sweeper(const Placement& placement) {
  return std::make_shared<CudaSweeper>(placement);
}

std::shared_ptr<Context> context_of(const Sweeper& sweeper) {
  return dynamic_cast<const CudaSweeper&>(sweeper).context;
}

}  // namespace cumix::cuda
