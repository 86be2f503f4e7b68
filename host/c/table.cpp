#include "host/c/table.hpp"

using namespace cumix;
using namespace cumix::c;

namespace {

const Frame::Column* column_at(const cumix_table* table, int64_t column) {
  return column >= 0 && column < cumix_table_columns(table) ? &table->frame.columns[column] : nullptr;
}

}  // namespace

cumix_table::cumix_table(Predictions predictions)
    : frame{predictions.rows, {}, std::move(predictions.warnings)}, packed(std::move(predictions.values)) {
  for (std::string& name : predictions.names) {
    frame.columns.push_back({std::move(name)});
  }
}

int64_t cumix_table_rows(const cumix_table* table) { return table != nullptr ? table->frame.rows : 0; }

int64_t cumix_table_columns(const cumix_table* table) {
  return table != nullptr ? std::ssize(table->frame.columns) : 0;
}

const char* cumix_table_name(const cumix_table* table, int64_t column) {
  const Frame::Column* const found = column_at(table, column);
  return found != nullptr ? found->name.c_str() : nullptr;
}

const char* cumix_table_level(const cumix_table* table, int64_t column, int64_t level) {
  const Frame::Column* const found = column_at(table, column);
  return found != nullptr ? entry_of(found->levels, level) : nullptr;
}

const char* cumix_table_warning(const cumix_table* table, int64_t index) {
  return table != nullptr ? entry_of(table->frame.warnings, index) : nullptr;
}

const double* cumix_table_values(const cumix_table* table, int64_t column) {
  const Frame::Column* const found = column_at(table, column);
  return found == nullptr        ? nullptr
         : table->packed.empty() ? found->values.data()
                                 : table->packed.data() + column * table->frame.rows;
}

void cumix_table_free(cumix_table* table) { delete table; }
