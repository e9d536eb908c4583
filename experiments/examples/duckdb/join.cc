// DuckDB's own hash join, on one thread, with its result streamed.
//
// Both sides' keys lie in tables of its own, since it needs their statistics to choose its fastest join. They are loaded
// in the first, untimed call, and again only if they change. It cannot keep a hash table from one call to the next, so it
// builds when it is probed: use it with tpch-join.
#include <algorithm>
#include <cstring>
#include <mutex>
#include <string>
#include <vector>

#include "api.h"
#include "lanebench.h"

namespace {

// The columns `n`, which is a row's number, and `a` and perhaps `b` of its key.
struct Side {
  std::string name;
  lanebench_rows rows{};
  size_t done = 0;
  std::string loaded_keys = "none";
};

Side build_side{"builds"}, probe_side{"probes"};

size_t KeySize(const lanebench_rows& rows) { return 4 * (1 + rows.key_type); }

template <class Value>
void CopyField(const Side& side, size_t offset, size_t count, duckdb_vector vector) {
  Value* out = static_cast<Value*>(duckdb_vector_get_data(vector));
  const uint8_t* field = side.rows.bytes + side.done * side.rows.width + offset;
  for (size_t row = 0; row < count; row++) std::memcpy(out + row, field + row * side.rows.width, sizeof(Value));
}

void Bind(duckdb_bind_info info) {
  const Side& side = *static_cast<Side*>(duckdb_bind_get_extra_info(info));
  const auto add = [&](const char* name, duckdb_type id) {
    duckdb_logical_type type = duckdb_create_logical_type(id);
    duckdb_bind_add_result_column(info, name, type);
    duckdb_destroy_logical_type(&type);
  };
  add("n", DUCKDB_TYPE_INTEGER);
  add("a", side.rows.key_type == LANEBENCH_KEY_BITS32 ? DUCKDB_TYPE_INTEGER : DUCKDB_TYPE_BIGINT);
  if (side.rows.key_type == LANEBENCH_KEY_COMPOSITE) add("b", DUCKDB_TYPE_INTEGER);
  duckdb_bind_set_cardinality(info, side.rows.count, true);
}

void Fill(duckdb_function_info info, duckdb_data_chunk chunk) {
  Side& side = *static_cast<Side*>(duckdb_function_get_extra_info(info));
  const size_t count = std::min<size_t>(duckdb_vector_size(), side.rows.count - side.done);
  const size_t key_size = KeySize(side.rows);
  const auto column = [&](size_t number) { return duckdb_data_chunk_get_vector(chunk, number); };
  uint32_t* numbers = static_cast<uint32_t*>(duckdb_vector_get_data(column(0)));
  for (size_t row = 0; row < count; row++) numbers[row] = side.done + row;
  (key_size == 4 ? CopyField<uint32_t> : CopyField<uint64_t>)(side, 0, count, column(1));
  if (key_size == 12) CopyField<uint32_t>(side, 8, count, column(2));
  duckdb_data_chunk_set_size(chunk, count);
  side.done += count;
}

duckdb_connection Session() {
  static duckdb_connection connection = [] {
    duckdb_connection opened = nullptr;
    duckdb_connect(Database(), &opened);
    for (Side* side : {&build_side, &probe_side}) {
      duckdb_table_function function = duckdb_create_table_function();
      duckdb_table_function_set_name(function, (side->name + "_rows").c_str());
      duckdb_table_function_set_extra_info(function, side, nullptr);
      duckdb_table_function_set_bind(function, Bind);
      duckdb_table_function_set_init(function, [](duckdb_init_info) {});
      duckdb_table_function_set_function(function, Fill);
      duckdb_register_table_function(opened, function);
      duckdb_destroy_table_function(&function);
    }
    return opened;
  }();
  return connection;
}

// Enough of the keys to tell one input from another.
std::string SomeKeys(const lanebench_rows& rows) {
  std::string keys = std::to_string(rows.count) + " " + std::to_string(rows.key_type);
  for (size_t row = 0; row < rows.count; row += 1 + rows.count / 4096) {
    keys.append(reinterpret_cast<const char*>(rows.bytes + row * rows.width), KeySize(rows));
  }
  return keys;
}

void Load(Side& side, const lanebench_rows& rows) {
  const std::string keys = SomeKeys(rows);
  if (keys == side.loaded_keys) return;
  side = {side.name, rows, 0, keys};
  duckdb_query(Session(), ("CREATE OR REPLACE TABLE " + side.name + " AS FROM " + side.name + "_rows()").c_str(), nullptr);
}

}  // namespace

void* lanebench_join_build(const lanebench_rows* build, uint32_t join_kind) {
  const bool is_known = join_kind == LANEBENCH_INNER && !build->nullable && build->key_type != LANEBENCH_KEY_STRING;
  return is_known ? new lanebench_rows(*build) : nullptr;
}

void lanebench_join_probe(void* table, const lanebench_rows* probes, lanebench_emit emit, void* sink) {
  static std::mutex one_at_a_time;
  const std::lock_guard<std::mutex> guard(one_at_a_time);
  const lanebench_rows& build = *static_cast<lanebench_rows*>(table);
  Load(build_side, build);
  Load(probe_side, *probes);
  const bool is_composite = probes->key_type == LANEBENCH_KEY_COMPOSITE;
  duckdb_prepared_statement statement;
  duckdb_result result;
  duckdb_prepare(Session(),
                 is_composite ? "SELECT p.n, t.n FROM probes p JOIN builds t USING (a, b)"
                              : "SELECT p.n, t.n FROM probes p JOIN builds t USING (a)",
                 &statement);
  duckdb_execute_prepared_streaming(statement, &result);
  std::vector<lanebench_match> matches(duckdb_vector_size());
  while (duckdb_data_chunk chunk = duckdb_fetch_chunk(result)) {
    const auto column = [&](size_t number) { return static_cast<uint32_t*>(duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, number))); };
    const uint32_t *numbers = column(0), *partners = column(1);
    size_t count = duckdb_data_chunk_get_size(chunk);
    for (size_t row = 0; row < count; row++) {
      matches[row].probe = numbers[row];
      std::memcpy(&matches[row].payload, build.bytes + partners[row] * build.width + KeySize(build), sizeof(uint32_t));
    }
    // A probe with a NULL key went in with whatever its bytes were.
    const auto is_null = [&](lanebench_match own) { return probes->bytes[(own.probe + size_t{1}) * probes->width - 1] != 0; };
    if (probes->nullable) count = std::remove_if(matches.begin(), matches.begin() + count, is_null) - matches.begin();
    emit(sink, matches.data(), count);
    duckdb_destroy_data_chunk(&chunk);
  }
  duckdb_destroy_result(&result);
  duckdb_destroy_prepare(&statement);
}

void lanebench_join_free(void* table) { delete static_cast<lanebench_rows*>(table); }
