#include <cmath>

#include "host/formula/design_check.hpp"
#include "tests/formula/support.hpp"

namespace cumix {
namespace {

using testing::HasSubstr;

TEST(Rows, AreDroppedAndCountedAndLeaveNoLevels) {
  Table table;
  table.add_column("y", Numbers{1, NAN, 3, 4, 5, 6, NAN});
  table.add_column("x", Numbers{1, 2, 0, 4, 8, 2, 1});
  table.add_column("g", Words{"c", "a", "d", "b", "c", "", "b"});
  table.add_column("w", Numbers{1, 1, 0, 2, 1, 1, 0});
  table.add_column("unused", Numbers(7, NAN));
  const CompiledDesign compiled = compile_design({{"y ~ log2(x) + g"}, {}, "w"}, table, 1);
  EXPECT_EQ(compiled.rows, 3);
  EXPECT_EQ(compiled.dropped_rows, 2);
  EXPECT_EQ(compiled.zero_weight_rows, 2);
  EXPECT_EQ(column_names(compiled.design), "1 | log2(x) | gc");
  EXPECT_EQ(values(compiled, compiled.design.columns[1].value), (Numbers{1, 0, 1}));
  EXPECT_THAT(compiled.sums.mean, near({5.0 / 3, 2.0 / 3}));
  EXPECT_EQ(compile_design({{"y ~ . - unused"}}, table, 1).rows, 4);
}

TEST(Rows, AreRefusedWithTheirPlace) {
  Table table;
  table.add_column("y", Numbers{1, 2, 3, 4});
  table.add_column("x", Numbers{1, 2, 0, -1});
  table.add_column("big", Numbers{1, INFINITY, 0, 1});
  table.add_column("none", Numbers(4, NAN));
  table.add_column("dose", Words{"1", "2", "high", "2"});
  const auto message = [&](const char* formula, const char* weights = "") {
    return refusal([&] { compile_design({{formula}, {}, weights}, table, 1); });
  };
  EXPECT_EQ(message("y ~ log(x)"), "row 3: log(x) is -Inf where x is 0, but it must be a finite number");
  EXPECT_THAT(message("y ~ scale(sqrt(x))"), HasSubstr("row 4: sqrt(x) is NaN where x is -1"));
  EXPECT_THAT(message("y ~ I(sqrt(x) > 1)"), HasSubstr("row 4: I(sqrt(x) > 1)TRUE is NaN"));
  EXPECT_THAT(message("big ~ x"), HasSubstr("row 2: big is Inf"));
  EXPECT_THAT(message("y ~ 1", "x"), HasSubstr("row 4: the weight x is -1"));
  EXPECT_THAT(message("y ~ 1", "big"), HasSubstr("row 2: the weight big is Inf"));
  EXPECT_THAT(message("y ~ none"), HasSubstr("none is missing in every row"));
  EXPECT_THAT(message("y ~ dose"), HasSubstr("row 3: dose is 'high', which is not a number"));
  EXPECT_EQ(message("y ~ factor(dose)"), "accepted");
}

TEST(Aliasing, KeepsEarlierColumnsAndHonoursTheIntercept) {
  Table table;
  for (const auto& [name, frequency] : {std::pair{"y", 1.0}, {"a", 2.3}, {"b", 0.7}}) {
    Numbers cells(50);
    for (int row = 0; row < 50; ++row) {
      cells[row] = 2 + std::sin(frequency * row);
    }
    table.add_column(name, cells);
  }
  table.add_column("batch", Numbers(50, 7));
  table.add_column("site", Words(50, "north"));
  const std::pair<const char*, Words> cases[] = {
      {"a + b + I(a + b) + batch + site", {"I(a + b)", "batch", "sitenorth"}},
      {"I(1.7e9 + 100*a) + I(b*1e-160)", {}},
      {"a + I(a + 1e-4*b)", {}},
      {"I(a/3 + (1.1 - a/3))", {"I(a/3 + (1.1 - a/3))"}},
      {"0 + a + batch + I(a + 1)", {"I(a + 1)"}},
      {"0 + I(0*a) + a + I(2*a) + I(a + 1) + batch", {"I(0 * a)", "I(2 * a)", "batch"}},
      {"0 + site", {}},
      {"0 + I(a > 2) + batch", {"batch"}},
  };
  for (const auto& [terms, aliased] : cases) {
    const CompiledDesign compiled = compile_design({{std::string("y ~ ") + terms}}, table, 1);
    EXPECT_EQ(compiled.design.terms[0].aliased, aliased) << terms;
    const std::size_t columns = compiled.design.terms[0].columns.size();
    EXPECT_EQ(compiled.design.columns.size(), columns);
    EXPECT_EQ(compiled.sums.correlation.size(), columns * columns);
  }
}

class StoredDesign : public testing::Test {
 protected:
  StoredDesign() {
    training_.add_column("y", Numbers{1, 2, 3, 4, 5, 6, 7, 8});
    training_.add_column("x", Numbers{1, 2, 4, 8, 3, 9, 5, 7});
    training_.add_column("g", Words{"north", "south", "east", "east", "south", "north", "east", "north"});
    training_.add_column("k", Numbers{1, 1, 2, 2, 2, 1, 1, 2});
    compiled_ = compile_design({{"y ~ poly(log(x), 2) + g + factor(k)"}, {"~ scale(x)"}}, training_, 1);
    for (const DesignColumn& column : compiled_.design.columns) {
      needed_.push_back(column.value);
    }
  }

