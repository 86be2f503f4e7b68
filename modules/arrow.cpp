// The Arrow module: Parquet and Arrow files as ColumnFiles.

#include <arrow/array.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/util/float16.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/properties.h>

#include <cmath>
#include <stdexcept>

#include <charconv>
#include "cumix/export.h"
#include "host/table/column_file.hpp"

namespace cumix {
namespace {

using Type = arrow::Type;
using Batch = std::shared_ptr<arrow::RecordBatch>;

constexpr std::int64_t batch_rows = 1 << 15;

void check(const arrow::Status& status) {
  if (!status.ok()) {
    throw std::runtime_error(status.message());
  }
}

template <class T>
T checked(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

template <class Kind>
void read_numbers(const arrow::Array& array, BatchColumn& column, double unit = 1) {
  const auto& cells = static_cast<const Kind&>(array);
  column.numbers.resize(array.length());
  for (std::int64_t row = 0; row < array.length(); ++row) {
    if constexpr (requires { cells.FormatValue(row); }) {
      column.numbers[row] = cells.IsNull(row) ? NAN : std::stod(cells.FormatValue(row));
    } else if constexpr (std::same_as<Kind, arrow::HalfFloatArray>) {
      column.numbers[row] = cells.IsNull(row) ? NAN : arrow::util::Float16::FromBits(cells.Value(row)).ToDouble();
    } else {
      column.numbers[row] = cells.IsNull(row) ? NAN : static_cast<double>(cells.Value(row)) / unit;
    }
  }
}

template <class Kind>
void read_words(const arrow::Array& array, BatchColumn& column) {
  const auto& cells = static_cast<const Kind&>(array);
  column.words.resize(array.length());
  for (std::int64_t row = 0; row < array.length(); ++row) {
    if constexpr (requires { cells.GetString(row); }) {
      column.words[row] = cells.IsNull(row) ? "" : cells.GetString(row);
    } else if constexpr (std::same_as<Kind, arrow::BooleanArray>) {
      column.words[row] = cells.IsNull(row) ? "" : cells.Value(row) ? "True" : "False";
    } else {
      column.words[row] = cells.IsNull(row) ? "" : std::to_string(cells.Value(row));
    }
  }
}

double ticks_in_day(const arrow::DataType& type) {
  return 86'400 * std::pow(1000.0, static_cast<int>(static_cast<const arrow::TimestampType&>(type).unit()));
}

BatchColumn read_column(const arrow::Array& array, bool exact);

/// A categorical column is text, whatever its labels are.
void read_categories(const arrow::DictionaryArray& cells, BatchColumn& column) {
  BatchColumn labels = read_column(*cells.dictionary(), true);
  for (const double number : labels.numbers) {
    char letters[32];
    labels.words.emplace_back(letters,
                              std::isnan(number) ? letters : std::to_chars(letters, std::end(letters), number).ptr);
  }
  for (std::int64_t row = 0; row < cells.length(); ++row) {
    column.words.push_back(cells.IsNull(row) ? "" : labels.words.at(cells.GetValueIndex(row)));
  }
}

template <class Kind>
void read_whole(const arrow::Array& array, bool exact, BatchColumn& column) {
  exact ? read_words<Kind>(array, column) : read_numbers<Kind>(array, column);
}

/// Dates and times are in days since 1970.
BatchColumn read_column(const arrow::Array& array, bool exact) {
  BatchColumn column;
  switch (array.type_id()) {
    case Type::BOOL:
      read_whole<arrow::BooleanArray>(array, exact, column);
      break;
    case Type::INT8:
      read_whole<arrow::Int8Array>(array, exact, column);
      break;
    case Type::INT16:
      read_whole<arrow::Int16Array>(array, exact, column);
      break;
    case Type::INT32:
      read_whole<arrow::Int32Array>(array, exact, column);
      break;
    case Type::INT64:
      read_whole<arrow::Int64Array>(array, exact, column);
      break;
    case Type::UINT8:
      read_whole<arrow::UInt8Array>(array, exact, column);
      break;
    case Type::UINT16:
      read_whole<arrow::UInt16Array>(array, exact, column);
      break;
    case Type::UINT32:
      read_whole<arrow::UInt32Array>(array, exact, column);
      break;
    case Type::UINT64:
      read_whole<arrow::UInt64Array>(array, exact, column);
      break;
    case Type::HALF_FLOAT:
      read_numbers<arrow::HalfFloatArray>(array, column);
      break;
    case Type::FLOAT:
      read_numbers<arrow::FloatArray>(array, column);
      break;
    case Type::DOUBLE:
      read_numbers<arrow::DoubleArray>(array, column);
      break;
    case Type::DECIMAL128:
      read_numbers<arrow::Decimal128Array>(array, column);
      break;
    case Type::DATE32:
      read_numbers<arrow::Date32Array>(array, column);
      break;
    case Type::DATE64:
      read_numbers<arrow::Date64Array>(array, column, 86'400'000);
      break;
    case Type::TIMESTAMP:
      read_numbers<arrow::TimestampArray>(array, column, ticks_in_day(*array.type()));
      break;
    case Type::STRING:
      read_words<arrow::StringArray>(array, column);
      break;
    case Type::LARGE_STRING:
      read_words<arrow::LargeStringArray>(array, column);
      break;
    case Type::STRING_VIEW:
      read_words<arrow::StringViewArray>(array, column);
      break;
    case Type::DICTIONARY:
      read_categories(static_cast<const arrow::DictionaryArray&>(array), column);
      break;
    default:
      break;
  }
  return column;
}

bool is_readable(const arrow::DataType& type) {
  const Type::type id = type.id();
  if (id == Type::DICTIONARY) {
    return is_readable(*static_cast<const arrow::DictionaryType&>(type).value_type());
  }
  return arrow::is_numeric(id) || arrow::is_string(id) || id == Type::STRING_VIEW || id == Type::BOOL ||
         id == Type::NA || id == Type::DECIMAL128 || id == Type::DATE32 || id == Type::DATE64 || id == Type::TIMESTAMP;
}

/// The two formats differ only in how they give batches.
class BatchFile : public ColumnFile {
 public:
  void begin(std::int64_t first, std::int64_t end, const std::vector<Wanted>& wanted) override {
    piece_ = static_cast<int>(first);
    end_ = static_cast<int>(end);
    wanted_ = wanted;
    reader_.reset();
    rest_.reset();
  }

  std::int64_t next(std::vector<BatchColumn>& columns) override {
    while (!rest_ || rest_->num_rows() == 0) {
      if (rest_ = reader_ ? checked(reader_->Next()) : nullptr; rest_) {
        check(rest_->ValidateFull());
      } else if (piece_ < end_) {
        reader_ = open_piece(piece_++, wanted_);
      } else {
        return 0;
      }
    }
    const Batch batch = rest_->Slice(0, batch_rows);
    rest_ = rest_->Slice(batch->num_rows());
    columns.clear();
    for (const Wanted& wanted : wanted_) {
      columns.push_back(read_column(*batch->column(static_cast<int>(columns.size())), wanted.exact));
    }
    return batch->num_rows();
  }

 protected:
  /// Its batches have the wanted fields alone.
  virtual std::shared_ptr<arrow::RecordBatchReader> open_piece(int piece, const std::vector<Wanted>& wanted) = 0;

  void describe(const arrow::Schema& schema, int count) {
    pieces = count;
    for (const auto& field : schema.fields()) {
      // Under such a name pandas keeps the labels of rows.
      fields.push_back(field->name().starts_with("__index_level_") ? "" : field->name());
      unread_types.push_back(is_readable(*field->type()) ? "" : field->type()->ToString());
    }
  }

 private:
  int piece_ = 0;
  int end_ = 0;
  std::vector<Wanted> wanted_;
  std::shared_ptr<arrow::RecordBatchReader> reader_;
  Batch rest_;
};

class ParquetFile final : public BatchFile {
 public:
  explicit ParquetFile(const char* path) {
    parquet::ReaderProperties buffered;
    buffered.enable_buffered_stream();
    parquet::ArrowReaderProperties properties;
    properties.set_pre_buffer(false);
    properties.set_batch_size(batch_rows);
    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(checked(arrow::io::ReadableFile::Open(path)), buffered));
    file_ = checked(builder.properties(properties)->Build());
    std::shared_ptr<arrow::Schema> schema;
    check(file_->GetSchema(&schema));
    describe(*schema, file_->num_row_groups());
  }

 private:
  std::shared_ptr<arrow::RecordBatchReader> open_piece(int piece, const std::vector<Wanted>& wanted) override {
    std::vector<int> leaves;
    leaves.reserve(wanted.size());
    for (const Wanted& own : wanted) {
      leaves.push_back(file_->manifest().schema_fields[own.field].column_index);
    }
    return checked(file_->GetRecordBatchReader({piece}, leaves));
  }

  std::unique_ptr<parquet::arrow::FileReader> file_;
};

class ArrowFile final : public BatchFile {
 public:
  explicit ArrowFile(const char* path)
      : file_(checked(arrow::ipc::RecordBatchFileReader::Open(
            checked(arrow::io::MemoryMappedFile::Open(path, arrow::io::FileMode::READ))))) {
    describe(*file_->schema(), file_->num_record_batches());
  }

 private:
  std::shared_ptr<arrow::RecordBatchReader> open_piece(int piece, const std::vector<Wanted>& wanted) override {
    std::vector<int> chosen;
    chosen.reserve(wanted.size());
    for (const Wanted& own : wanted) {
      chosen.push_back(own.field);
    }
    return checked(
        arrow::RecordBatchReader::Make({checked(checked(file_->ReadRecordBatch(piece))->SelectColumns(chosen))}));
  }

  std::shared_ptr<arrow::ipc::RecordBatchFileReader> file_;
};

}  // namespace
}  // namespace cumix

extern "C" CUMIX_API cumix::ColumnFile* cumix_open_parquet(const char* path) { return new cumix::ParquetFile(path); }

extern "C" CUMIX_API cumix::ColumnFile* cumix_open_arrow(const char* path) { return new cumix::ArrowFile(path); }
