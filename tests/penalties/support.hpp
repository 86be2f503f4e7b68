#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <span>

#include "tests/api/support.hpp"

namespace cumix::testing {

using Values = std::vector<double>;

inline Values predicted(const Model& model, const Data& data, const std::string& what = "mean") {
  return model.predict(data, {what}).values;
}

inline double rms_difference(std::span<const double> left, std::span<const double> right) {
  double sum = 0;
  for (std::size_t i = 0; i < left.size(); ++i) {
    sum += (left[i] - right[i]) * (left[i] - right[i]);
  }
  return std::sqrt(sum / static_cast<double>(left.size()));
}

inline double mean_of(std::span<const double> values) {
  return std::ranges::fold_left(values, 0.0, std::plus()) / static_cast<double>(values.size());
}

inline Values uniforms(Simulator& draws, int count) {
  return Simulator::column(count, [&](int /*row*/) { return draws.uniform(); });
}

inline Model saved_and_loaded(const Model& model) {
  const std::filesystem::path path =
      std::filesystem::path(::testing::TempDir()) / ::testing::UnitTest::GetInstance()->current_test_info()->name();
  model.save(path);
  Model loaded = Model::load(path);
  std::filesystem::remove(path);
  return loaded;
}

}  // namespace cumix::testing
