#include "kernels/training/trainer.hpp"

#include <algorithm>
#include <deque>
#include <numeric>
#include <optional>

#include "kernels/cuda/fused_steps.hpp"
#include "kernels/cuda/graph.hpp"
#include "kernels/cuda/store.hpp"
#include "kernels/cuda/training_kernels.hpp"
#include "kernels/unit_count.hpp"

namespace cumix::cuda {
namespace {

/// Several steps in a graph spare the host most of its launches.
constexpr Row steps_in_graph = 16;

/// Each batch is copied to a small Store, on which the ordinary pass runs. Small batches of a fused model are copied
/// many at a time, and FusedSteps takes their steps.
///
/// A graph holds the addresses of the scratch, which another pass of the engine might move by growing it. So a trainer
/// has a context of its own, and runs everything once before it records.
class CudaTrainer final : public Trainer {
 public:
  CudaTrainer(const Store& store, std::span<const Store* const> watched, const TrainingRequest& request)
      : Trainer(request, store.rows, unit_count(store.rows, store.group_starts())),
        context_(std::make_shared<Context>(
            Placement{.device = store.context->device, .allocator = store.context->placement().allocator})),
        summed_(request.summed) {
    const Turn turn(*context_);
    const PassPlan plan = plan_sums(request.layout, batch_request(request.layout));
    control_ = allocate<Control>(1);
    if (store.group_starts().empty() && !summer_) {
      fused_ = FusedSteps::make(*context_, plan, store.precision, batches_.most());
    }
    prepare_batch(store);
    pass_ = make_pass(stores_.front(), plan);
    for (const Store* rows : watched) {
      watched_.push_back(
          make_pass(stores_.emplace_back(*rows, context_), without_gradient(plan_sums(request.layout, {}))));
    }
    prepare_step(store.precision, plan);
    report_.resize(1 + coordinates_.size() + 2 * watched_.size());
    device_report_ = allocate<double>(report_.size());

    if (!fused_) {
      record_graphs();
    }
  }

 private:
  template <class T>
  T* allocate(std::size_t count) {
    return buffers_.emplace_back().reserve<T>(count);
  }

  /// Null if there are no values.
  template <class T>
  const T* send(const std::vector<T>& values) {
    return context_->send<T>(values, buffers_.emplace_back());
  }

  SparseView send(const SparseMap& map) { return {map.rows(), send(map.starts), send(map.terms), send(map.constants)}; }

  /// With groups the store has a row to spare, so that the group of the padding is never empty.
  void prepare_batch(const Store& store) {
    const bool grouped = !store.group_starts().empty();
    const int slots = store.slots + (store.weighted ? 0 : 1);
    const Row rows =
        fused_ ? fused_->batch_rows() : most_rows(store.group_starts(), batches_.most()) + (grouped ? 1 : 0);
    const Row cached = context_->cache_bytes / 2 / (rows * slots * real_bytes(store.precision));
    const Row together = fused_ ? std::clamp<Row>(cached, 1, batches_.count) : 1;
    Store& batch = stores_.emplace_back(context_, store.precision, together * rows, slots, true);
    batch.refilled = true;
    if (grouped) {
      std::vector<Row> starts(batches_.most() + 2, batch.rows);
      std::iota(starts.begin(), starts.end() - 1, 0);
      batch.set_groups(starts);
    }
    batch_job_ = {.precision = store.precision,
                  .control = control_,
                  .batches = batches_,
                  .from = store.at(0),
                  .from_stride = store.stride,
                  .from_slots = store.slots,
                  .from_starts = grouped ? store.group_starts_on_device() : nullptr,
                  .to = batch.at(0),
                  .to_stride = batch.stride,
                  .to_slots = batch.slots,
                  .to_rows = batch.rows,
                  .batch_rows = rows,
                  .to_starts = batch.group_starts_on_device(),
                  .origins = allocate<Row>(grouped ? batches_.most() : 0)};
  }

  void prepare_step(Precision precision, const PassPlan& plan) {
    const SparseMap packing = pass_->packing().after(coordinates_.to_coefficients);
    const SparseMap unpacking = pass_->unpacking();
    std::vector<int> gradient(plan.layout.coefficients);
    std::iota(gradient.begin(), gradient.end(), SumIndex::gradient);
    SparseMap totals = selection(plan.sums.size, std::vector{0});
    const SparseTerm entropy{plan.sums.entropy, 1};
    totals.add_row({&entropy, plan.sums.entropy < 0 ? 0U : 1U});
    totals_ = send(totals.after(unpacking));
    sum_count_ = unpacking.columns;
    sums_ = allocate<double>(sum_count_);

    StepArrays arrays = blank_arrays();
    arrays.state = allocate<double>(2 * field_count * static_cast<std::size_t>(arrays.stride));
    arrays.gradient = allocate<double>(arrays.stride);
    arrays.penalty = send(coordinates_.penalty);
    arrays.group_starts = send(coordinates_.group_starts);
    arrays.members = send(coordinates_.members);
    arrays.strengths = send(coordinates_.strengths);
    step_job_ = {
        .precision = precision,
        .control = control_,
        .optimiser = optimiser_,
        .loss_factor = loss_factor_,
        .arrays = arrays,
        .sums = sums_,
        .pull_back =
            send(coordinates_.to_coefficients.transposed().after(selection(plan.sums.size, gradient).after(unpacking))),
        .packing = send(packing),
        .packed = allocate<std::byte>(packing.rows() * real_bytes(precision))};
    step_job_.blocks = step_blocks(step_job_, context_->multiprocessors);
    step_job_.squares = allocate<double>(step_job_.blocks);
  }