  template <class Level>
  std::string binding(double x, const Level& g, double k) const {
    Table table;
    table.add_column("x", Numbers{x});
    table.add_column("g", std::vector{g});
    table.add_column("k", Numbers{k});
    return refusal([&] { bind_design(compiled_.design, needed_, table, 1); });
  }

  Table training_;
  CompiledDesign compiled_;
  std::vector<Expression> needed_;
};

TEST_F(StoredDesign, GivesARowTheSameValuesAlone) {
  Table table;
  table.add_column("k", Numbers{NAN, 2});
  table.add_column("g", Words{"unseen", "south"});
  table.add_column("x", Numbers{1, 3});
  const BoundRows bound = bind_design(compiled_.design, needed_, table, 1);
  for (const Expression& column : needed_) {
    EXPECT_EQ(values(bound, column), Numbers{values(compiled_, column)[4]});
  }
  Table only_x;
  only_x.add_column("x", Numbers{3});
  EXPECT_EQ(bind_design(compiled_.design, {&needed_.back(), 1}, only_x, 1).rows, 1);
  EXPECT_THAT(refusal([&] { bind_design(compiled_.design, needed_, only_x, 1); }), HasSubstr("no column 'g'"));
}

TEST_F(StoredDesign, RefusesWhatItWasNotFittedTo) {
  const std::string east = "east";
  EXPECT_EQ(binding(1, std::string("North"), 1),
            "row 1: g is 'North', a level that the model was not fitted to; did you mean 'north'?");
  EXPECT_THAT(binding(1, east, 3), HasSubstr("row 1: factor(k) is 3, a level"));
  EXPECT_THAT(binding(-1, east, 1), HasSubstr("row 1: poly(log(x), 2)1 is NaN where x is -1"));
  EXPECT_THAT(binding(1, 5.0, 1), HasSubstr("g is the number 5, but it was text"));
  EXPECT_EQ(binding(1, double{NAN}, 1), "accepted");
}

TEST_F(StoredDesign, IsRefusedIfDamaged) {
  EXPECT_NO_THROW(validate(compiled_.design));
  const std::vector<void (*)(Design&)> damages = {
      [](Design& design) { design.columns[0].value.clear(); },
      [](Design& design) { design.columns[0].value.push_back({Op::add}); },
      [](Design& design) { design.columns[0].value.push_back({static_cast<Op>(200)}); },
      [](Design& design) {
        design.columns[0].value.insert(design.columns[0].value.end(), max_stack_depth, {Op::constant});
        design.columns[0].value.insert(design.columns[0].value.end(), max_stack_depth, {Op::add});
      },
      [](Design& design) { design.columns[0].value[0].index = 4; },
      [](Design& design) { design.columns[0].value.back().b = NAN; },
      [](Design& design) { design.terms[0].columns[0] = -1; },
      [](Design& design) { design.terms[1].offset = 99; },
      [](Design& design) { std::ranges::reverse(design.variables[2].levels); },
      [](Design& design) { std::ranges::reverse(design.numeric_factors[0].levels); },
      [](Design& design) { design.responses[0].values.clear(); },
  };
  for (const auto damage : damages) {
    Design design = compiled_.design;
    damage(design);
    EXPECT_THROW(validate(design), InputError);
  }
}

}  // namespace
}  // namespace cumix
