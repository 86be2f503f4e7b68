#pragma once

#include "tests/api/support.hpp"

namespace cumix::testing {

/// A file of tests/data/hard, whose README says what makes each hard.
struct HardCase {
  std::string name;
  Description description;
  double loglik = 0;
  double shortfall = 0.01;  ///< More where the value is a supremum, or another maximum is as right.

  [[nodiscard]] Data data() const { return data_set("hard/" + name); }

  void expect_reached(const Summary& summary, double rounding = 0) const {
    EXPECT_GT(summary.loglik, loglik - shortfall - rounding) << name;
    EXPECT_LT(summary.loglik, loglik + 0.01 + rounding) << name;
    EXPECT_EQ(summary.k, description.k) << name;
  }
};

inline std::vector<HardCase> hard_cases() {
  return {{"timestamp", {.responses = {{"y ~ t", {"normal"}}}, .k = 2}, -1014.767},
          {"tiny-units", {.responses = {{"y ~ 1", {"normal"}}}, .k = 2}, 15258.1355},
          {"mixed-scales", {.responses = {{"cbind(a,b) ~ 1", {"mvnormal"}, {}, {}, "full"}}, .k = 2}, -4886.0011},
          {"heaped-ties", {.responses = {{"y ~ 1", {"normal"}}}, .k = 3}, -1472.8063},
          {"aliased", {.responses = {{"y ~ x1 + x2 + total + batch", {"normal"}}}, .k = 2}, -742.7109},
          {"single-row-level", {.responses = {{"y ~ x + site", {"normal"}}}, .k = 2}, -607.1279, 1.6},
          {"gate-separation", {.responses = {{"y ~ x", {"normal"}}}, .k = 2, .gate = "~ w"}, -407.0288, 1.0},
          {"wild-outliers", {.responses = {{"y ~ 1", {"normal"}}}, .k = 3}, -1403.2421},
          {"missing-cells", {.responses = {{"y ~ x", {"normal"}}}, .k = 2, .gate = "~ w"}, -860.1544},
          {"huge-counts", {.responses = {{"y ~ x", {"poisson"}}}, .k = 2}, -5117.038},
          {"zero-weights", {.responses = {{"y ~ x", {"normal"}}}, .k = 2, .weights = "w"}, -1704.0258},
          {"map-coordinates",
           {.responses = {{"cbind(east,north) ~ 1", {"mvnormal"}, {}, {}, "diagonal"}}, .k = 3},
           2513.8818},
          {"rare-component", {.responses = {{"y ~ 1", {"normal"}}}, .k = 3}, -6424.1304},
          {"no-overdispersion", {.responses = {{"y ~ x", {"negbinomial"}}}, .k = 1, .inflate = {0}}, -1571.1291}};
}

}  // namespace cumix::testing
