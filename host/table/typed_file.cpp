#include <algorithm>
#include <charconv>
#include <cmath>
#include <fstream>
#include <ranges>
#include <stdexcept>

#include "cumix/error.hpp"
#include "host/table/module.hpp"
#include "host/table/npy.hpp"
#include "host/table/table_file.hpp"

namespace cumix {
namespace {

std::string ending_of(const std::filesystem::path& path) {
  std::string ending = path.extension().string();
  std::ranges::transform(ending, ending.begin(), [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
  return ending;
}

bool is_parquet(const std::string& ending) { return ending == ".parquet" || ending == ".pq"; }

std::string word_for(double number) {
  char letters[400];
  return {letters, std::isnan(number)
                       ? letters
                       : std::to_chars(letters, std::end(letters), number + 0.0, std::chars_format::fixed).ptr};
}

class TypedFile final : public TableFile {
 public:
  explicit TypedFile(const std::filesystem::path& path) {
    name = path.string();
    if (std::error_code error; std::filesystem::is_directory(path, error) || !std::ifstream(path)) {
      throw InputError("cannot open " + name + ": " + (error ? error.message() : "it is not a file that can be read"));
    }
    const std::string ending = ending_of(path);
    if (ending == ".npy") {
      file_ = named([&] { return open_npy(path); });
    } else {
      auto* const open = reinterpret_cast<OpenColumnFile*>(
          find_in_module("arrow", is_parquet(ending) ? "cumix_open_parquet" : "cumix_open_arrow",
                         name + " needs the Arrow C++ library"));
      file_.reset(named([&] { return open(path.c_str()); }));
    }
    fields = file_->fields;
    for (const auto& [field, type] : std::views::zip(fields, file_->unread_types)) {
      if (!is_utf8(field)) {
        throw InputError(name + " has the column " + in_quotes(field) + ", whose name is not UTF-8 text");
      }
      refusals.push_back(type.empty() ? ""
                                      : "column " + in_quotes(field) + " of " + name + " has the type " +
                                            in_quotes(type) + ", which cumix does not read; convert it");
    }
  }

  [[nodiscard]] bool divisible() const override { return true; }

  void begin(Portion portion, const std::vector<csv::Use>& uses) override {
    std::vector<ColumnFile::Wanted> wanted;
    uses_ = uses;
    for (int field = 0; field < uses.size(); ++field) {
      if (uses[field] >= csv::Use::guess && refusals[field].empty()) {
        wanted.push_back({field, uses[field] == csv::Use::text});
      }
    }
    const auto bound = [&](double share) { return std::llround(share * static_cast<double>(file_->pieces)); };
    named([&] { file_->begin(bound(portion.from), bound(portion.to), wanted); });
  }

  bool read(Row rows, const ReadOptions& /*options*/, std::deque<csv::Block>& blocks) override {
    for (std::vector<BatchColumn> batch; rows > 0 && (blocks.empty() || !blocks.back().fault);) {
      const Row count = named([&] { return file_->next(batch); });
      if (count == 0) {
        return true;
      }
      csv::Block& block = blocks.emplace_back(csv::Block{.rows = count, .lines = count, .marks = {{0, 0}}});
      for (std::size_t field = 0, given = 0; field < uses_.size(); ++field) {
        if (uses_[field] >= csv::Use::guess) {
          block.columns.emplace_back();
          if (refusals[field].empty()) {
            store(batch[given++], field, block);
          }
        }
      }
      rows -= count;
    }
    return false;
  }

 private:
  template <class Action>
  std::invoke_result_t<Action> named(Action action) const {
    try {
      return action();
    } catch (const std::runtime_error& error) {
      throw InputError("cannot read " + name + ": " + error.what());
    }
  }

  void store(BatchColumn& from, std::size_t field, csv::Block& block) const {
    csv::BlockColumn& to = block.columns.back();
    if (uses_[field] == csv::Use::text) {
      from.words.append_range(from.numbers | std::views::transform(word_for));
    } else if (!std::ranges::all_of(from.numbers, [](double number) { return std::isnan(number); })) {
      to.cells.numbers.assign_range(from.numbers);
    }
    Dictionary dictionary;
    to.cells.codes.resize(from.words.size());
    std::ranges::transform(from.words, to.cells.codes.begin(),
                           [&](const std::string& word) { return word.empty() ? -1 : dictionary.code(word); });
    to.words = dictionary.take();
    if (const auto bad = std::ranges::find_if_not(to.words, is_utf8); bad != to.words.end()) {
      block.fault = csv::Fault{std::ranges::find(from.words, *bad) - from.words.begin(),
                               fields[field] + " is " + in_quotes(*bad) + ", which is not UTF-8 text"};
    }
  }

  std::unique_ptr<ColumnFile> file_;
  std::vector<csv::Use> uses_;
};

}  // namespace

bool has_typed_columns(const std::filesystem::path& path) {
  const std::string ending = ending_of(path);
  return ending == ".npy" || is_parquet(ending) || ending == ".arrow" || ending == ".feather";
}

std::unique_ptr<TableFile> open_typed(const std::filesystem::path& path) { return std::make_unique<TypedFile>(path); }

}  // namespace cumix
