#include "host/training/coach.hpp"

#include <array>

#include "host/model/checkpoint.hpp"

namespace cumix {
namespace {

std::vector<double> numbers_of(const Standing& standing) {
  std::vector<double> numbers{standing.penalty, static_cast<double>(standing.undone),
                              static_cast<double>(standing.watched.size())};
  for (const WatchedSums& sums : standing.watched) {
    numbers.insert(numbers.end(), {sums.log_likelihood, sums.entropy});
  }
  numbers.append_range(standing.theta);
  return numbers;
}

Standing standing_of(const std::vector<double>& numbers) {
  Standing standing{.penalty = numbers[0],
                    .watched = std::vector<WatchedSums>(static_cast<std::size_t>(numbers[2])),
                    .undone = static_cast<Row>(numbers[1])};
  auto next = numbers.begin() + 3;
  for (WatchedSums& sums : standing.watched) {
    sums = {next[0], next[1]};
    next += 2;
  }
  standing.theta.assign(next, numbers.end());
  return standing;
}

}  // namespace

Coach::Coach(std::unique_ptr<Trainer> trainer, const Watch* watch)
    : trainer_(std::move(trainer)), watch_(watch), checkpoint_(watch != nullptr ? watch->checkpoint : nullptr) {
  history_ = checkpoint_ != nullptr ? checkpoint_->next_number() : 0;
}

Standing Coach::run(const std::function<Standing()>& work) {
  Ranks& ranks = watch_ != nullptr ? *watch_->ranks : Ranks::alone();
  ranks.agree(history_);
  if (!trainer_->has_summer()) {
    return work();
  }
  Standing standing;
  ranks.or_abort([&] { standing = work(); });
  return standing;
}

Standing Coach::start(std::span<const double> theta) {
  state_.reset();
  owed_.clear();
  Standing standing = run([&] { return trainer_->start(theta); });
  if (checkpoint_ != nullptr) {
    // The size tells apart the states of different devices.
    state_bytes_ = trainer_->state().size();
    history_ = hashed(history_ + state_bytes_, as_text(theta));
  }
  return standing;
}

Standing Coach::epoch(RandomKey key, double rate) {
  if (checkpoint_ == nullptr) {
    return run([&] { return trainer_->epoch(key, rate); });
  }
  history_ = hashed(hashed(history_, as_text(std::array{key})), as_text(std::array{rate}));
  const std::uint64_t state_key = hashed(history_, "state");
  owed_.emplace_back(key, rate);
  if (const std::optional<std::string> found = checkpoint_->recall(history_)) {
    if (std::optional<std::string> state = checkpoint_->recall(state_key)) {
      state_ = std::move(state);
      owed_.clear();
    }
    return standing_of(from_text<double>(*found));
  }
  if (const std::optional<std::string> state = std::exchange(state_, std::nullopt)) {
    trainer_->restore(*state);
  }
  Standing standing;
  for (const auto& [own_key, own_rate] : std::exchange(owed_, {})) {
    standing = run([&] { return trainer_->epoch(own_key, own_rate); });
  }
  // An epoch that was stopped may be only a part of one.
  if (!watch_->stopped()) {
    if (checkpoint_->affords(state_bytes_)) {
      checkpoint_->keep(state_key, trainer_->state());
    }
    checkpoint_->keep(history_, as_text(numbers_of(standing)));
  }
  return standing;
}

}  // namespace cumix
