// Data in the caller's memory.

#include <gmock/gmock.h>

#include "tests/api/support.hpp"

namespace cumix::testing {
namespace {

using ::testing::HasSubstr;

std::string fitted(const Data& data, const std::string& formula = "y ~ x + w") {
  return fit(data, model_of(formula, 1)).summary_json();
}

template <class T>
void expect_fit_in_each_layout() {
  constexpr int rows = 300;
  const TwoLines lines(rows);
  std::vector<T> by_row;
  std::vector<T> by_column(3 * rows);
  std::vector<std::vector<double>> exact(3);
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; const double value : {lines.y[i], lines.x[i], lines.w[i]}) {
      exact[j].push_back(by_column[j * rows + i] = by_row.emplace_back(static_cast<T>(60 + 5 * value)));
      ++j;
    }
  }
  const std::vector<std::string> names{"y", "x", "w"};
  const std::string expected =
      fitted(Data().add_numbers("y", exact[0]).add_numbers("x", exact[1]).add_numbers("w", exact[2]));
  EXPECT_EQ(fitted(Data().add_array(names, Array::row_major(by_row.data(), rows, 3))), expected);
  EXPECT_EQ(fitted(Data().add_array(names, Array::column_major(by_column.data(), rows, 3))), expected);
  const Array backward{&by_row[2], cell_type_of<T>, rows, 3, 3, -1};
  EXPECT_EQ(fitted(Data().add_array({"w", "x", "y"}, backward)), expected);
}

TEST(Arrays, EveryTypeAndLayoutGivesTheSameFit) {
  []<class... T>(T... /*types*/) { (expect_fit_in_each_layout<T>(), ...); }(0.0, 0.0F, 0L, 0, short{}, std::int8_t{},
                                                                            0UL, 0U, std::uint16_t{}, std::uint8_t{});
}

TEST(Arrays, CodesGiveTheFitOfTheirWords) {
  const TwoLines lines(60);
  const std::vector<std::string> levels{"b", "never", "a", "", "b", "c"};
  std::vector<std::int8_t> codes;
  std::vector<std::string> words;
  for (int i = 0; i < 60; ++i) {
    const int code = i % 6 == 1 ? -1 : i % 6;
    codes.push_back(static_cast<std::int8_t>(code));
    words.push_back(code < 0 ? "" : levels[code]);
  }
  EXPECT_EQ(fitted(lines.data().add("g", {Array::vector(codes), levels}), "y ~ g"),
            fitted(lines.data().add_text("g", words), "y ~ g"));
  codes[11] = 6;
  EXPECT_THAT(refusal([&] { fitted(lines.data().add("g", {Array::vector(codes), levels}), "y ~ g"); }),
              HasSubstr("row 12: g has the code 6"));
}

TEST(Arrays, CategoriesMayLookLikeNumbersButTextMayNot) {
  const TwoLines lines(30);
  const std::vector<double> codes = Simulator::column(30, [](int i) { return i % 3; });
  Column column{Array::vector(codes), {{"1", "2", "3+"}}};
  EXPECT_THAT(fitted(lines.data().add("g", column), "y ~ g"), HasSubstr("g3+"));
  column.categorical = false;
  EXPECT_THAT(refusal([&] { fitted(lines.data().add("g", column), "y ~ g"); }), HasSubstr("row 3: g is '3+'"));
}

TEST(Arrays, OnlyColumnsThatAreUsedAreSupplied) {
  const TwoLines lines(40);
  int calls = 0;
  Data data;
  data.add_on_demand("y", [&] { return ++calls, Column{Array::vector(lines.y)}; });
  data.add_on_demand("broken", []() -> Column { throw std::logic_error("asked for"); });
  const Model model = fit(data, model_of("y ~ 1", 1));
  EXPECT_EQ(calls, 1);
  EXPECT_EQ(model.predict(data).rows, 40);
  EXPECT_THROW(fitted(data, "y ~ ."), std::logic_error);
  EXPECT_THAT(refusal([&] { fitted(data, "y ~ brokn"); }), HasSubstr("did you mean 'broken'"));
}

TEST(Arrays, LongIdentifiersStayApart) {
  const TwoLines lines(40);
  std::vector<std::int64_t> ids(40);
  for (int i = 0; i < 40; ++i) {
    ids[i] = (std::int64_t{1} << 60) + i / 4;
  }
  const Model model =
      fit(lines.data().add("id", {Array::vector(ids)}), {.responses = {{"y ~ x"}}, .k = 1, .group = "id"});
  EXPECT_EQ(model.summary().groups, 10);
}

TEST(Arrays, BadViewsAreRefused) {
  const std::vector<double> cells(12);
  const Array good = Array::row_major(cells.data(), 4, 3);
  const auto message = [](const Array& array) { return refusal([&] { Data().add_array({"a", "b", "c"}, array); }); };
  EXPECT_EQ(message(good), "accepted");
  EXPECT_THAT(message({nullptr, CellType::float64, 4, 3}), HasSubstr("null pointer"));
  EXPECT_THAT(message(Array::row_major(cells.data(), -1, 3)), HasSubstr("negative"));
  EXPECT_THAT(message(Array::row_major(cells.data(), 6, 2)), HasSubstr("2 columns, but there are 3 names"));
  EXPECT_THAT(message({reinterpret_cast<const char*>(cells.data()) + 1, CellType::float64, 1, 3}),
              HasSubstr("aligned"));
  EXPECT_THAT(refusal([&] { fitted(Data().add_array({"y", "x", "w"}, good.on_gpu(0))); }),
              HasSubstr("the data is on cuda:0, but"));
}

}  // namespace
}  // namespace cumix::testing
