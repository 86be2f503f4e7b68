#include "host/table/table.hpp"

#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <thread>

#include "host/table/read.hpp"
#include "host/table/suggest.hpp"
#include "host/table/text.hpp"
#include "tests/refusal.hpp"

namespace cumix {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using Words = std::vector<std::string>;

struct ScratchFile {
  ~ScratchFile() { ::unlink(path.c_str()); }
  std::string path = testing::TempDir() + std::to_string(::getpid()) + "-data.csv";
};

Table read_file(const std::filesystem::path& path, const ReadOptions& options = {}) {
  return read_table({&path, 1}, options);
}

Table read(const std::string& text, const ReadOptions& options = {}) {
  const ScratchFile file;
  std::ofstream(file.path, std::ios::binary) << text;
  return read_file(file.path, options);
}

Table read_through_pipe(const std::string& text, const ReadOptions& options) {
  const ScratchFile file;
  ::mkfifo(file.path.c_str(), 0600);
  const std::jthread writer([&] { std::ofstream(file.path, std::ios::binary) << text; });
  return read_file(file.path, options);
}

std::vector<double> numbers(const Table& table, const std::string& name) {
  const std::size_t column = table.index_of(name);
  std::vector<double> cells;
  for (std::size_t index = 0; index < table.chunk_count(); ++index) {
    const Chunk chunk = table.chunk(index);
    for (Row row = 0; row < chunk.rows; ++row) {
      cells.push_back(chunk.columns[column][row]);
    }
  }
  return cells;
}

Words words(const Table& table, const std::string& name) {
  const Words& dictionary = table.columns()[table.index_of(name)].dictionary;
  Words cells;
  for (const double code : numbers(table, name)) {
    cells.push_back(std::isnan(code) ? "" : dictionary.at(static_cast<std::size_t>(code)));
  }
  return cells;
}

TEST(Csv, ReadsTheSameTableHoweverItIsSaved) {
  for (const char* text : {
           "x,g\n1.5,a b\n-2,é\n",
           "x,g\r\n1.5,a b\r\n-2,é",
           "x,g\r1.5,a b\r-2,é\r",
           "\xEF\xBB\xBFx;g\n1.5;a b\n-2;é\n",
           "x\tg\n1.5\ta b\n-2\té\n",
           "\n \n x , g \n\n +1.5 ,\ta b \n  \n-2e0, \"é\" \n\n",
           "\"\",\"x\",\"g\"\n\"1\",1.5,\"a b\"\n\"2\",-2,\"é\"\n",
           "\"x\";\"g\"\n\"1.5\";\"a b\"\n\"-2\";\"é\"\n",
           "x;g\n1,5;a b\n-2;é\n",
           "x,g\n\"1,5\",a b\n-2,é\n",
           "  x   g\n1.5   \"a b\" \n -2 é\n",
           "\"x\" \"g\"\n\"1\" 1.5 \"a b\"\n\"2\" -2 \"é\"\n",
           "Visits in 2024\nSource: survey\n\nx;g\n1.5;a b\n-2;é\n",
           "Visits,\nx,g\n1.5,a b\n-2,é\n",
           "x,g,\n1.5,a b,\n-2,é,\n",
       }) {
    SCOPED_TRACE(text);
    const Table table = read(text);
    EXPECT_EQ(table.header(), (Words{"x", "g"}));
    EXPECT_EQ(numbers(table, "x"), (std::vector{1.5, -2.0}));
    EXPECT_EQ(words(table, "g"), (Words{"a b", "é"}));
  }
}

TEST(Csv, TakesTheFormatThatItIsGiven) {
  EXPECT_EQ(words(read("g\ncaf\xE9\n", {.format = {"latin1"}}), "g"), Words{"café"});
  EXPECT_EQ(words(read_through_pipe("\xFF\xFEg\0\n\0001\0\n\0\xE9\0\n\0"s, {.format = {"UTF-16"}}), "g"),
            (Words{"1", "é"}));
  EXPECT_EQ(numbers(read("a,b;c\n1,500;3\n", {.format = {"", "semicolon", "comma"}}), "a,b"), std::vector{1.5});
  EXPECT_THAT(refusal([] { read("x\n1\n", {.format = {"klingon"}}); }), HasSubstr("--encoding has no"));
  EXPECT_THAT(refusal([] { read("x\n1\n\n", {.format = {"UTF-16"}}); }), HasSubstr("not UTF-16 text"));
  EXPECT_THAT(refusal([] { read("x\n1\n", {.format = {"", "pipe"}}); }), HasSubstr("it takes comma"));
}

TEST(Csv, ReadsIsoDatesAsDays) {
  EXPECT_EQ(numbers(read("day\n1970-01-02\n2024-02-29 12:00\n1969-12-31T18:00:00.0Z\n1970-01-01T00:00-06:00\n"), "day"),
            (std::vector{1.0, 19'782.5, -0.25, 0.25}));
}

TEST(Csv, ReadsMissingValuesButNotWordsThatResembleThem) {
  const Table table = read("x,g\nNA,Nan\nNaN,\nnull,NA\n,Inf\n4,b\n");
  EXPECT_EQ(std::ranges::count_if(numbers(table, "x"), [](double x) { return std::isnan(x); }), 4);
  EXPECT_EQ(words(table, "g"), (Words{"Nan", "", "", "Inf", "b"}));
  EXPECT_EQ(table.columns()[1].objection, "");
}

TEST(Csv, ReadsBackWhatItQuotes) {
  const Words cells = {"plain", "a,b", "say \"hi\"", "two\nlines", " padded ", "a;b"};
  std::string text = "g\n";
  for (const std::string& cell : cells) {
    text += csv_field(cell) + "\n";
  }
  EXPECT_EQ(words(read(text), "g"), cells);
  EXPECT_EQ(csv_field("plain"), "plain");
}

TEST(Csv, StoresOnlyWhatIsAskedFor) {
  const Table table = read("id,x,note,note\n01,1,\xE9,b\n1,2,c,d\n", {Words{"x", "id", "absent"}, {"id"}});
  EXPECT_EQ(table.columns().size(), 2);
  EXPECT_EQ(table.header().size(), 4);
  EXPECT_EQ(words(table, "id"), (Words{"01", "1"}));
}

TEST(Csv, GivesTheSameRowsAndLinesWhereverBlocksEnd) {
  std::string text = "x,g\r\n";
  std::vector<double> x;
  Words g;
  std::vector<int> lines;
  for (int row = 0, line = 2; row < 4000; ++row) {
    const bool split = row % 7 == 0;
    const bool blank = row % 11 == 0;
    text += std::to_string(row) + (split ? ", \"a\"\"\r\n,b\"" : ",5\" disk") + (blank ? "\r\n\r\n" : "\r\n");
    x.push_back(row);
    g.emplace_back(split ? "a\"\n,b" : "5\" disk");
    lines.push_back(line);
    line += 1 + (split ? 1 : 0) + (blank ? 1 : 0);
  }
  const std::string ragged = text + "1\r\n" + text;
  for (const std::size_t bytes : {1, 37, 1000, 0}) {
    const Table table = read(text, {.threads = 3, .block_bytes = bytes});
    ASSERT_EQ(numbers(table, "x"), x);
    ASSERT_EQ(words(table, "g"), g);
    for (Row row = 0; row < table.rows(); ++row) {
      ASSERT_TRUE(table.place(row).ends_with("data.csv line " + std::to_string(lines[row])));
    }
    EXPECT_THAT(refusal([&] { read(ragged, {.threads = 3, .block_bytes = bytes}); }),
                HasSubstr("line " + std::to_string(lines.back() + 1) + ": the row has 1 field"));
  }
}

TEST(Csv, KeepsSpellingsWhenAColumnTurnsToTextLate) {
  // The larger input outgrows what is kept of a pipe in memory.
  for (const int pairs : {10, 50'000}) {
    const std::string pair = "01," + std::string(200, 'p') + "\n1.0,p\n";
    std::string text = "g,padding\n";
    for (int i = 0; i < pairs; ++i) {
      text += pair;
    }
    text += "none,p\n";
    const ReadOptions options{Words{"g"}, {}, 2};
    for (const Table& table : {read(text, options), read_through_pipe(text, options)}) {
      EXPECT_EQ(table.rows(), 2 * pairs + 1);
      EXPECT_EQ(table.columns()[0].dictionary, (Words{"01", "1.0", "none"}));
      EXPECT_THAT(table.columns()[0].objection, HasSubstr("line " + std::to_string(2 * pairs + 2) + ": g is 'none'"));
    }
  }
}

TEST(Csv, ObjectsToNumbersGoneWrong) {
  const auto objection = [](const std::string& cells) { return read("x;y\n" + cells).columns()[0].objection; };
  EXPECT_THAT(objection("1;0\n2;0\nn/a;0\n"), HasSubstr("line 4: x is 'n/a', which is not a number"));
  EXPECT_THAT(objection("?;0\n?;0\n?;0\n1;0\n2;0\n"), HasSubstr("line 2: x is '?'"));
  EXPECT_THAT(objection("1,500;0\n2,500;0\n"), HasSubstr("--decimal comma"));
  EXPECT_THAT(objection("$5;0\n1 200 €;0\n"), HasSubstr("currency"));
  EXPECT_THAT(objection("1,5;0\n2,5;0\nn/a;0\n"), HasSubstr("line 4: x is 'n/a'"));
  EXPECT_THAT(objection("01/02/2024;0\n"), HasSubstr("dates"));
  EXPECT_THAT(objection("2024-01-31;0\n2024-02-30;0\n"), HasSubstr("line 3: x is '2024-02-30'"));
  EXPECT_EQ(objection("18-24;0\n25-34;0\n65+;0\n(1,2];0\n"), "");
  EXPECT_EQ(objection("a;0\nb;0\n3;0\n"), "");

  std::string many = "x\n";
  for (int row = 0; row < 120'000; ++row) {
    many += std::to_string(row) + "\n";
  }
  EXPECT_THAT(read(many + "oops\n").columns()[0].objection, HasSubstr("line 120002: x is 'oops'"));
}

TEST(Csv, NamesTheCauseOfARefusal) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "data.csv is empty"},
      {"\n \n", "is empty"},
      {"x,y", "has a header but no rows"},
      {"x,y\n1,2\n\n3\n", "line 4: the row has 1 field, but the header on line 1 has 2"},
      {"x,y\n1,5,2,5\n", "decimal commas"},
      {"x,x\n1,2\n", "line 1: two columns are named 'x'"},
      {"x,,y\n1,2,3\n", "line 2: field 2 is '2', but the header gives its column no name"},
      {"x,y\n1,2\n3,\"a\n4,b\n", "line 3: a quote is opened and never closed"},
      {"x,y\n3,\"a\n4,\"b\"\n", "line 2: text follows the closing quote"},
      {"x,y\n1,\"" + std::string(17 << 20, '\n'), "line 2: the row is longer than 16 MB"},
      {std::string(17 << 20, 'x'), "line 1: the line is longer than 16 MB"},
      {"x" + std::string(100'000, ',') + "\n1\n", "line 1: there are more than 100000 columns"},
      {std::string(17 << 20, ','), "line 1: there are more than 100000 columns"},
      {"Visits in 2024\nx;y\n1;2\n3\n", "line 4: the row has 1 field, but the header on line 2 has 2"},
      {"a,b;c\n1,2;3\n", "both commas and semicolons"},
      {"\xFF\xFEx\0\n\0"s, "UTF-16"},
      {"x\0,\0y\0\n\0"s, "UTF-16"},
      {"\x1F\x8B\x08", "gzip"},
      {"PK\x03\x04", "xlsx"},
      {"caf\xE9,y\n1,2\n", "line 1: the name 'caf\\xe9' is not UTF-8"},
      {"x,y\n1,a\n2,caf\xE9\n", "line 3: y is 'caf\\xe9', which is not UTF-8"},
  };
  for (const auto& entry : cases) {
    EXPECT_THAT(refusal([&] { read(entry.first); }), HasSubstr(entry.second));
  }
  EXPECT_THAT(refusal([] { read_file(testing::TempDir()); }), HasSubstr("is a directory"));
  EXPECT_THAT(refusal([] { read_file("no-such.csv"); }), HasSubstr("cannot open no-such.csv"));
  EXPECT_THAT(refusal([] { return read("1,2\n3,4\n").index_of("y"); }), HasSubstr("must hold the names"));
}

TEST(Table, IsBuiltInMemory) {
  Table table;
  table.add_column("wage", std::vector{1.0, 2.0, 3.0});
  table.add_column("g", Words{"b", "", "a"});
  EXPECT_THAT(numbers(table, "wage"), ElementsAre(1, 2, 3));
  EXPECT_EQ(words(table, "g"), (Words{"b", "", "a"}));
  EXPECT_EQ(table.place(2), "row 3");
  EXPECT_THAT(refusal([&] { table.add_column("z", std::vector{1.0}); }), HasSubstr("the others have 3"));
  EXPECT_THAT(refusal([&] { table.add_column("g", Words(3)); }), HasSubstr("two columns named 'g'"));
  EXPECT_EQ(refusal([&] { return table.index_of("wgae"); }), "the data has no column 'wgae'; did you mean 'wage'?");
}

TEST(Suggest, OffersOnlyCloseNames) {
  const Words known = {"x", "poisson", "Sepal.Length"};
  EXPECT_EQ(did_you_mean("poison", known), "; did you mean 'poisson'?");
  EXPECT_EQ(did_you_mean("sepal_length", known), "; did you mean 'Sepal.Length'?");
  EXPECT_EQ(did_you_mean("z", known), "");
}

}  // namespace
}  // namespace cumix
