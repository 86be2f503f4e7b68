// The CUDA engine beyond the common suite, on whichever back end the program links.

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "cumix/error.hpp"
#include "kernels/cuda/blas.hpp"
#include "kernels/cuda/fused.hpp"
#include "tests/cuda/support.hpp"
#include "tests/engine/backend.hpp"

namespace cumix::testing {

std::vector<Backend> backends() {
  if (cuda::inventory().devices.empty()) {
    return {};
  }
  return {{"cuda", [](const RowSource& source, const RowRecipe& recipe, Precision precision) {
             return cuda::make_engine(source, recipe, precision, {test_device()});
           }}};
}

namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using CudaEngine = GpuTest;

/// Rows enough to give each multiprocessor so many.
Row rows_for_each_multiprocessor(Row rows) { return rows * cuda::inventory().devices.front().multiprocessors; }

TEST(CudaBackend, SaysWhyThereIsNoDevice) {
  const cuda::Inventory inventory = cuda::inventory();
  EXPECT_NE(inventory.devices.empty(), inventory.why_none.empty());
}

TEST(CudaBackend, FindsEveryFunctionOfCublas) { EXPECT_TRUE(cuda::has_cublas()); }

TEST(CudaBackend, RefusesAnUnknownDevice) {
  const Problem problem({repeated(1, "normal")});
  EXPECT_THAT([&] { cuda::make_engine(problem.source, problem.recipe, Precision::float64, {99}); },
              ThrowsMessage<Error>(HasSubstr("cuda:99")));
}

TEST_F(CudaEngine, ReportsLackOfMemoryAndCarriesOn) {
  Problem problem({repeated(2, "normal")});
  const Row rows = std::exchange(problem.recipe.rows, Row{1} << 38);
  EXPECT_THAT([&] { on_gpu(problem); }, ThrowsMessage<Error>(HasSubstr("out of memory")));
  problem.recipe.rows = rows;
  expect_sums_of_cpu(problem, Precision::float64);
}

TEST_F(CudaEngine, RefusesASourceThatChanged) {
  Problem problem({repeated(1, "normal"), 100});
  for (const Row rows : {99, 101}) {
    problem.recipe.rows = rows;
    EXPECT_THAT([&] { on_gpu(problem); }, ThrowsMessage<Error>(HasSubstr("than when it was counted")));
  }
}

TEST_F(CudaEngine, ReadsEveryCellTypeAndStrideFromHostAndDevice) {
  constexpr Row rows = 17'000;
  struct Record {
    double wide;
    float narrow;
    std::int32_t code;
  };
  std::vector<Record> records(rows);
  for (int i = 0; i < rows; ++i) {
    records[i] = {0.5 * i, 0.25F * i, i % 7 - 1};
  }
  const auto view = [](const Record* first, const Sweeper* device) {
    return ChunkSource({0,
                        rows,
                        {{&first[rows - 1].wide, -2, CellType::float64},
                         {&first->narrow, 4, CellType::float32},
                         {&first->code, 4, CellType::int32, true}}},
                       device);
  };
  const RowRecipe recipe{
      unary(variable(2), {Op::present}), rows - divide_up<Row>(rows, 7), {variable(0), variable(1), variable(2)}};
  const ChunkSource on_host = view(records.data(), nullptr);
  const std::vector<double> expected = cpu::make_engine(on_host, recipe, {Precision::float64, 1})->read();

  const auto device = cuda::make_sweeper({test_device()});
  const OwnedColumn copy = device->adopt({{records.data()}}, 2 * rows);
  for (const ChunkSource& source : {on_host, view(static_cast<const Record*>(copy.view.cells), device.get())}) {
    EXPECT_EQ(cuda::make_engine(source, recipe, Precision::float64, {test_device()})->read(), expected);
  }
}

TEST_F(CudaEngine, EveryFusedShapeFullAndPadded) {
  for (const auto kernels : {cuda::normal_kernels(), cuda::builtin_kernels()}) {
    for (const cuda::FusedKernel& kernel : kernels) {
      for (const int lacking : {0, 1}) {
        std::vector<std::string> families = repeated(kernel.shape.components - lacking, "normal");
        if (!kernel.normal_only) {
          families[0] = "negbinomial";
          families[1] = "poisson";
        }
        const Problem problem({families, 700, kernel.shape.columns - lacking, lacking == 1, lacking == 0}, 2);
        const auto model = cuda::fuse(plan_sums(problem.layout, {}), kernel.shape.precision);
        ASSERT_TRUE(model && model->kernel == &kernel);
        expect_sums_of_cpu(problem, kernel.shape.precision);
      }
    }
  }
}

// One warp, several with unequal shares, and more rows than one block takes.
TEST_F(CudaEngine, EveryFusedShapeTrainsAsTheCpuDoes) {
  for (const auto kernels : {cuda::normal_kernels(), cuda::builtin_kernels()}) {
    for (const cuda::FusedKernel& kernel : kernels) {
      const auto families = repeated(kernel.shape.components, kernel.normal_only ? "normal" : "logistic");
      for (const Row batch_rows : {20, 600, 3200}) {
        const Problem problem({families, 3 * batch_rows - 2, kernel.shape.columns, batch_rows == 600});
        const auto theta_on = [&](const std::unique_ptr<Engine>& engine) {
          const std::unique_ptr<Trainer> trainer = engine->train(plain_training(problem, batch_rows));
          trainer->start(problem.coefficients);
          return trainer->epoch({1}, 0.01).theta;
        };
        expect_close(theta_on(on_gpu(problem, kernel.shape.precision)), theta_on(on_cpu(problem)),
                     kernel.shape.precision, 1);
      }
    }
  }
}

TEST_F(CudaEngine, CurvatureOverSeveralPatches) {
  for (const Precision precision : both_precisions) {
    expect_sums_of_cpu(Problem({repeated(2, "normal"), 600, 57}, 2), precision, {Curvature::scoring});
    expect_sums_of_cpu(Problem({repeated(1, "poisson"), 100, 35}), precision, {Curvature::observed});
    expect_sums_of_cpu(Problem({repeated(4, "normal"), 100, 9}), precision, {Curvature::observed});
    expect_sums_of_cpu(Problem({repeated(3, "normal"), 100, 50, true, false}), precision, {Curvature::outer});
  }
}

// Enough slices for a block to take more than one, and for several warps to add them up.
TEST_F(CudaEngine, CurvatureOverManySlices) {
  const Problem problem({repeated(2, "normal"), rows_for_each_multiprocessor(2560) + 1, 25}, 5);
  expect_sums_of_cpu(problem, Precision::float64, {Curvature::scoring});
}

TEST_F(CudaEngine, AFamilyOutsideTheFusedKernelsTakesTheModelToTheGeneralPath) {
  for (const auto& [other, fused] : {std::pair("logistic", true), {"student_t", false}, {"inverse_gamma", false}}) {
    const Problem problem({{"weibull", other}, 200, 2});
    EXPECT_EQ(cuda::fuse(plan_sums(problem.layout, {}), Precision::float32).has_value(), fused) << other;
    expect_sums_of_cpu(problem, Precision::float32);
  }
}

TEST_F(CudaEngine, FusedWarpsFlushMoreThanOnce) {
  // No multiprocessor holds more than 16 of these warps, and each flushes after 64 tiles.
  const Row rows = rows_for_each_multiprocessor(16 * 65 * cuda::fused_tile_rows) + 5;
  Problem problem({repeated(2, "normal"), rows, 2});
  problem.source.chunk_rows = rows;
  expect_sums_of_cpu(problem, Precision::float32);
}

TEST_F(CudaEngine, GeneralPathOverSeveralTilesAndBatches) {
  for (const Precision precision : both_precisions) {
    const Problem problem({repeated(3, "normal"), rows_for_each_multiprocessor(1100) + 1, 5, false, false}, 7);
    expect_sums_of_cpu(problem, precision, {Curvature::scoring, Tallies::brief});
  }
}

// More rows than the largest tile of this device has, and so several spans of levels.
TEST_F(CudaEngine, GroupsAndLevelsAcrossTheLargestTiles) {
  Problem problem({repeated(2, "normal"), rows_for_each_multiprocessor(8300), 2, true, false, "", 1});
  problem.source.chunk_rows = problem.recipe.rows;
  problem.spread_levels(2, 300);
  problem.add_indexed(0, 2, IndexedTerm::none, 300);
  expect_sums_of_cpu(problem, Precision::float64, {Curvature::scoring, Tallies::all});
  problem.group({3, 700, 1});
  std::vector<Row> all(problem.recipe.rows);
  std::iota(all.begin(), all.end(), 0);
  const auto grouped_sums = [&](const std::unique_ptr<Engine>& engine) {
    return sums_of(*engine->gather(all, {}, problem.group_starts), problem, {Curvature::scoring});
  };
  expect_close(grouped_sums(on_gpu(problem)), grouped_sums(on_cpu(problem)), Precision::float64, problem.recipe.rows);
}

// Only to rounding on the general path, where cuBLAS chooses its kernel by the size of the whole product.
TEST_F(CudaEngine, ASetDoesNotDependOnTheOthers) {
  Problem problem({repeated(2, "normal"), 600, 3}, 2);
  std::fill(problem.coefficients.begin() + problem.layout.coefficients, problem.coefficients.end(), NAN);
  Problem alone = problem;
  alone.coefficients.resize(problem.layout.coefficients);
  const std::unique_ptr<Engine> engine = on_gpu(problem);
  for (const Curvature curvature : {Curvature::none, Curvature::observed}) {
    std::vector<double> together = sums_of(*engine, problem, {curvature});
    together.resize(together.size() / 2);
    const std::vector<double> expected = sums_of(*engine, alone, {curvature});
    expect_close(together, expected, Precision::float64, 600);
    EXPECT_TRUE(curvature != Curvature::none || together == expected);
  }
}

TEST_F(CudaEngine, OutputsAndOrdersOverSeveralTiles) {
  constexpr Row rows = 5000;
  const Problem problem({repeated(2, "normal"), rows, 2});
  const std::unique_ptr<Engine> engines[] = {on_gpu(problem), on_cpu(problem)};
  const std::vector<Output> outputs{{Output::Kind::cluster}, {Output::Kind::mean}};
  std::vector<double> values[2];
  std::vector<Row> tied[2];
  for (const int i : {0, 1}) {
    values[i].resize(2 * (rows - 700));
    engines[i]
        ->prepare(plan_outputs(problem.layout, outputs))
        ->write({problem.coefficients}, 699, rows - 700, values[i]);
    tied[i] = engines[i]
                  ->prepare(plan_outputs(problem.layout, std::span(outputs).first(1)))
                  ->extreme_rows({problem.coefficients}, 2100, true);
  }
  expect_close(values[0], values[1], Precision::float64, 1);
  EXPECT_EQ(tied[0], tied[1]);
  EXPECT_EQ(engines[0]->shuffled_rows({5}, 300), engines[1]->shuffled_rows({5}, 300));
}

TEST(CudaBackend, FusesOnlyWhatItsKernelsImplement) {
  const Problem problem({.families = repeated(2, "normal"), .spare_columns = 2});
  const auto fused = [](const Layout& layout, SumRequest request = {}) {
    return cuda::fuse(plan_sums(layout, request), Precision::float32).has_value();
  };
  std::vector<Layout> layouts(6, problem.layout);
  layouts[0].grouped = true;
  layouts[1].known_slot = 3;
  layouts[2].predictors[0].link = Link::log;
  layouts[3].given_slots = 3;
  layouts[4].add_indexed(3, IndexedTerm::none, 100);
  layouts[5].entropy = 1;
  EXPECT_FALSE(fused(layouts[0]));
  EXPECT_FALSE(fused(layouts[1]));
  EXPECT_FALSE(fused(layouts[2]));
  EXPECT_TRUE(fused(layouts[3]));
  EXPECT_FALSE(fused(layouts[4]));
  EXPECT_FALSE(fused(layouts[5]));
  for (const Assignment assignment : {Assignment::best, Assignment::drawn, Assignment::given}) {
    EXPECT_FALSE(fused(layouts[3], {.assignment = assignment}));
  }
}

TEST_F(CudaEngine, VariantsAndKeysFollowTheirSetsAcrossBatches) {
  constexpr int sets = cuda::max_fused_sets + 3;
  const Problem problem({repeated(2, "normal"), 9, 1}, sets);
  std::vector<int> variants;
  std::vector<RandomKey> keys;
  for (std::uint32_t set = 0; set < sets; ++set) {
    variants.push_back(static_cast<int>(set % 7));
    keys.push_back({3, Purpose::labels, set});
  }
  const auto edit = [](int variant, std::span<double> weights) { weights[variant] = 0; };
  for (const Assignment assignment : {Assignment::posterior, Assignment::drawn}) {
    const auto sums_on = [&](const std::unique_ptr<Engine>& plain) {
      const std::unique_ptr<Engine> engine = plain->vary(plain->slots(), 7, edit);
      const std::unique_ptr<Pass> pass = engine->prepare(plan_sums(problem.layout, {.assignment = assignment}));
      std::vector<double> sums(sets * pass->plan().sums.size, NAN);
      pass->sum({problem.coefficients, 0, variants, keys}, sums);
      return sums;
    };
    expect_close(sums_on(on_gpu(problem)), sums_on(on_cpu(problem)), Precision::float64, 9);
  }
}

TEST_F(CudaEngine, FunctionalsAreThoseOfTheCpu) {
  using enum Functional;
  constexpr Row first = 530;
  constexpr Row rows = 24;
  std::vector<Output> outputs;
  for (const Functional functional : {cdf, residual, crps, quantile, mode, draw}) {
    outputs.push_back({Output::Kind::functional, 0, functional, 0.8});
  }
  const RandomKey key{11, Purpose::simulation};
  for (const Family& family : builtin_families()) {
    SCOPED_TRACE(family.traits.name);
    Problem problem({repeated(2, family.traits.name), 600, 2});
    const auto values_of = [&](const std::unique_ptr<Engine>& engine) {
      std::vector<double> values(outputs.size() * rows, NAN);
      engine->prepare(plan_outputs(problem.layout, outputs))
          ->write({.values = problem.coefficients, .keys = {&key, 1}}, first, rows, values);
      return values;
    };
    const bool may_lack_crps = family.traits.power_tail == PowerTail::shaped;
    expect_close(values_of(on_gpu(problem)), values_of(on_cpu(problem)), Precision::float64, 1, may_lack_crps);
    // Such a CRPS has a pole at a small shape, near which the rounding of a float is magnified without bound.
    for (const Factor& factor : problem.layout.factors) {
      const Predictor& shape = problem.layout.predictors[factor.first_predictor + family.traits.parameter_count - 1];
      problem.coefficients[shape.first_coefficient] += may_lack_crps ? 1 : 0;
    }
    expect_close(values_of(on_gpu(problem, Precision::float32)), values_of(on_cpu(problem)), Precision::float32, 1);
  }
}

TEST_F(CudaEngine, AGatheredEngineOutlivesItsParent) {
  const Problem problem({repeated(2, "gamma"), 200, 2});
  std::vector<Row> rows(90);
  std::iota(rows.rbegin(), rows.rend(), 50);
  const std::unique_ptr<Engine> part = on_gpu(problem)->gather(rows, {}, {});
  expect_close(sums_of(*part, problem, {Curvature::outer}),
               sums_of(*on_cpu(problem)->gather(rows, {}, {}), problem, {Curvature::outer}), Precision::float64, 90);
}

}  // namespace
}  // namespace cumix::testing
