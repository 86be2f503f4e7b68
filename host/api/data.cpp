#include "cumix/error.hpp"
#include "host/api/data_access.hpp"

namespace cumix {

Data::Data() : table_(std::make_shared<Table>()) {}

Data Data::from_csv(std::filesystem::path path) {
  Data data;
  data.path_ = std::move(path);
  data.table_.reset();
  return data;
}

Table& Data::own_table() {
  if (!table_) {
    throw InputError("columns cannot be added to data that is a file");
  }
  if (table_.use_count() > 1) {
    table_ = std::make_shared<Table>(*table_);
  }
  return *table_;
}

Data& Data::add_numbers(std::string name, std::vector<double> values) {
  own_table().add_column(std::move(name), std::move(values));
  return *this;
}

Data& Data::add_text(std::string name, const std::vector<std::string>& values) {
  own_table().add_column(std::move(name), values);
  return *this;
}

std::shared_ptr<const Table> DataAccess::table(const Data& data, const CsvOptions& options) {
  return data.table_ ? data.table_ : std::make_shared<Table>(read_csv(data.path_, options));
}

}  // namespace cumix
