#include <cmath>
#include <random>
#include <ranges>

#include "host/formula/design_check.hpp"
#include "tests/formula/support.hpp"

namespace cumix {
namespace {

using testing::HasSubstr;

Table random_table() {
  constexpr int rows = 120;
  std::mt19937 generator(1);
  Table table;
  for (const char* name : {"y", "a", "b", "c", "my var", "größe"}) {
    Numbers cells(rows);
    std::ranges::generate(cells, [&] { return 1 + generator() % 5000 / 1000.0; });
    table.add_column(name, cells);
  }
  const auto draw = [&]<class Cell>(const std::vector<Cell>& levels) {
    std::vector<Cell> cells(rows);
    std::ranges::generate(cells, [&] { return levels[generator() % levels.size()]; });
    return cells;
  };
  table.add_column("f", draw(Words{"q", "p", "R"}));
  table.add_column("g", draw(Words{"v", "u"}));
  table.add_column("k", draw(Numbers{10, 2, 100000, -1.5}));
  return table;
}

// The expected names are those of R's model.matrix, with levels in byte order.
TEST(Formula, NamesAndOrdersColumnsAsRDoes) {
  const std::pair<const char*, const char*> cases[] = {
      {"1", "1"},
      {"b:a + a", "1 | a | b:a"},
      {"a/b", "1 | a | a:b"},
      {"(a + b)/c", "1 | a | b | a:b:c"},
      {"g/a", "1 | gv | gu:a | gv:a"},
      {"g + a %in% g", "1 | gv | gu:a | gv:a"},
      {"a:g", "1 | a:gu | a:gv"},
      {"f*g", "1 | fp | fq | gv | fp:gv | fq:gv"},
      {"g:f + f", "1 | fp | fq | gv:fR | gv:fp | gv:fq"},
      {"0 + f + g", "0 | fR | fp | fq | gv"},
      {"-1 + a + a:g", "0 | a | a:gu"},
      {"a - 1 + 1", "1 | a"},
      {"(a + b + c)^2", "1 | a | b | c | a:b | a:c | b:c"},
      {"a*b*c - a:b - c", "1 | a | b | a:c | b:c | a:b:c"},
      {". - f - k", "1 | a | b | c | `my var` | größe | gv"},
      {"(. - f - k - g - c - größe)^2", "1 | a | b | `my var` | a:b | a:`my var` | b:`my var`"},
      {"y + a + y:a", "1 | a | y:a"},
      {"poly(a,2) + poly(b,1)", "1 | poly(a, 2)1 | poly(a, 2)2 | poly(b, 1)"},
      {"poly(a,degree=2,raw=T)", "1 | poly(a, degree = 2, raw = T)1 | poly(a, degree = 2, raw = T)2"},
      {"factor(k)", "1 | factor(k)2 | factor(k)10 | factor(k)1e+05"},
      {"0 + I(a>3) + I(g=='u')", "0 | I(a > 3)FALSE | I(a > 3)TRUE | I(g == \"u\")TRUE"},
      {"log(a+.50) + I(a ** 2) + I(b / 2) + I(-c*0.0001)", "1 | log(a + 0.5) | I(a^2) | I(b/2) | I(-c * 1e-04)"},
  };
  const Table table = random_table();
  for (const auto& [terms, names] : cases) {
    const Design design = compile_design({{std::string("y ~ ") + terms}}, table, 1).design;
    EXPECT_EQ(column_names(design), names) << terms;
    EXPECT_NO_THROW(validate(design));
  }
}

TEST(Formula, ComputesItsFunctions) {
  Table table;
  table.add_column("x", Numbers{1, 2, 3, 4});
  table.add_column("y", Numbers{0, 1, 0, 2});
  table.add_column("g", Words{"b", "a", "c", "a"});
  table.add_column("flag", Words{"TRUE", "FALSE", "FALSE", "TRUE"});
  const double sd = std::sqrt(5.0 / 3);
  const double root20 = std::sqrt(20.0);
  const std::pair<const char*, Numbers> last_columns[] = {
      {"I(-x^2 + 2^-1*x/2 - 1)", {-1.75, -4.5, -9.25, -16}},
      {"I(2^x^2/2^x)", {1, 4, 64, 4096}},
      {"log2(2^x)", {1, 2, 3, 4}},
      {"I(log10(10^x) + log(9, base = 3))", {3, 4, 5, 6}},
      {"I(log1p(x*1e-20)*1e20)", {1, 2, 3, 4}},
      {"I(sin(pi*x/2) + cos(pi*x) + sqrt(abs(-x*x)) + exp(0))", {2, 4, 2, 6}},
      {"I(x >= 2 & !x == 3 | g == \"b\")", {1, 1, 0, 1}},
      {"I(g %in% c('b', 'c'))", {1, 0, 1, 0}},
      {"I(flag*x)", {1, 0, 0, 4}},
      {"scale(x)", {-1.5 / sd, -0.5 / sd, 0.5 / sd, 1.5 / sd}},
      {"scale(x, scale = FALSE)", {-1.5, -0.5, 0.5, 1.5}},
      {"poly(x, 2)", {0.5, -0.5, -0.5, 0.5}},
      {"poly(x + 1.7e9, 3)", {-1 / root20, 3 / root20, -3 / root20, 1 / root20}},
      {"poly(x, 3, raw = TRUE)", {1, 8, 27, 64}},
      {"x:g", {0, 0, 3, 0}},
      {"offset(x) + offset(2*x)", {3, 6, 9, 12}},
  };
  for (const auto& [terms, expected] : last_columns) {
    const CompiledDesign compiled = compile_design({{std::string("y ~ ") + terms}}, table, 1);
    EXPECT_THAT(values(compiled, compiled.design.columns.back().value), near(expected)) << terms;
  }

  const CompiledDesign compiled = compile_design({{"cbind(y, x - y) ~ 1", "g ~ 1", "factor(-5*y) ~ 1"}}, table, 1);
  const std::vector<ResponseColumns>& responses = compiled.design.responses;
  EXPECT_EQ(responses[0].name, "y");
  EXPECT_EQ(values(compiled, responses[0].values[1].value), (Numbers{1, 1, 3, 2}));
  EXPECT_EQ(responses[1].levels, (Words{"a", "b", "c"}));
  EXPECT_EQ(values(compiled, responses[1].values[0].value), (Numbers{1, 0, 2, 0}));
  EXPECT_EQ(responses[2].levels, (Words{"-10", "-5", "0"}));
  EXPECT_EQ(values(compiled, responses[2].values[0].value), (Numbers{2, 1, 2, 0}));
}

TEST(Formula, SharesColumnsBetweenRightHandSides) {
  const Design design =
      compile_design({{"log(y) ~ a + b", "c ~ 1"}, {"mu[1,2] ~ . - f - g"}, "größe"}, random_table(), 1).design;
  EXPECT_EQ(column_names(design, 2), "1 | a | b | `my var` | k");
  EXPECT_EQ(design.columns.size(), 4);
  EXPECT_EQ(columns_used({{"log(y) ~ a*b"}, {"sigma ~ a + `my var`"}, "w"}), (Words{"y", "a", "b", "my var", "w"}));
  EXPECT_EQ(columns_used({{"y ~ a"}, {"~ ."}}), std::nullopt);
}

TEST(Formula, RefusesMoreThanAMillionLevelsOfNumbersOrText) {
  const auto numbers = std::views::iota(0, 1'000'001);
  Table table;
  table.add_column("y", std::ranges::to<Numbers>(numbers));
  table.add_column("n", std::ranges::to<Numbers>(numbers));
  table.add_column(
      "t", numbers | std::views::transform([](int n) { return "i" + std::to_string(n); }) | std::ranges::to<Words>());
  for (const char* formula : {"y ~ ri(n)", "y ~ ri(t)"}) {
    EXPECT_THAT(refusal([&] { compile_design({{formula}}, table, 1); }), HasSubstr("more than 1000000 levels"));
  }
}

std::string repeated(std::string_view text, int times) {
  return std::views::repeat(text, times) | std::views::join | std::ranges::to<std::string>();
}

TEST(Formula, NamesThePlaceAndCauseOfARefusal) {
  std::string deep = "a";
  for (int level = 0; level < 30; ++level) {
    deep.insert(0, "a*(").append(")");
  }
  const std::pair<std::string, const char*> cases[] = {
      {"y ~ a +", "formula 'y ~ a +', character 8: expected a name, a number or '(', but the formula ends"},
      {"y ~ größe + my var", "character 16: expected an operator such as '+', but found 'var'; put a name with spaces"},
      {"y", "there is no '~'"},
      {"~ a", "no response"},
      {"y ~ log(a", "expected an operator, ',' or ')'"},
      {"y ~ `a", "never closed"},
      {"y ~ d$a", "'$' has no meaning"},
      {"y ~ 2*a", "put arithmetic inside I()"},
      {"y ~ a^0.5", "whole number"},
      {"y ~ (1 | g)", "'|' between terms"},
      {"y ~ sqr(a)", "unknown function 'sqr'; did you mean 'sqrt'?"},
      {"y ~ log(kernel(a))", "kernel() must stand as a term of its own"},
      {"y ~ my_var", "no column 'my_var'; did you mean 'my var'?"},
      {"y ~ . - id", "no column 'id'"},
      {"y ~ log(f)", "f has labels such as 'R', but a number is needed"},
      {"y ~ I(f == 'r')", "did you mean 'R'?"},
      {"y ~ a:offset(b)", "offset cannot be part of an interaction"},
      {"y ~ poly(a, b)", "must be a constant"},
      {"y ~ poly(a, 21)", "from 1 to 20"},
      {"y ~ poly(k, 4)", "needs 5 distinct values, but k has 4"},
      {"y ~ scale(a, centre = 1)", "does not fit scale(x, center, scale)"},
      {"y ~ cbind(a, b)", "whole response"},
      {"1 ~ a", "must use a column"},
      {"y ~ factor(a):factor(b)", "more than 5000 columns"},
      {"y ~ (. + log(a) + log(b) + log(c) + exp(a) + exp(b))^13", "more than 5000 terms"},
      {"y ~ " + std::string(10'000, '('), "nested more than 50 deep"},
      {"y ~ " + std::string(10'000, '-'), "nested more than 50 deep"},
      {"y ~ " + repeated("exp(", 10'000), "nested more than 50 deep"},
      {"y ~ I(" + repeated("a^", 10'000) + "a)", "nested more than 50 deep"},
      {"y ~ I(" + repeated("a+", 10'000) + "a)", "too long"},
      {"y ~ a" + std::string(1'000'000, ' '), "longer than 1000000 bytes"},
      {"y ~ poly(a, 20):poly(b, 20):poly(c, 20)", "more than 5000 columns"},
      {"y ~ s(a, k = 1000000)", "from 4 to 1000"},
      {"y ~ te(a, b, c, k = 11)", "more than 1000 functions"},
      {"y ~ te(a, b, c, log(a), log(b))", "from 1 to 4 variables"},
      {"y ~ kernel(a, k = 2001)", "from 4 to 2000"},
      {"y ~ I(" + deep + ")", "too deeply nested"},
  };
  const Table table = random_table();
  for (const auto& entry : cases) {
    EXPECT_THAT(refusal([&] { compile_design({{entry.first}}, table, 1); }), HasSubstr(entry.second));
  }
}

}  // namespace
}  // namespace cumix
