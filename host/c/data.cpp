#include "host/c/boundary.hpp"

using namespace cumix;
using namespace cumix::c;

namespace {

static_assert(CUMIX_UINT8 == static_cast<int>(CellType::uint8) && CUMIX_HOST == Array::host);

Column column_from(const cumix_column& column) {
  Column result{.array = view_of<Array>(column.array), .categorical = column.categorical != 0};
  if (column.levels != nullptr) {
    result.levels = texts_of(column.levels, column.level_count, "levels");
  }
  return result;
}

}  // namespace

cumix_array cumix_row_major(const void* cells, int32_t type, int64_t rows, int64_t columns) {
  return {const_cast<void*>(cells), type, CUMIX_HOST, rows, columns, columns, 1};
}

cumix_array cumix_column_major(const void* cells, int32_t type, int64_t rows, int64_t columns) {
  return {const_cast<void*>(cells), type, CUMIX_HOST, rows, columns, 1, rows};
}

cumix_status cumix_data_new(cumix_data** data) {
  return produce(data, [] { return new cumix_data; });
}

cumix_status cumix_data_from_csv(const char* path, cumix_data** data) {
  return produce(data, [&] { return new cumix_data{Data::from_csv(given(path, "path"))}; });
}

cumix_status cumix_data_from_files(const char* const* paths, int64_t count, cumix_data** data) {
  return produce(data, [&] {
    const std::vector<std::string> names = texts_of(paths, count, "paths");
    return new cumix_data{Data::from_files({names.begin(), names.end()})};
  });
}

cumix_status cumix_data_add_array(cumix_data* data, const char* names, const cumix_array* array) {
  return guarded([&] {
    given(data, "data")->data.add_array(split_list(given(names, "names")), view_of<Array>(*given(array, "array")));
  });
}

cumix_status cumix_data_add_column(cumix_data* data, const char* name, const cumix_column* column) {
  return guarded([&] { given(data, "data")->data.add(given(name, "name"), column_from(*given(column, "column"))); });
}

cumix_status cumix_data_add_text(cumix_data* data, const char* name, const char* const* values, int64_t rows) {
  return guarded([&] { given(data, "data")->data.add_text(given(name, "name"), texts_of(values, rows, "values")); });
}

cumix_status cumix_data_add_on_demand(cumix_data* data, const char* name, cumix_supplier supply, void* context) {
  return guarded([&] {
    const std::string own = given(name, "name");
    given(data, "data")->data.add_on_demand(own, [own, context, supply = given(supply, "supply")] {
      cumix_request request{own.c_str(), {.array = {.gpu = CUMIX_HOST}}};
      if (supply(&request, context) != 0) {
        throw Cancelled("the supplier of column '" + own + "' failed");
      }
      return request.refusal != nullptr
                 ? Column{.array = {.rows = request.column.array.rows}, .refusal = request.refusal}
                 : column_from(request.column);
    });
  });
}

void cumix_data_free(cumix_data* data) { delete data; }
