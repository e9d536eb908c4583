// The part of DuckDB's C interface that scan.cc calls. conda-forge's library comes without its header.
#include <cstdint>

extern "C" {
using duckdb_config = struct Config*;
using duckdb_database = struct Opened*;
using duckdb_connection = struct Connection*;
using duckdb_prepared_statement = struct Statement*;
using duckdb_data_chunk = struct Chunk*;
using duckdb_vector = struct Vector*;
using duckdb_logical_type = struct LogicalType*;
struct duckdb_result {
  void* opaque[6];
};
enum duckdb_state : int { DuckDBSuccess };
enum duckdb_type : int {
  DUCKDB_TYPE_BOOLEAN = 1,
  DUCKDB_TYPE_SMALLINT = 3,
  DUCKDB_TYPE_INTEGER = 4,
  DUCKDB_TYPE_BIGINT = 5,
  DUCKDB_TYPE_HUGEINT = 16,
  DUCKDB_TYPE_BLOB = 18,
  DUCKDB_TYPE_DECIMAL = 19
};

duckdb_state duckdb_create_config(duckdb_config*);
duckdb_state duckdb_set_config(duckdb_config, const char*, const char*);
void duckdb_destroy_config(duckdb_config*);
duckdb_state duckdb_open_ext(const char*, duckdb_database*, duckdb_config, char**);
duckdb_state duckdb_connect(duckdb_database, duckdb_connection*);
void duckdb_disconnect(duckdb_connection*);
duckdb_state duckdb_prepare(duckdb_connection, const char*, duckdb_prepared_statement*);
void duckdb_destroy_prepare(duckdb_prepared_statement*);
duckdb_state duckdb_execute_prepared_streaming(duckdb_prepared_statement, duckdb_result*);
uint64_t duckdb_column_count(duckdb_result*);
const char* duckdb_result_error(duckdb_result*);
void duckdb_destroy_result(duckdb_result*);
duckdb_data_chunk duckdb_fetch_chunk(duckdb_result);
uint64_t duckdb_data_chunk_get_size(duckdb_data_chunk);
duckdb_vector duckdb_data_chunk_get_vector(duckdb_data_chunk, uint64_t);
void duckdb_destroy_data_chunk(duckdb_data_chunk*);
void* duckdb_vector_get_data(duckdb_vector);
uint64_t* duckdb_vector_get_validity(duckdb_vector);
duckdb_logical_type duckdb_vector_get_column_type(duckdb_vector);
duckdb_type duckdb_get_type_id(duckdb_logical_type);
duckdb_type duckdb_decimal_internal_type(duckdb_logical_type);
void duckdb_destroy_logical_type(duckdb_logical_type*);
}
