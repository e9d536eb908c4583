// Arrow C++'s reader of Parquet columns into Arrow arrays, for every type. It has no filter for rows.
#include <arrow/array.h>
#include <arrow/chunked_array.h>
#include <arrow/io/memory.h>
#include <parquet/arrow/reader.h>

#include "lanebench.h"

namespace {

struct Scan {
  lanebench_query query;
  std::unique_ptr<parquet::arrow::FileReader> file;
};

void Deliver(const arrow::ArrayData& array, size_t column, lanebench_deliver deliver, void* sink) {
  std::vector<const uint8_t*> text;
  for (size_t at = 2; at < array.buffers.size(); at++) text.push_back(array.GetValues<uint8_t>(at, 0));
  lanebench_batch batch{};
  batch.column = column;
  batch.rows = array.length;
  batch.values = array.GetValues<uint8_t>(1, 0);
  batch.validity = array.GetValues<uint8_t>(0, 0);
  batch.first_value = batch.first_validity = array.offset;
  batch.text = text.data();
  batch.size = sizeof(int32_t);
  switch (array.type->id()) {
    case arrow::Type::BOOL: batch.form = LANEBENCH_AS_BITS; break;
    case arrow::Type::BINARY_VIEW: batch.form = LANEBENCH_AS_VIEWS; break;
    case arrow::Type::LIST: batch.form = LANEBENCH_AS_LISTS; break;
    default: batch.size = array.type->byte_width();
  }
  deliver(sink, &batch);
  for (const auto& items : array.child_data) Deliver(*items, column, deliver, sink);
}

}  // namespace

void* lanebench_scan_open(const lanebench_query* query) {
  parquet::ArrowReaderProperties properties(/*use_threads=*/false);
  properties.set_pre_buffer(false);
  properties.set_binary_type(arrow::Type::BINARY_VIEW);
  const auto bytes = std::make_shared<arrow::Buffer>(query->file, query->file_len);
  parquet::arrow::FileReaderBuilder builder;
  if (query->term_count > 0 || !builder.Open(std::make_shared<arrow::io::BufferReader>(bytes)).ok()) return nullptr;
  auto file = builder.properties(properties)->Build();
  return file.ok() ? new Scan{*query, std::move(*file)} : nullptr;
}

int lanebench_scan(void* opened, lanebench_deliver deliver, void* sink) {
  const Scan& scan = *static_cast<Scan*>(opened);
  for (size_t column = 0; column < scan.query.selected; column++) {
    std::unique_ptr<parquet::arrow::ColumnReader> reader;
    if (!scan.file->GetColumn(column, &reader).ok()) return 1;
    for (std::shared_ptr<arrow::ChunkedArray> batch; !batch || batch->length() > 0;) {
      if (!reader->NextBatch(scan.query.batch_rows, &batch).ok()) return 1;
      if (!batch) break;
      for (const auto& array : batch->chunks()) Deliver(*array->data(), column, deliver, sink);
    }
  }
  return 0;
}

void lanebench_scan_close(void* scan) { delete static_cast<Scan*>(scan); }