  void record_graphs() {
    clear({});
    begin_epoch(control_, Shuffle({}, batches_.units), 1, context_->stream());
    queue_steps(1);
    fetch_report();
    const Row together = std::min(steps_in_graph, batches_.count);
    full_graph_ = std::make_unique<Graph>(*context_, [&] { queue_steps(together); });
    if (batches_.count % together > 0) {
      last_graph_ = std::make_unique<Graph>(*context_, [&] { queue_steps(batches_.count % together); });
    }
  }

  void queue_steps(Row count) {
    for (Row step = 0; step < count; ++step) {
      load_batch(batch_job_, context_->stream());
      stores_.front().renew_level_orders();
      pass_->queue_sums(step_job_.packed, &control_->key, sums_);
      if (summer_) {
        summer_->queue(sums_, sum_count_, context_->stream());
      }
      take_step(step_job_, context_->stream());
    }
  }

  void clear(std::span<const double> values) {
    const Control fresh;
    const StepArrays& arrays = step_job_.arrays;
    context_->upload(&fresh, sizeof(fresh), control_);
    context_->zero(arrays.state, (arrays.at(2, Field::value) - arrays.state) * sizeof(double));
    context_->upload(values.data(), values.size_bytes(), arrays.at(0, Field::value));
    pack_coefficients(step_job_, context_->stream());
    context_->wait();
  }

  /// How a pass packs its coefficients does not depend on the rows or the gradient, so those of the next batch serve
  /// the watched rows.
  void fetch_report() {
    export_state(step_job_, device_report_, context_->stream());
    double* totals = device_report_ + 1 + coordinates_.size();
    for (std::size_t index = 0; index < watched_.size(); ++index) {
      watched_[index]->queue_sums(step_job_.packed, nullptr, sums_);
      apply_map(totals_, sums_, totals, context_->stream());
      if (summer_ && summed_[index]) {
        summer_->queue(totals, totals_.rows, context_->stream());
      }
      totals += totals_.rows;
    }
    context_->fetch<double>(device_report_, report_);
  }

  void reset(std::span<const double> values) override {
    const Turn turn(*context_);
    clear(values);
  }

  void visit_state(const StateVisitor& visit) override {
    const Turn turn(*context_);
    const StepArrays& arrays = step_job_.arrays;
    for (const std::span<std::byte> part :
         {std::span<std::byte>(std::as_writable_bytes(std::span(control_, 1))),
          std::as_writable_bytes(std::span(arrays.state, arrays.at(2, Field::value)))}) {
      std::vector<std::byte> bytes(part.size());
      context_->fetch<std::byte>(part.data(), bytes);
      visit(bytes);
      context_->upload(bytes.data(), bytes.size(), part.data());
      context_->wait();
    }
    pack_coefficients(step_job_, context_->stream());
  }

  void run_batches(const Shuffle& shuffle, double rate) override {
    const Turn turn(*context_);
    begin_epoch(control_, shuffle, rate, context_->stream());
    if (fused_) {
      const Row together = batch_job_.to_rows / batch_job_.batch_rows;
      for (Row done = 0; done < batches_.count; done += together) {
        load_batch(batch_job_, context_->stream());
        fused_->queue(stores_.front(), step_job_, std::min(together, batches_.count - done));
      }
      return;
    }
    for (Row graph = 0; graph < std::max<Row>(1, batches_.count / steps_in_graph); ++graph) {
      full_graph_->replay();
    }
    if (last_graph_) {
      last_graph_->replay();
    }
  }

  Standing read_back() override {
    const Turn turn(*context_);
    fetch_report();
    auto totals = report_.begin() + 1 + coordinates_.size();
    Standing result{.theta = {report_.begin() + 1, totals}, .undone = static_cast<Row>(report_.front())};
    for (; totals != report_.end(); totals += totals_.rows) {
      result.watched.push_back({totals[0], totals[1]});
    }
    return result;
  }

  std::shared_ptr<Context> context_;
  std::vector<bool> summed_;
  std::vector<Buffer> buffers_;
  std::deque<Store> stores_;  ///< The batch, and then views of the watched rows.
  std::unique_ptr<DevicePass> pass_;
  std::vector<std::unique_ptr<DevicePass>> watched_;
  Control* control_ = nullptr;
  double* sums_ = nullptr;
  std::size_t sum_count_ = 0;
  BatchJob batch_job_;
  StepJob step_job_;
  SparseView totals_;  ///< From the sums to a WatchedSums.
  /// What export_state writes, and then the totals of each watched store.
  std::vector<double> report_;
  double* device_report_ = nullptr;
  std::optional<FusedSteps> fused_;
  std::unique_ptr<Graph> full_graph_;
  std::unique_ptr<Graph> last_graph_;  ///< For the steps that do not fill one.
};

}  // namespace

std::unique_ptr<Trainer> make_trainer(const Store& store, std::span<const Store* const> watched,
                                      const TrainingRequest& request) {
  return std::make_unique<CudaTrainer>(store, watched, request);
}

}  // namespace cumix::cuda
