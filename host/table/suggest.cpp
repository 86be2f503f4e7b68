#include "host/table/suggest.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "host/table/text.hpp"

namespace cumix {
namespace {

constexpr std::size_t longest_name = 200;

/// Case, and the choice between a space, a dot, a hyphen and an underscore, count for nothing.
std::string folded(std::string_view name) {
  std::string result(name);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') {
      c += 'a' - 'A';
    } else if (c == ' ' || c == '.' || c == '-') {
      c = '_';
    }
  }
  return result;
}

/// The fewest insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
std::size_t edit_distance(const std::string& a, const std::string& b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> previous(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string did_you_mean(std::string_view word, std::span<const std::string> known) {
  if (word.size() > longest_name) {
    return "";
  }
  const std::string wanted = folded(word);
  const std::string* nearest = nullptr;
  std::size_t least = (word.size() + 1) / 3 + 1;
  for (const std::string& name : known) {
    if (name.empty() || name.size() > longest_name) {
      continue;
    }
    if (const std::size_t distance = edit_distance(wanted, folded(name)); distance < least) {
      least = distance;
      nearest = &name;
    }
  }
  return nearest == nullptr ? "" : "; did you mean " + in_quotes(*nearest) + "?";
}

}  // namespace cumix
