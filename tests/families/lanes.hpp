#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "kernels/cpu/tile.hpp"
#include "kernels/distribution/component.hpp"
#include "kernels/stages/factor.hpp"

// One row through a family's stage, in every lane type that an engine uses.

namespace cumix::testing {

struct Point {
  double y = 0;
  double trials = 1;
  double eta[max_law_parameters] = {};
};

/// What a FactorStage wrote.
struct Written {
  double log_density = 0;
  double score[max_law_parameters] = {};
  double extra[triangle_index(0, max_law_parameters)] = {};
};

struct Lane {
  std::string name;
  bool single = false;
  std::function<Written(FactorWork, const Point&)> run;

  [[nodiscard]] double epsilon() const { return single ? 0x1p-23 : 0x1p-52; }
};

/// For a tile function whose lines hold `width` rows.
template <class Real, int width>
Lane lane_of(const std::string& name, const Family& family, cpu::FactorFunction function) {
  return {name + (is_single<Real> ? " float" : " double"), is_single<Real>, [=](FactorWork kind, const Point& point) {
            const FactorStage stage{.work = kind, .eta = 1, .extra = 1 + max_law_parameters};
            double observed[max_law_data] = {};
            family.observe(point.y, point.trials, observed);
            alignas(64) Real data[max_law_data][width];
            alignas(64) Real work[sizeof(Written) / sizeof(double)][width] = {};
            for (int j = 0; j < max_law_data; ++j) {
              std::ranges::fill(data[j], static_cast<Real>(observed[j]));
            }
            for (int j = 0; j < max_law_parameters; ++j) {
              std::ranges::fill(work[stage.eta + j], static_cast<Real>(point.eta[j]));
            }
            function(stage, data, work, 2);
            Written written{work[stage.joint][0]};
            const auto first = [](const auto& line) { return line[0]; };
            std::transform(work + stage.eta, work + stage.extra, written.score, first);
            std::transform(work + stage.extra, std::end(work), written.extra, first);
            return written;
          }};
}

/// As a CUDA thread runs it.
template <class F, class Real>
void run_in_plain_numbers(const FactorStage& stage, const void* data, void* work, int /*vectors*/) {
  const auto run = [&]<class Kernel>(Kernel) {
    Real* lines = static_cast<Real*>(work);
    Kernel::run(stage, static_cast<const Real*>(data), lines, Kernel::prepare(stage, lines));
  };
  if (stage.work == FactorWork::second) {
    run(FactorKernel<F, FactorWork::second, Real>{});
  } else if (stage.work == FactorWork::moments) {
    run(FactorKernel<F, FactorWork::moments, Real>{});
  } else {
    run(FactorKernel<F, FactorWork::scoring, Real>{});
  }
}

inline std::vector<Lane> lanes_of(const Family& family) {
  std::vector<Lane> lanes;
  const auto add = [&]<class Real>(Real, Precision precision) {
    lanes.push_back(lane_of<Real, 1>("plain", family, distribution::with_family(family.builtin_index, []<class F>(F) {
                                       return &run_in_plain_numbers<F, Real>;
                                     })));
    for (int set = 0; set < cpu::instruction_set_count; ++set) {
      if (const cpu::FactorFunction function = family.cpu[set][static_cast<int>(precision)]) {
        lanes.push_back(lane_of<Real, cpu::line_bytes / sizeof(Real)>("set " + std::to_string(set), family, function));
      }
    }
  };
  add(0.0, Precision::float64);
  add(0.0F, Precision::float32);
  return lanes;
}

}  // namespace cumix::testing
