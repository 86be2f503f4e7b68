// What every engine must do with links other than a family's own.

#include "tests/engine/suite.hpp"

namespace cumix::testing {
namespace {

/// Every link, with a predictor at which the parameter is about a half.
constexpr std::pair<Link, double> middles[] = {{Link::identity, 0.5}, {Link::log, -0.75},    {Link::logit, 0},
                                               {Link::probit, 0.125}, {Link::cloglog, -0.5}, {Link::inverse, 2},
                                               {Link::sqrt, 0.75}};

/// Gives one parameter of the first set the link in every component, and predictors within 0.25 of `middle`.
void set_link(Problem& problem, int parameter, Link link, double middle) {
  for (const Factor& factor : problem.layout.factors) {
    const int predictor = factor.first_predictor + parameter;
    problem.layout.predictors[predictor].link = link;
    const std::span<double> own = problem.layout.coefficients_of(predictor, std::span(problem.coefficients));
    std::ranges::for_each(own, [](double& value) { value /= 8; });
    own[0] = static_cast<float>(own[0] + middle);
  }
}

double first_parameter(const Problem& problem) {
  const Output output{Output::Kind::parameter, 0};
  double value = 0;
  const std::unique_ptr<Engine> engine = EngineSuite::load(problem);
  engine->prepare(plan_outputs(problem.layout, {&output, 1}))->write({problem.coefficients}, 0, 1, {&value, 1});
  return value;
}

TEST_P(EngineSuite, EveryLinkThatSuitsAParameter) {
  for (const auto& [family, parameter] : {std::pair{"normal", 0}, {"normal", 1}, {"gamma", 0}, {"binomial", 0}}) {
    for (const auto& [link, middle] : middles) {
      if (link_suits(link, family_named(family).traits.parameters[parameter].link)) {
        SCOPED_TRACE(::testing::PrintToString(std::tuple(family, parameter, link)));
        Problem problem({times(2, family), 40, 1, true});
        set_link(problem, parameter, link, middle);
        check_request(problem, {Curvature::observed});
        if (parameter == 0) {
          expect_sum(first_parameter(problem), textbook_parameter(link, predictors(problem, 0, 0)[0]), 1);
        }
      }
    }
  }
}

TEST_P(EngineSuite, LinksInTheTails) {
  for (const auto& [link, middle] :
       {std::pair{Link::probit, -6.0}, {Link::probit, 2.5}, {Link::cloglog, -45}, {Link::cloglog, 1.5}}) {
    SCOPED_TRACE(middle);
    Problem problem({times(1, "bernoulli"), 40, 1});
    set_link(problem, 0, link, middle);
    check_request(problem, {Curvature::observed});
  }
}

TEST_P(EngineSuite, LinksOfBothParametersWithGroups) {
  Problem problem({times(2, "negbinomial"), 60, 2, true, false});
  set_link(problem, 0, Link::sqrt, 2);
  set_link(problem, 1, Link::inverse, 0.5);
  check_request(problem, {Curvature::observed});
  problem.group({3, 2});
  check_request(problem, {Curvature::observed});
}

TEST_P(EngineSuite, ScoringFollowsTheLink) {
  Problem problem({times(2, "normal"), 40, 1, true});
  set_link(problem, 0, Link::log, 0.5);
  const std::unique_ptr<Engine> engine = load(problem);
  const std::unique_ptr<Pass> pass = engine->prepare(plan_sums(problem.layout, {Curvature::scoring}));
  Exact expected = 0;
  for (Row row = 0; row < 40; ++row) {
    const ReferenceRow values = reference_row(problem, 0, row);
    expected += problem.weight(row) * values.posterior[0] * std::exp(2 * (values.eta[0] - values.eta[1]));
  }
  expect_sum(run(*pass, problem)[pass->plan().sums.curvature[0].offset], expected, 40);
}

// Even though the other component could explain every row.
TEST_P(EngineSuite, APredictorOutsideItsRangeGivesNaN) {
  for (const auto& [family, link, outside] : {std::tuple{"poisson", Link::identity, -1.0},
                                              {"poisson", Link::sqrt, -1},
                                              {"gamma", Link::inverse, -1},
                                              {"normal", Link::sqrt, -1},
                                              {"binomial", Link::identity, -1},
                                              {"binomial", Link::identity, 1.5},
                                              {"bernoulli", Link::log, 0.5}}) {
    SCOPED_TRACE(::testing::PrintToString(std::tuple(family, link, outside)));
    Problem problem({times(2, family), 10, 0});
    problem.layout.predictors[0].link = link;
    problem.coefficients[0] = outside;
    EXPECT_TRUE(std::isnan(run(*load(problem), problem)[0]));
    EXPECT_TRUE(std::isnan(first_parameter(problem)));
  }
}

}  // namespace
}  // namespace cumix::testing
