// DuckDB itself, on one thread: a prepared query whose result is streamed in its own vectors.
#include <algorithm>
#include <string>

#include "api.h"
#include "lanebench.h"

namespace {

struct Scan {
  duckdb_connection connection = nullptr;
  duckdb_prepared_statement statement = nullptr;
};

bool HasLike(const lanebench_term* terms, size_t count) {
  return std::any_of(terms, terms + count, [](const lanebench_term& term) {
    if (term.test >= LANEBENCH_ANY) return HasLike(term.terms, term.constant_count);
    return term.test == LANEBENCH_LIKE || term.test == LANEBENCH_NOT_LIKE;
  });
}

// Writes terms as SQL. Strings are BLOBs, unless a LIKE needs them to be text.
struct Writer {
  bool is_text;

  std::string Literal(const lanebench_constant& constant) const {
    if (!constant.text) return std::to_string(constant.number);
    std::string text = "'";
    for (size_t at = 0; at < constant.text_len; at++) {
      const uint8_t byte = constant.text[at];
      if (is_text) text.append(byte == '\'' ? 2 : 1, static_cast<char>(byte));
      else text += {'\\', 'x', "0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    }
    return text + (is_text ? "'" : "'::BLOB");
  }

  // A string with a zero byte added is the next one after it, so `>= 'a\0'` is `> 'a'`.
  std::string Bound(const char* plain, const char* after, lanebench_constant constant) const {
    const bool is_next = constant.text && constant.text_len > 0 && constant.text[constant.text_len - 1] == 0;
    constant.text_len -= is_next;
    return (is_next ? after : plain) + Literal(constant);
  }

  std::string Ranges(const std::string& column, const lanebench_constant* ends, size_t count) const {
    const bool starts_at_least = ends[0].text && ends[0].text_len == 0;
    if (count == 3 && starts_at_least && Bound("", "!", ends[2]) == "!" + Literal(ends[1])) return column + " <> " + Literal(ends[1]);
    std::string any;
    for (size_t at = 0; at < count; at += 2) {
      any += (at ? " OR " : "") + column + Bound(" >= ", " > ", ends[at]);
      if (at + 1 < count) any += " AND " + column + Bound(" < ", " <= ", ends[at + 1]);
    }
    return "(" + any + ")";
  }

  std::string Join(const lanebench_term* terms, size_t count, const char* between) const {
    std::string all = count ? "" : "true";
    for (size_t at = 0; at < count; at++) all += (at ? between : "") + Condition(terms[at]);
    return "(" + all + ")";
  }

  std::string Condition(const lanebench_term& term) const {
    const std::string column = "c" + std::to_string(term.column);
    switch (term.test) {
      case LANEBENCH_BETWEEN: return column + " BETWEEN " + Literal(term.constants[0]) + " AND " + Literal(term.constants[1]);
      case LANEBENCH_IS_NULL: return column + " IS NULL";
      case LANEBENCH_IS_NOT_NULL: return column + " IS NOT NULL";
      case LANEBENCH_RANGES: return Ranges(column, term.constants, term.constant_count);
      case LANEBENCH_BELOW: return column + " < c" + Literal(term.constants[0]);
      case LANEBENCH_AT_MOST: return column + " <= c" + Literal(term.constants[0]);
      case LANEBENCH_ANY: return Join(term.terms, term.constant_count, " OR ");
      case LANEBENCH_ALL: return Join(term.terms, term.constant_count, " AND ");
      case LANEBENCH_LIKE:
      case LANEBENCH_NOT_LIKE: {
        // With ESCAPE, DuckDB does without its fast paths.
        const std::string pattern = Literal(term.constants[0]);
        return column + (term.test == LANEBENCH_LIKE ? " LIKE " : " NOT LIKE ") + pattern +
               (pattern.find('\\') == std::string::npos ? "" : " ESCAPE '\\'");
      }
    }
    std::string list;
    for (size_t at = 0; at < term.constant_count; at++) list += (at ? ", " : "") + Literal(term.constants[at]);
    return list.empty() ? "false" : column + " IN (" + list + ")";
  }
};

// The bytes of one value, or 0 for a list.
size_t SizeOf(duckdb_logical_type logical) {
  const duckdb_type type = duckdb_get_type_id(logical);
  switch (type == DUCKDB_TYPE_DECIMAL ? duckdb_decimal_internal_type(logical) : type) {
    case DUCKDB_TYPE_BOOLEAN: return 1;
    case DUCKDB_TYPE_SMALLINT: return 2;
    case DUCKDB_TYPE_INTEGER: return 4;
    case DUCKDB_TYPE_BIGINT: return 8;
    case DUCKDB_TYPE_HUGEINT:
    case DUCKDB_TYPE_VARCHAR:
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
  const bool is_string = duckdb_get_type_id(type) == DUCKDB_TYPE_BLOB || duckdb_get_type_id(type) == DUCKDB_TYPE_VARCHAR;
  batch.form = is_string ? LANEBENCH_AS_POINTERS : LANEBENCH_AS_NUMBERS;
  batch.size = SizeOf(type);
  batch.values = duckdb_vector_get_data(vector);
  batch.validity = reinterpret_cast<const uint8_t*>(duckdb_vector_get_validity(vector));
  duckdb_destroy_logical_type(&type);
  if (batch.size > 0) deliver(sink, &batch);
  return batch.size > 0;
}

}  // namespace

uint32_t lanebench_scan_features() { return LANEBENCH_COMPRESSED | LANEBENCH_MORE_TESTS; }

void* lanebench_scan_open(const lanebench_query* query) {
  std::string sql = "SELECT c0";
  for (size_t column = 1; column < query->selected; column++) sql += ", c" + std::to_string(column);
  const Writer writer{HasLike(query->terms, query->term_count)};
  // No other variant checks that its strings are UTF-8.
  sql += " FROM read_parquet('" + std::string(query->path) + (writer.is_text ? "', binary_as_string = true, utf8_validation = 'ignore')" : "')");
  sql += " WHERE " + writer.Join(query->terms, query->term_count, " AND ");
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
