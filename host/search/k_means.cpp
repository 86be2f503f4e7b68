#include "host/search/k_means.hpp"

#include <algorithm>
#include <cmath>

namespace cumix {
namespace {

class KMeans {
 public:
  explicit KMeans(const Cloud& cloud)
      : labels(cloud.weights.size()), cloud_(cloud), dimension_(cloud.dimension), least_(labels.size(), HUGE_VALF) {}

  std::vector<int> labels;

  void add_centre(int label, int trials, Draws& draws) {
    std::vector<double> odds = cloud_.weights;
    for (std::size_t i = 0; i < odds.size() && label > 0; ++i) {
      odds[i] *= least_[i];
    }
    std::vector<float> best;
    std::vector<float> distances(labels.size());
    double best_total = HUGE_VAL;
    for (int trial = 0; trial < (label == 0 ? 1 : trials); ++trial) {
      const float* const centre = point(draws.by_weight(odds));
      double total = 0;
      for (std::size_t i = 0; i < labels.size(); ++i) {
        distances[i] = distance(point(i), centre);
        total += cloud_.weights[i] * std::min(distances[i], least_[i]);
      }
      if (total < best_total || best.empty()) {
        best_total = total;
        best = distances;
      }
    }
    for (std::size_t i = 0; i < labels.size(); ++i) {
      labels[i] = best[i] < least_[i] ? label : labels[i];
      least_[i] = std::min(least_[i], best[i]);
    }
  }

  /// Returns how many points changed their label.
  std::size_t improve(int centres) {
    std::vector<double> sums(centres * dimension_);
    std::vector<double> masses(centres);
    for (std::size_t i = 0; i < labels.size(); ++i) {
      masses[labels[i]] += cloud_.weights[i];
      for (std::size_t j = 0; j < dimension_; ++j) {
        sums[labels[i] * dimension_ + j] += cloud_.weights[i] * point(i)[j];
      }
    }
    std::vector<float> means(sums.size());
    for (std::size_t entry = 0; entry < sums.size(); ++entry) {
      means[entry] = static_cast<float>(sums[entry] / masses[entry / dimension_]);
    }
    std::size_t changed = 0;
    for (std::size_t i = 0; i < labels.size(); ++i) {
      const int before = labels[i];
      float least = HUGE_VALF;
      for (int label = 0; label < centres; ++label) {
        if (const float own = distance(point(i), &means[label * dimension_]); own < least) {
          least = own;
          labels[i] = label;
        }
      }
      changed += labels[i] != before ? 1 : 0;
    }
    return changed;
  }

 private:
  [[nodiscard]] const float* point(std::size_t index) const { return &cloud_.coordinates[index * dimension_]; }

  [[nodiscard]] float distance(const float* a, const float* b) const {
    float sum = 0;
    if (dimension_ < 8) {
      for (std::size_t j = 0; j < dimension_; ++j) {
        sum += (a[j] - b[j]) * (a[j] - b[j]);
      }
      return sum;
    }
#pragma omp simd reduction(+ : sum)
    for (std::size_t j = 0; j < dimension_; ++j) {
      sum += (a[j] - b[j]) * (a[j] - b[j]);
    }
    return sum;
  }

  const Cloud& cloud_;
  std::size_t dimension_;
  std::vector<float> least_;  ///< While seeding: each point's squared distance from the nearest centre.
};

}  // namespace

std::vector<int> k_means(const Cloud& cloud, int centres, int trials, int rounds, Draws& draws) {
  KMeans state(cloud);
  for (int label = 0; label < centres; ++label) {
    state.add_centre(label, trials, draws);
  }
  while (rounds-- > 0 && state.improve(centres) > state.labels.size() / 200) {
  }
  return std::move(state.labels);
}

}  // namespace cumix
