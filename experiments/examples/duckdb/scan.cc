// DuckDB itself, on one thread: a prepared query whose result is streamed in its own vectors.
#include <string>

#include "api.h"
#include "lanebench.h"

namespace {

struct Scan {
  duckdb_connection connection = nullptr;
  duckdb_prepared_statement statement = nullptr;
};

// It may keep footers, as the other readers do. It may not keep pages, which are zeros while a scan is opened.
duckdb_database Database() {
  static duckdb_database database = [] {
    duckdb_config config;
    duckdb_database opened = nullptr;
    duckdb_create_config(&config);
    duckdb_set_config(config, "threads", "1");
    duckdb_set_config(config, "enable_external_file_cache", "false");
    duckdb_set_config(config, "autoinstall_known_extensions", "false");
    duckdb_open_ext(nullptr, &opened, config, nullptr);
    duckdb_destroy_config(&config);
    return opened;
  }();
  return database;
}

std::string Literal(const lanebench_constant& constant) {
  if (!constant.text) return std::to_string(constant.number);
  std::string text = "'";
  for (size_t at = 0; at < constant.text_len; at++) {
    text += {'\\', 'x', "0123456789abcdef"[constant.text[at] >> 4], "0123456789abcdef"[constant.text[at] & 15]};
  }
  return text + "'::BLOB";
}

std::string Condition(const lanebench_term& term) {
  const std::string column = "c" + std::to_string(term.column);
  switch (term.test) {
    case LANEBENCH_BETWEEN: return column + " BETWEEN " + Literal(term.constants[0]) + " AND " + Literal(term.constants[1]);
    case LANEBENCH_IS_NULL: return column + " IS NULL";
    case LANEBENCH_IS_NOT_NULL: return column + " IS NOT NULL";
  }
  std::string list;
  for (size_t at = 0; at < term.constant_count; at++) list += (at ? ", " : "") + Literal(term.constants[at]);
  return list.empty() ? "false" : column + " IN (" + list + ")";
}

// The bytes of one value, or 0 for a list.
size_t SizeOf(duckdb_logical_type logical) {
  const duckdb_type type = duckdb_get_type_id(logical);
  switch (type == DUCKDB_TYPE_DECIMAL ? duckdb_decimal_internal_type(logical) : type) {
    case DUCKDB_TYPE_BOOLEAN: return 1;
    case DUCKDB_TYPE_SMALLINT: return 2;
    case DUCKDB_TYPE_INTEGER: return 4;
    case DUCKDB_TYPE_BIGINT: return 8;
    case DUCKDB_TYPE_HUGEINT:
    case DUCKDB_TYPE_BLOB: return 16;
    default: return 0;
  }
}

bool Deliver(duckdb_data_chunk chunk, size_t column, lanebench_deliver deliver, void* sink) {
  const duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, column);
  duckdb_logical_type type = duckdb_vector_get_column_type(vector);
  lanebench_batch batch{};
  batch.column = column;
  batch.rows = duckdb_data_chunk_get_size(chunk);
  batch.form = duckdb_get_type_id(type) == DUCKDB_TYPE_BLOB ? LANEBENCH_AS_POINTERS : LANEBENCH_AS_NUMBERS;
  batch.size = SizeOf(type);
  batch.values = duckdb_vector_get_data(vector);
  batch.validity = reinterpret_cast<const uint8_t*>(duckdb_vector_get_validity(vector));
  duckdb_destroy_logical_type(&type);
  if (batch.size > 0) deliver(sink, &batch);
  return batch.size > 0;
}

}  // namespace

void* lanebench_scan_open(const lanebench_query* query) {
  std::string sql = "SELECT c0";
  for (size_t column = 1; column < query->selected; column++) sql += ", c" + std::to_string(column);
  sql += " FROM read_parquet('" + std::string(query->path) + "') WHERE true";
  for (size_t term = 0; term < query->term_count; term++) sql += " AND " + Condition(query->terms[term]);
  Scan* scan = new Scan;
  if (Database() && duckdb_connect(Database(), &scan->connection) == DuckDBSuccess &&
      duckdb_prepare(scan->connection, sql.c_str(), &scan->statement) == DuckDBSuccess) {
    return scan;
  }
  lanebench_scan_close(scan);
  return nullptr;
}

int lanebench_scan(void* scan, lanebench_deliver deliver, void* sink) {
  duckdb_result result;
  bool is_read = duckdb_execute_prepared_streaming(static_cast<Scan*>(scan)->statement, &result) == DuckDBSuccess;
  while (duckdb_data_chunk chunk = is_read ? duckdb_fetch_chunk(result) : nullptr) {
    for (size_t column = 0; column < duckdb_column_count(&result); column++) is_read &= Deliver(chunk, column, deliver, sink);
    duckdb_destroy_data_chunk(&chunk);
  }
  is_read &= !duckdb_result_error(&result);
  duckdb_destroy_result(&result);
  return !is_read;
}

void lanebench_scan_close(void* opened) {
  Scan* scan = static_cast<Scan*>(opened);
  duckdb_destroy_prepare(&scan->statement);
  duckdb_disconnect(&scan->connection);
  delete scan;
}
