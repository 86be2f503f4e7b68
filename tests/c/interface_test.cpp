#include <gmock/gmock.h>

#include <thread>

#include "cumix/cumix.h"
#include "tests/api/support.hpp"

namespace cumix::testing {
namespace {

using ::testing::HasSubstr;

class CInterface : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(cumix_data_new(&data), CUMIX_OK);
    ASSERT_EQ(cumix_settings_new(&settings), CUMIX_OK);
    const cumix_array y = cumix_row_major(lines.y.data(), CUMIX_DOUBLE, 100, 1);
    const cumix_column x{cumix_column_major(lines.x.data(), CUMIX_DOUBLE, 100, 1)};
    ASSERT_EQ(cumix_data_add_array(data, "y", &y), CUMIX_OK);
    ASSERT_EQ(cumix_data_add_column(data, "x", &x), CUMIX_OK);
  }

  void TearDown() override {
    cumix_model_free(model);
    cumix_settings_free(settings);
    cumix_data_free(data);
  }

  cumix_status fit_formula(const char* formula) {
    EXPECT_EQ(cumix_settings_set(settings, "formula", formula), CUMIX_OK);
    return cumix_fit(data, settings, &model);
  }

  double number(const char* path) {
    double value = -1;
    EXPECT_EQ(cumix_model_number(model, path, &value), CUMIX_OK) << cumix_message();
    return value;
  }

  TwoLines lines{100};
  cumix_data* data = nullptr;
  cumix_settings* settings = nullptr;
  cumix_model* model = nullptr;
};

TEST_F(CInterface, GivesTheNumbersOfCpp) {
  std::vector<const char*> words(100, "a");
  std::fill_n(words.begin(), 40, "b");
  words[3] = nullptr;
  ASSERT_EQ(cumix_data_add_text(data, "g", words.data(), 100), CUMIX_OK);
  ASSERT_EQ(fit_formula("y ~ x + g"), CUMIX_OK);
  words[3] = "";
  const Summary expected =
      fit(lines.data().add_text("g", {words.begin(), words.end()}), model_of("y ~ x + g", 2)).summary();
  EXPECT_EQ(number("loglik"), expected.loglik);
  EXPECT_EQ(number("dropped_rows"), 1);
  EXPECT_EQ(number("converged"), 1);
  EXPECT_EQ(number("coefficients"), expected.coefficients.size());
  EXPECT_EQ(number("coefficients/1/std_error"), expected.coefficients[1].std_error);
  EXPECT_TRUE(std::isnan(number("groups")));
  char* label = nullptr;
  ASSERT_EQ(cumix_model_text(model, "coefficients/2/label", &label), CUMIX_OK);
  EXPECT_STREQ(label, "mu[1]:gb");
  cumix_text_free(label);
  EXPECT_EQ(cumix_model_text(model, "coefficients/99", &label), CUMIX_BAD_INPUT);
  EXPECT_EQ(label, nullptr);
}

TEST_F(CInterface, NoFitHasItsOwnStatus) {
  EXPECT_EQ(fit_formula("I(2 * x) ~ x"), CUMIX_NO_FIT);
  EXPECT_EQ(model, nullptr);
}

TEST_F(CInterface, ProgressCanStopOrAbandon) {
  int answer = CUMIX_ABANDON;
  const cumix_listener listener = [](const cumix_progress* /*progress*/, void* own) { return *static_cast<int*>(own); };
  ASSERT_EQ(cumix_settings_set_progress(settings, listener, &answer), CUMIX_OK);
  EXPECT_EQ(fit_formula("y ~ x"), CUMIX_CANCELLED);
  answer = CUMIX_STOP;
  ASSERT_EQ(cumix_fit(data, settings, &model), CUMIX_OK);
  EXPECT_EQ(number("converged"), 0);
}

TEST_F(CInterface, NoExceptionCrossesIt) {
  const cumix_supplier supply = [](cumix_request* /*request*/, void* /*context*/) -> int { throw 7; };
  ASSERT_EQ(cumix_data_add_on_demand(data, "z", supply, nullptr), CUMIX_OK);
  EXPECT_EQ(fit_formula("y ~ z"), CUMIX_SYSTEM_ERROR);
}

TEST_F(CInterface, EachThreadHasItsOwnMessage) {
  EXPECT_EQ(cumix_settings_set(settings, "max_iteration", "3"), CUMIX_BAD_INPUT);
  std::jthread([] {
    EXPECT_STREQ(cumix_message(), "");
    cumix_model* none = nullptr;
    EXPECT_EQ(cumix_model_deserialise("{", &none), CUMIX_BAD_INPUT);
    EXPECT_THAT(cumix_message(), HasSubstr("damaged"));
  }).join();
  EXPECT_THAT(cumix_message(), HasSubstr("did you mean 'max-iterations'"));
}

TEST_F(CInterface, NullAndNonsenseAreRefused) {
  cumix_array array = cumix_row_major(lines.w.data(), 77, 100, 1);
  cumix_table* table = nullptr;
  double value = 0;
  for (const cumix_status status :
       {cumix_fit(nullptr, settings, &model), cumix_fit(data, nullptr, &model), cumix_fit(data, settings, nullptr),
        cumix_settings_set(settings, "k", nullptr), cumix_settings_set(settings, "trace", "yes"),
        cumix_data_add_array(data, "w", &array), cumix_data_add_text(data, "t", nullptr, 100),
        cumix_model_predict(nullptr, data, "mean", nullptr, &table), cumix_model_number(nullptr, "n", &value),
        cumix_objective_evaluate(nullptr, &value, 1, &value, nullptr),
        cumix_kernel_evaluate(nullptr, &array, &array, nullptr, nullptr, nullptr)}) {
    EXPECT_EQ(status, CUMIX_BAD_INPUT);
  }
  EXPECT_EQ(cumix_table_values(nullptr, 0), nullptr);
  EXPECT_EQ(cumix_objective_name(nullptr, 0), nullptr);
}

}  // namespace
}  // namespace cumix::testing
