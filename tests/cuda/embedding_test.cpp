// What only the executor can see of a caller's data, stream and allocator.

#include <gmock/gmock.h>

#include "cumix/cumix.h"
#include "tests/cuda/device_arrays.hpp"
#include "tests/executor/executor.hpp"

namespace cumix::testing {
namespace {

class CountingAllocator final : public Allocator {
 public:
  void* allocate(std::size_t bytes, int gpu, void* /*stream*/) override {
    foreign = std::max(foreign, executor::allocated_bytes(gpu) - lent);
    if (++calls > most_calls) {
      return nullptr;
    }
    const std::size_t before = executor::allocated_bytes(gpu);
    void* const memory = executor::allocate(gpu, bytes);
    lent += executor::allocated_bytes(gpu) - before;
    return memory;
  }

  void deallocate(void* memory, std::size_t /*bytes*/, int gpu, void* /*stream*/) noexcept override {
    const std::size_t before = executor::allocated_bytes(gpu);
    executor::release(memory);
    lent -= before - executor::allocated_bytes(gpu);
  }

  int calls = 0;
  int most_calls = 1 << 30;
  std::size_t lent = 0;
  std::size_t foreign = 0;  ///< The most memory that the device has had from anywhere else.
};

const Description one_line = model_of("y ~ x", 1);

TEST(Embedding, OnlySmallSumsAndTheSubsampleReachTheHost) {
  const auto traffic = [](int rows) {
    const TwoLines lines(rows);
    const Data data = Data().add("y", device_column(lines.y)).add("x", device_column(lines.x));
    executor::activity = {};
    EXPECT_EQ(fit(data, one_line, {{"auto", 1}}).summary().n, rows);
    return executor::activity.bytes_to_host + executor::activity.bytes_to_device;
  };
  // A single column of the further rows would be 160,000 bytes.
  EXPECT_LT(traffic(32'000) - traffic(12'000), 8'000);
}

TEST(Embedding, WorkFollowsTheCallersStreamAndUsesTheirMemory) {
  const TwoLines lines(100);
  const OnDevice x(lines.x, 1);
  const OnDevice written(lines.y, 1);
  const OnDevice y(std::vector<double>(100, NAN), 1);
  const Data data = Data().add("y", y.column()).add("x", x.column());
  cudaStream_t stream = nullptr;
  cudaSetDevice(1);
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaMemcpyAsync(y.view<OutputArray>().cells, written.view().cells, 800, cudaMemcpyDeviceToDevice, stream);
  cudaSetDevice(0);

  const std::size_t callers = executor::allocated_bytes(1);
  const auto allocator = std::make_shared<CountingAllocator>();
  const Options options{{"auto", 1, "double", 0, stream, allocator}};
  executor::activity = {};
  const Summary summary = fit(data, one_line, options).summary();
  EXPECT_EQ(summary.device, "cuda:1");
  EXPECT_NEAR(summary.loglik, fit(lines.data(), one_line, {{"cpu", 1}}).summary().loglik, 1e-8);
  EXPECT_EQ(executor::activity.streams, 0);
  EXPECT_EQ(executor::activity.device_waits, 0);
  EXPECT_GT(allocator->calls, 0);
  EXPECT_EQ(allocator->foreign, callers);
  EXPECT_EQ(allocator->lent, 0);

  allocator->most_calls = allocator->calls + allocator->calls / 2;
  EXPECT_THROW(fit(data, one_line, options), DeviceError);
  EXPECT_EQ(allocator->lent, 0);
  int current = -1;
  cudaGetDevice(&current);
  EXPECT_EQ(current, 0);
  cudaStreamDestroy(stream);
}

TEST(Embedding, TheCInterfaceLendsItsStreamAndAllocatorAndCanStop) {
  const OnDevice y(TwoLines(80).y);
  cumix_array array = cumix_row_major(y.view().cells, CUMIX_DOUBLE, 80, 1);
  array.gpu = 0;
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  CountingAllocator allocator;
  const cumix_allocate take = [](size_t bytes, int gpu, void* on, void* own) {
    return static_cast<CountingAllocator*>(own)->allocate(bytes, gpu, on);
  };
  const cumix_deallocate give_back = [](void* memory, size_t bytes, int gpu, void* on, void* own) {
    static_cast<CountingAllocator*>(own)->deallocate(memory, bytes, gpu, on);
  };
  const cumix_listener stop = [](const cumix_progress* /*progress*/, void* /*context*/) -> int { return CUMIX_STOP; };
  cumix_data* data = nullptr;
  cumix_settings* settings = nullptr;
  cumix_model* model = nullptr;
  double converged = -1;
  executor::activity = {};
  for (const cumix_status status :
       {cumix_data_new(&data), cumix_data_add_array(data, "y", &array), cumix_settings_new(&settings),
        cumix_settings_set(settings, "formula", "y ~ 1"), cumix_settings_set(settings, "threads", "1"),
        cumix_settings_set(settings, "starts", "2"), cumix_settings_set_stream(settings, stream),
        cumix_settings_set_allocator(settings, take, give_back, &allocator),
        cumix_settings_set_progress(settings, stop, nullptr), cumix_fit(data, settings, &model),
        cumix_model_number(model, "converged", &converged)}) {
    EXPECT_EQ(status, CUMIX_OK) << cumix_message();
  }
  EXPECT_EQ(converged, 0);
  EXPECT_EQ(executor::activity.streams, 0);
  EXPECT_GT(allocator.calls, 0);
  EXPECT_EQ(allocator.lent, 0);
  allocator.most_calls = 0;
  cumix_model_free(model);
  EXPECT_EQ(cumix_fit(data, settings, &model), CUMIX_DEVICE_ERROR);
  cumix_settings_free(settings);
  cumix_data_free(data);
  cudaStreamDestroy(stream);
}

TEST(Embedding, TrainingAndDensitiesKeepToTheDevice) {
  const TwoLines lines(128);
  const Data data = Data().add("y", device_column(lines.y)).add("x", device_column(lines.x));
  const auto allocator = std::make_shared<CountingAllocator>();
  Options options{{"auto", 1, "double", 0, nullptr, allocator}, "adam"};
  options.epochs = 2;
  options.validation_split = 0.25;
  const double trained = fit(data, one_line, options).summary().loglik;
  EXPECT_EQ(allocator->lent, 0);
  options.device = "cpu";
  EXPECT_NEAR(trained, fit(lines.data(), one_line, options).summary().loglik, 1e-7);

  const std::vector<double> theta{0.5, 1, 0.7};
  std::vector<double> expected(128);
  const OnDevice found(expected);
  Objective(data, one_line, {"auto", 1}).log_densities(theta, found.view<OutputArray>());
  Objective(lines.data(), one_line, {"cpu", 1}).log_densities(theta, OutputArray::vector(expected));
  expect_close(found.read(), expected, Precision::float64, 1);
}

TEST(Embedding, WithoutAStreamTheWholeDeviceIsAwaited) {
  const std::vector<double> values = Simulator().normals(50);
  const OnDevice written(values);
  const OnDevice y(std::vector<double>(50, NAN));
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaMemcpyAsync(y.view<OutputArray>().cells, written.view().cells, 400, cudaMemcpyDeviceToDevice, stream);
  EXPECT_EQ(Objective(Data().add("y", y.column()), model_of("y ~ 1", 1), {"auto", 1}).rows(), 50);
  cudaStreamDestroy(stream);
}

TEST(Embedding, AKernelKeepsItsMemoryBetweenCalls) {
  const OnDevice eta(std::vector<float>(300));
  const OnDevice y(std::vector<float>(50));
  const std::size_t callers = executor::allocated_bytes(0);
  {
    const MixtureKernel kernel({}, {"auto", 1});
    const auto evaluate = [&] {
      kernel.evaluate(eta.view(6), y.view(), {.gradient = eta.view<OutputArray>(6)});
      return executor::allocated_bytes(0);
    };
    evaluate();
    const std::size_t held = evaluate();
    EXPECT_GT(held, callers);
    EXPECT_EQ(evaluate(), held);
  }
  EXPECT_EQ(executor::allocated_bytes(0), callers);
}

}  // namespace
}  // namespace cumix::testing
