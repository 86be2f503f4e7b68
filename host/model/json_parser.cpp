#include "host/model/json_parser.hpp"

#include <fmt/format.h>

#include <utility>
#include <vector>

#include "cumix/error.hpp"

namespace cumix {
namespace {

using Json = nlohmann::ordered_json;

/// Builds the document from the parser's events. A callback of Json::parse could check the limits too, but that parser
/// searches a whole list each time an object in it ends.
class Builder {
 public:
  Builder(Json& document, const std::string& origin) : next_(&document), origin_(origin) {}

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(Json::number_integer_t value) { return add(value); }
  bool number_unsigned(Json::number_unsigned_t value) { return add(value); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(const std::string& value) { return add(value); }
  bool binary(const Json::binary_t& value) { return add(value); }
  bool start_object(std::size_t /*size*/) { return add(Json::object()); }
  bool start_array(std::size_t /*size*/) { return add(Json::array()); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(const std::string& name) {
    next_ = &(*open_.back())[name];
    if (open_.back()->size() > max_json_members) {
      refuse(fmt::format("an object has more than {} members", max_json_members));
    }
    return true;
  }

  bool parse_error(std::size_t /*place*/, const std::string& /*token*/, const Json::exception& error) const {
    const std::string_view message = error.what();
    throw InputError(fmt::format("{} is damaged, or not a cumix model file: {:.200}", origin_,
                                 message.substr(message.find("] ") + 2)));
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const {
    throw InputError(fmt::format("{} is not a cumix model file: {}", origin_, cause));
  }

  bool add(Json value) {
    Json& place = !open_.empty() && open_.back()->is_array() ? open_.back()->emplace_back() : *next_;
    place = std::move(value);
    if (place.is_structured()) {
      open_.push_back(&place);
    }
    if (open_.size() > max_json_depth) {
      refuse("it is nested too deeply");
    }
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  std::vector<Json*> open_;  ///< Outermost first. Only the last grows, so none of them moves.
  Json* next_;               ///< Where a value goes unless a list is open.
  const std::string& origin_;
};

}  // namespace

Json parse_model_json(std::istream& input, const std::string& origin) {
  Json document;
  Builder builder(document, origin);
  Json::sax_parse(input, &builder);
  return document;
}

}  // namespace cumix
