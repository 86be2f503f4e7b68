#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cumix/description.hpp"
#include "cumix/options.hpp"

// Every option by its name, with its value as text. The command line, C and Python all read this one table, so an
// option that is added to it appears in each.

namespace cumix {

class Settings;

struct Setting {
  enum class Kind : std::uint8_t {
    one,
    flag,      ///< Its value is `true` or `false`.
    list,      ///< Its value is a list with commas.
    repeated,  ///< It may be given several times.
  };
  /// The calls that take it, as bits.
  enum Use : std::uint8_t { fit = 1, define = 2, objective = 4, predict = 8, kernel = 16 };

  std::string_view name;  ///< As on the command line, without the dashes before it.
  Kind kind = Kind::one;
  std::string_view value_name;
  std::string_view help;
  std::function<void(Settings&, const std::string& option, const std::string& value)> read;
  std::string_view heading;
  int uses = fit;
  bool of_response = false;  ///< It belongs to the latest formula; before any, to the first.
};

std::span<const Setting> all_settings();

class Settings {
 public:
  /// The name may have underscores for dashes. Throws InputError for an unknown one, or a value of the wrong form.
  void set(std::string_view name, const std::string& value);

  /// The one that an option now belongs to.
  Response& response();
  /// Whether this is the first time for the name: since the latest formula, if it is of a response.
  bool is_first(const std::string& name) { return seen_.insert(name).second; }
  void begin_response();

  Description description;
  Options options;
  std::string validation_path;

 private:
  std::set<std::string> seen_;
};

/// Commas inside brackets, as in `mu[1,2]` and `uniform(0,10)`, do not separate.
std::vector<std::string> split_list(std::string_view list);

/// Reads decimal notation only. Throws an InputError that names the option.
template <class Number>
Number read_number(const std::string& option, const std::string& text);

}  // namespace cumix
