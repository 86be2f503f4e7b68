#include "cumix/data.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumix/error.hpp"
#include "host/api/arrays.hpp"
#include "host/table/table.hpp"
#include "host/table/text.hpp"

namespace cumix {

Data Data::from_csv(std::filesystem::path path) { return from_files({std::move(path)}); }

Data Data::from_files(std::vector<std::filesystem::path> paths) {
  if (paths.empty()) {
    throw InputError("the list of files is empty");
  }
  Data data;
  data.paths_ = std::move(paths);
  return data;
}

Data& Data::add_numbers(std::string name, std::vector<double> values) {
  const auto owner = std::make_shared<const std::vector<double>>(std::move(values));
  return add(std::move(name), {.array = Array::vector(*owner), .owner = owner});
}

Data& Data::add_text(std::string name, const std::vector<std::string>& values) {
  auto [codes, words] = encode_text(name, values);
  return add(
      std::move(name),
      {{codes.view.cells, codes.view.type, std::ssize(values)}, std::move(words), false, std::move(codes.owner)});
}

Data& Data::add(std::string name, Column column) {
  check_new(name);
  const Row length = column.array.rows;
  check_shape("column " + in_quotes(name), column.array, length, 1);
  check_length(name, length, rows_.value_or(length));
  rows_ = length;
  entries_.push_back({std::move(name), [kept = std::make_shared<const Column>(std::move(column))] { return *kept; }});
  return *this;
}

Data& Data::add_array(const std::vector<std::string>& names, const Array& array) {
  check_array("the array", array);
  if (std::ssize(names) != array.columns) {
    throw InputError(fmt::format("the array has {} columns, but there are {} names", array.columns, names.size()));
  }
  Data extended = *this;
  for (Row j = 0; j < array.columns; ++j) {
    Array column = array;
    column.cells = column_of(array, j).cells;
    column.columns = 1;
    extended.add(names[j], {column});
  }
  return *this = std::move(extended);
}

Data& Data::add_on_demand(std::string name, std::function<Column()> supply) {
  if (!paths_.empty()) {
    check_new(name);
  }
  entries_.push_back({std::move(name), std::move(supply)});
  return *this;
}

void Data::check_new(const std::string& name) const {
  if (!paths_.empty()) {
    throw InputError("columns cannot be added to data that is a file");
  }
  check_name(name, std::ranges::contains(entries_, name, &Entry::name));
}

}  // namespace cumix
