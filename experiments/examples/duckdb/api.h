// The part of DuckDB's C interface that the adapters call. Its packages come without the header.
#include <cstdint>

extern "C" {
using duckdb_config = struct Config*;
using duckdb_database = struct Opened*;
using duckdb_connection = struct Connection*;
using duckdb_prepared_statement = struct Statement*;
using duckdb_data_chunk = struct Chunk*;
using duckdb_vector = struct Vector*;
using duckdb_logical_type = struct LogicalType*;
using duckdb_table_function = struct TableFunction*;
using duckdb_bind_info = struct BindInfo*;
using duckdb_init_info = struct InitInfo*;
using duckdb_function_info = struct FunctionInfo*;
struct duckdb_result {
  void* opaque[6];
};
enum duckdb_state : int { DuckDBSuccess };
enum duckdb_type : int {
  DUCKDB_TYPE_INTEGER = 4,
  DUCKDB_TYPE_BIGINT = 5,
};

duckdb_state duckdb_create_config(duckdb_config*);
duckdb_state duckdb_set_config(duckdb_config, const char*, const char*);
void duckdb_destroy_config(duckdb_config*);
duckdb_state duckdb_open_ext(const char*, duckdb_database*, duckdb_config, char**);
duckdb_state duckdb_connect(duckdb_database, duckdb_connection*);
duckdb_state duckdb_query(duckdb_connection, const char*, duckdb_result*);
duckdb_state duckdb_prepare(duckdb_connection, const char*, duckdb_prepared_statement*);
void duckdb_destroy_prepare(duckdb_prepared_statement*);
duckdb_state duckdb_execute_prepared_streaming(duckdb_prepared_statement, duckdb_result*);
void duckdb_destroy_result(duckdb_result*);
duckdb_data_chunk duckdb_fetch_chunk(duckdb_result);
uint64_t duckdb_data_chunk_get_size(duckdb_data_chunk);
duckdb_vector duckdb_data_chunk_get_vector(duckdb_data_chunk, uint64_t);
void duckdb_destroy_data_chunk(duckdb_data_chunk*);
void* duckdb_vector_get_data(duckdb_vector);
void duckdb_destroy_logical_type(duckdb_logical_type*);

duckdb_logical_type duckdb_create_logical_type(duckdb_type);
duckdb_table_function duckdb_create_table_function();
void duckdb_table_function_set_name(duckdb_table_function, const char*);
void duckdb_table_function_set_extra_info(duckdb_table_function, void*, void (*)(void*));
void duckdb_table_function_set_bind(duckdb_table_function, void (*)(duckdb_bind_info));
void duckdb_table_function_set_init(duckdb_table_function, void (*)(duckdb_init_info));
void duckdb_table_function_set_function(duckdb_table_function, void (*)(duckdb_function_info, duckdb_data_chunk));
duckdb_state duckdb_register_table_function(duckdb_connection, duckdb_table_function);
void duckdb_destroy_table_function(duckdb_table_function*);
void* duckdb_bind_get_extra_info(duckdb_bind_info);
void duckdb_bind_add_result_column(duckdb_bind_info, const char*, duckdb_logical_type);
void duckdb_bind_set_cardinality(duckdb_bind_info, uint64_t, bool);
void* duckdb_function_get_extra_info(duckdb_function_info);
void duckdb_data_chunk_set_size(duckdb_data_chunk, uint64_t);
uint64_t duckdb_vector_size();
}

// One thread, and no cache of a file's pages.
inline duckdb_database Database() {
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
