#include "kernels/cuda/conveyor.hpp"

#include <cstring>

#include "kernels/parallel.hpp"

namespace cumix::cuda {
namespace {

std::size_t bytes_of(const cpu::Store& rows, Row count) {
  return Store::stride_for(count) * rows.stored_slots * real_bytes(rows.settings.precision);
}

/// From the CPU's tiles to the slots of a Store with these rows.
void stage(const cpu::Store& rows, Row first, Row end, std::byte* to) {
  const auto cell = static_cast<Row>(real_bytes(rows.settings.precision));
  const Row stride = Store::stride_for(end - first);
  const Row first_tile = first / rows.tile_rows;
  for_each_index(divide_up<Row>(end, rows.tile_rows) - first_tile, 1.0 * rows.tile_rows * rows.stored_slots,
                 rows.settings.threads, [&](std::size_t index) {
                   const Row origin = (first_tile + static_cast<Row>(index)) * rows.tile_rows;
                   const Row begin = std::max(first, origin);
                   for (int slot = 0; slot < rows.stored_slots; ++slot) {
                     std::memcpy(to + (slot * stride + begin - first) * cell,
                                 rows.tile_of(origin) + slot * cpu::line_bytes + (begin - origin) * cell,
                                 (std::min(end, origin + rows.tile_rows) - begin) * cell);
                   }
                 });
  for (int slot = 0; slot < rows.stored_slots; ++slot) {
    std::memset(to + (slot * stride + end - first) * cell, 0, (stride - end + first) * cell);
  }
}

/// Inside a Turn.
Store store_for(const std::shared_ptr<Context>& context, const cpu::Store& rows, Row first, Row end, std::byte* lent) {
  Store store(context, rows.settings.precision, end - first, rows.slots, rows.weighted, rows.variants, lent);
  std::vector<Row> starts(std::ranges::lower_bound(rows.group_starts, first),
                          std::ranges::upper_bound(rows.group_starts, end));
  std::ranges::for_each(starts, [&](Row& start) { start -= first; });
  store.set_groups(starts);
  return store;
}

}  // namespace

Conveyor::Conveyor(const Placement& placement, std::size_t chunk_bytes)
    : chunk_bytes_(chunk_bytes), work_(std::make_shared<Context>(placement)), copying_({.device = placement.device}) {}

std::vector<Row> Conveyor::cut(const cpu::Store& rows, Row first, Row end) const {
  const Row most = std::max<Row>(1, chunk_bytes_ / (rows.stored_slots * real_bytes(rows.settings.precision)));
  const std::vector<Row>& starts = rows.group_starts;
  std::vector<Row> bounds{starts.empty() ? first : *(std::ranges::upper_bound(starts, first) - 1)};
  while (bounds.back() < end) {
    const Row next = std::min(bounds.back() + most, end);
    bounds.push_back(starts.empty() ? next : *std::ranges::lower_bound(starts, next));
  }
  return bounds;
}

void Conveyor::reserve(std::size_t bytes) {
  if (bytes <= reserved_) {
    return;
  }
  const Turn turn(*work_);
  reserved_ = 0;
  for (Berth& berth : berths_) {
    berth.pinned.reset();
    void* pinned = nullptr;
    check(cudaHostAlloc(&pinned, bytes, cudaHostAllocDefault), "pinning the host's memory");
    berth.pinned.reset(static_cast<std::byte*>(pinned));
    berth.memory.reserve<std::byte>(bytes);
  }
  work_->wait();
  reserved_ = bytes;
}

void Conveyor::run(const cpu::Store& rows, Row first, Row end, const PassPlan& plan, const Visit& visit) {
  const std::lock_guard lock(mutex_);
  const std::vector<Row> bounds = cut(rows, first, end);
  const std::size_t chunks = bounds.size() - 1;
  const auto bytes = [&](std::size_t chunk) { return bytes_of(rows, bounds[chunk + 1] - bounds[chunk]); };
  const auto fill = [&](std::size_t chunk) {
    if (chunk < chunks) {
      stage(rows, bounds[chunk], bounds[chunk + 1], berths_[chunk % 2].pinned.get());
    }
  };
  const auto send = [&](std::size_t chunk) {
    if (const Berth& berth = berths_[chunk % 2]; chunk < chunks) {
      const Turn turn(copying_);
      copying_.upload(berth.pinned.get(), bytes(chunk), berth.memory.data<std::byte>());
    }
  };
  const auto await_copy = [&] {
    const Turn turn(copying_);
    copying_.wait();
  };

  await_copy();  // One may be left from a run that failed.
  for (std::size_t chunk = 0; chunk < chunks; ++chunk) {
    reserve(bytes(chunk));
  }
  fill(0);
  send(0);
  fill(1);
  for (std::size_t chunk = 0; chunk < chunks; ++chunk) {
    await_copy();
    std::optional<Turn> turn(*work_);
    const Store store =
        store_for(work_, rows, bounds[chunk], bounds[chunk + 1], berths_[chunk % 2].memory.data<std::byte>());
    const std::unique_ptr<Pass> pass = make_pass(store, plan);
    turn.reset();
    send(chunk + 1);
    visit(*pass, bounds[chunk], store.rows);
    fill(chunk + 2);
  }
}

std::unique_ptr<Engine> Conveyor::settle(const cpu::Store& rows) {
  if (bytes_of(rows, rows.rows) > chunk_bytes_) {
    return nullptr;
  }
  std::vector<std::byte> cells(bytes_of(rows, rows.rows));
  stage(rows, 0, rows.rows, cells.data());
  const Turn turn(*work_);
  Store store = store_for(work_, rows, 0, rows.rows, nullptr);
  work_->upload(cells.data(), cells.size(), store.at(0));
  work_->wait();
  return engine_of(std::move(store));
}

}  // namespace cumix::cuda
