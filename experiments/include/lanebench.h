/* The functions that lanebench calls in your kernel. Define those of one workload, in C, C++ or Rust.
 *
 * Every call handles a batch. Inputs are read-only, need not be aligned, and have no spare bytes after
 * them: while a kernel is checked, each buffer borders on a page that faults. A kernel is checked on all
 * that this file allows, whatever its experiment sweeps; lanebench_supports narrows that. */
#ifndef LANEBENCH_H
#define LANEBENCH_H

#include <stddef.h>
#include <stdint.h>

/* A later lanebench loads kernels of every earlier version. One without this number is of version 1. */
#define LANEBENCH_VERSION 2

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

__attribute__((weak)) uint32_t lanebench_version = LANEBENCH_VERSION;

/* ---- bit-unpack ---- */

/* `count` values of `width` bits, 0 to 32, lowest bit first. Reads packed[0..packed_len), writes
 * out[0..count). */
void lanebench_unpack(const uint8_t *packed, size_t packed_len, unsigned width, uint32_t *out, size_t count);

/* ---- level-count ---- */

/* How many of levels[0..count) are at least `max_level`. */
size_t lanebench_count_levels(const uint8_t *levels, size_t count, unsigned max_level);

/* ---- level-decode ---- */

/* A page's `count` levels, a byte each, from Parquet's hybrid of repeated and bit-packed runs. */
void lanebench_decode_levels(const uint8_t *runs, size_t runs_len, unsigned width, uint8_t *out, size_t count);

/* ---- decompress ---- */

/* One sound block of Snappy's raw format, which holds exactly `out_len` bytes. */
void lanebench_decompress(const uint8_t *block, size_t block_len, uint8_t *out, size_t out_len);

/* ---- decompress-zstd ---- */

/* One or two pages. Each is sound zstd that holds exactly out_lens[i] bytes. Returns 1, or 0 to leave them all to
   libzstd, whose time then counts as the kernel's. */
int lanebench_decompress_zstd(const uint8_t *const *frames, const size_t *frame_lens, uint8_t *const *outs,
                              const size_t *out_lens, size_t count);

/* ---- scatter, and readers into tuples ---- */

/* Where a column lives in each tuple. A kernel may leave anything in the slot of a NULL row. */
typedef struct lanebench_layout {
    size_t width;       /* bytes per tuple */
    size_t slot_offset; /* the value, unaligned */
    size_t slot_size;
    size_t null_offset; /* for a NULL row, OR `null_mask` into this byte; change no other bit */
    uint8_t null_mask;
} lanebench_layout;

/* At most 1,024 rows. Which are present is given twice; read the form that your reader has. */
typedef struct lanebench_window {
    size_t rows;
    const uint8_t *levels;   /* a byte per row, 0 for NULL */
    const uint64_t *present; /* a bit per row, lowest first, 0 for NULL */
    const uint8_t *values;   /* `value_count` slots, one for each present row */
    size_t value_count;
} lanebench_window;

/* Gives each of the window's rows its value or its null bit. */
void lanebench_scatter(const lanebench_window *window, const lanebench_layout *layout, uint8_t *tuples);

/* ---- nullable, file, store-sales, stages and dense: whole column readers ---- */

enum {
    LANEBENCH_BITS32 = 0,  /* INT32 or FLOAT, as stored */
    LANEBENCH_BITS64 = 1,  /* INT64 or DOUBLE, as stored */
    LANEBENCH_BOOLEAN = 2, /* one byte, 0 or 1 */
    LANEBENCH_FIXED = 3,   /* `stored_size` big-endian bytes, to a signed integer that fills the slot */
    LANEBENCH_INT96 = 4,   /* 12 bytes as stored, then 4 zeros */
    LANEBENCH_STRING = 5   /* 12 bytes: the address of the bytes in their page, then a 32-bit length; or up to
                              11 bytes in place, with 0x80 | length in the last */
};

/* Parquet's own numbers. */
enum { LANEBENCH_PLAIN = 0, LANEBENCH_RLE = 3, LANEBENCH_DICTIONARY = 8 };

/* A decompressed data page. */
typedef struct lanebench_page {
    size_t rows;           /* NULLs included */
    const uint8_t *levels; /* runs of definition levels, without a length prefix; unused if max_level is 0 */
    size_t levels_len;
    const uint8_t *values; /* with a dictionary: a byte for the width, then runs of indices */
    size_t values_len;
    uint32_t encoding;
} lanebench_page;

/* One column of one row group. It and its pages last until the reader is closed. */
typedef struct lanebench_chunk {
    uint32_t value_type;
    uint32_t max_level; /* the definition level of a present value */
    size_t stored_size; /* bytes per PLAIN value; 0 for booleans and strings */
    const uint8_t *dictionary; /* PLAIN entries */
    size_t dictionary_len;     /* in bytes */
    size_t dictionary_count;
    const lanebench_page *pages;
    size_t page_count;
} lanebench_chunk;

/* A reader at the chunk's first row. Return NULL for a type or encoding that you do not handle: the
 * case is then skipped. Opening and closing are timed. */
void *lanebench_reader_open(const lanebench_chunk *chunk);
void lanebench_reader_close(void *reader);

/* Fills `capacity` tuples, or fewer if the chunk ends, and returns how many. */
size_t lanebench_read_tuples(void *reader, const lanebench_layout *layout, uint8_t *tuples, size_t capacity);

typedef struct lanebench_array {
    const uint8_t *values;   /* a slot per row */
    const uint8_t *validity; /* a bit per row, 0 for NULL; a NULL pointer if all are present */
} lanebench_array;

/* For `dense`, instead of lanebench_read_tuples: decodes at most `capacity` rows and returns how many, 0 at
 * the end. The array must last until the next call. Allocate each one anew, as the other variants do. */
size_t lanebench_read_array(void *reader, lanebench_array *array, size_t capacity);

/* ---- dense, filtered-scan and tpch-scan: readers of whole Parquet files, such as an engine's ---- */

enum {
    LANEBENCH_BETWEEN = 0, /* two constants, both included */
    LANEBENCH_IN = 1,      /* any of the constants; with one, equality */
    LANEBENCH_IS_NULL = 2,
    LANEBENCH_IS_NOT_NULL = 3,
    /* These come only to a reader that declares LANEBENCH_MORE_TESTS. A NULL passes none of them. */
    LANEBENCH_RANGES = 4,   /* ascending pairs: from the first, to before the second; the last may have no end */
    LANEBENCH_LIKE = 5,     /* one pattern of SQL's, in which a backslash makes the next byte plain */
    LANEBENCH_NOT_LIKE = 6,
    LANEBENCH_BELOW = 7,    /* less than the column whose number is the one constant */
    LANEBENCH_AT_MOST = 8,
    LANEBENCH_ANY = 9,      /* any of `terms` holds */
    LANEBENCH_ALL = 10      /* all of `terms` hold */
};

enum { LANEBENCH_COMPRESSED = 1, LANEBENCH_MORE_TESTS = 2 };

/* Optional: those of the two flags above that the reader can handle. A case that needs another is skipped. */
uint32_t lanebench_scan_features(void);

/* A number for an integer or a decimal, whose scale in the file is 0, and one that the column's
 * physical type holds; otherwise `text` is not NULL. */
typedef struct lanebench_constant {
    int64_t number;
    const uint8_t *text;
    size_t text_len;
} lanebench_constant;

typedef struct lanebench_term {
    size_t column;
    uint32_t test;
    union {
        const lanebench_constant *constants;
        const struct lanebench_term *terms;
    };
    size_t constant_count; /* or that of the terms */
} lanebench_term;

/* Rows of one row group, from `first` to before `end`. */
typedef struct lanebench_range {
    size_t group, first, end;
} lanebench_range;

/* SELECT the first `selected` columns FROM the file WHERE every term holds. */
typedef struct lanebench_query {
    const uint8_t *file; /* with the columns c0, c1 and so on; compressed only with LANEBENCH_COMPRESSED */
    size_t file_len;
    const char *path; /* the same bytes, for a reader that opens files */
    size_t selected;
    const lanebench_term *terms; /* the one that drops rows at the least cost comes first */
    size_t term_count;
    size_t batch_rows; /* a wish */
    const lanebench_range *candidates; /* in order. Statistics show that no other row passes, so you may skip those */
    size_t candidate_count;
} lanebench_query;

/* Arrow's layouts. */
enum {
    LANEBENCH_AS_NUMBERS = 0, /* signed, of `size` bytes, the lowest first */
    LANEBENCH_AS_BITS = 1,
    LANEBENCH_AS_VIEWS = 2,   /* 16 bytes each, with long strings in the buffers `text` */
    LANEBENCH_AS_OFFSETS = 3, /* rows + 1 of `size` bytes, into text[0] */
    LANEBENCH_AS_LISTS = 4,   /* such offsets; the lists' items follow as a batch of their own */
    LANEBENCH_AS_POINTERS = 5 /* not Arrow's: views in which a long string's last 8 bytes are its address */
};

/* The next rows of one column. It need last only until `deliver` returns. */
typedef struct lanebench_batch {
    size_t column;
    size_t rows;
    uint32_t form;
    size_t size;
    const void *values;
    size_t first_value;      /* the place of the first row in `values` */
    const uint8_t *validity; /* a NULL pointer if all are present */
    size_t first_validity;   /* and in `validity` */
    const uint8_t *const *text;
} lanebench_batch;

typedef void (*lanebench_deliver)(void *sink, const lanebench_batch *batch);

/* Not timed. Only the file's footer and offset index are there yet, and its pages are zeros. The query lasts until the scan is
 * closed. Return NULL to skip the case. */
void *lanebench_scan_open(const lanebench_query *query);
/* Timed, and called many times: answers the query, in the file's order. Returns 0, unless it cannot read
 * these pages. */
int lanebench_scan(void *scan, lanebench_deliver deliver, void *sink);
void lanebench_scan_close(void *scan);

/* ---- join-probe, join-build and the other joins ---- */

enum {
    LANEBENCH_KEY_BITS32 = 0,
    LANEBENCH_KEY_BITS64 = 1,
    LANEBENCH_KEY_COMPOSITE = 2, /* 8 bytes and 4 bytes */
    LANEBENCH_KEY_STRING = 3     /* a 32-bit offset into `text`, and a 32-bit length */
};
enum { LANEBENCH_INNER = 0, LANEBENCH_SEMI = 1, LANEBENCH_ANTI = 2, LANEBENCH_OUTER = 3 };

/* Each row starts with its key. On the build side a 32-bit payload follows. */
typedef struct lanebench_rows {
    const uint8_t *bytes;
    size_t count;
    size_t width;
    uint32_t key_type;
    uint32_t nullable; /* if so, a row whose last byte is not 0 has a NULL key, which matches nothing */
    const uint8_t *text;
    size_t text_len;
} lanebench_rows;

#define LANEBENCH_NONE UINT32_MAX

/* A probe row's number and a build row's payload. The missing side is LANEBENCH_NONE: the payload in semi
 * and anti joins, and either for the unmatched rows of a full outer join. */
typedef struct lanebench_match {
    uint32_t probe;
    uint32_t payload;
} lanebench_match;

typedef void (*lanebench_emit)(void *sink, const lanebench_match *matches, size_t count);

/* A table over the rows, whose bytes outlast it. Return NULL to skip the case. */
void *lanebench_join_build(const lanebench_rows *build, uint32_t join_kind);
/* Emits the join's rows in any order, about 1,024 at a time. With threads above 1, calls overlap. */
void lanebench_join_probe(void *table, const lanebench_rows *probes, lanebench_emit emit, void *sink);
void lanebench_join_free(void *table);
/* Optional: the bytes that the table allocated. */
size_t lanebench_join_bytes(const void *table);

/* ---- custom: a workload of your own ---- */

typedef struct lanebench_axis {
    const char *name;
    const char *text; /* the value as text */
    double number;    /* and as a number, if it is one */
} lanebench_axis;

/* One combination of the axes, in the order of the experiment file. */
typedef struct lanebench_case {
    const lanebench_axis *axes;
    size_t axis_count;
    uint64_t seed;    /* changes from call to call; an input should change with it */
    const void *data; /* the file given as --input, or as [custom] data; in checks also its first bytes alone */
    size_t data_len;
} lanebench_case;

typedef struct lanebench_shape {
    size_t input_len;  /* bytes */
    size_t output_len; /* bytes: the room for the answer */
    size_t items;      /* what a time is divided by */
} lanebench_shape;

/* Buffers are aligned to the largest power of two, up to 64, that divides their length. */
typedef struct lanebench_call {
    const lanebench_case *of;
    const void *input;
    size_t input_len;
    void *output; /* write every byte of the answer, and no other. With in_place it starts as a copy of the input */
    size_t output_len;
    void *state;     /* what lanebench_setup returned */
    size_t *written; /* starts as output_len; a kernel with a shorter answer lowers it */
} lanebench_call;

/* In the workload. The first call has a NULL `input`, and only asks for the shape. The second fills it,
 * always with the same bytes for the same case. */
lanebench_shape lanebench_generate(const lanebench_case *of, void *input);
/* In the workload: the plainest code that gives the right output. */
void lanebench_reference(const lanebench_call *call);
/* Or instead, where several answers are right: not 0 if output[0..*written) is one. */
int lanebench_verify(const lanebench_call *call);
/* Optional, in the workload: whether one element of the output is near enough. Otherwise bytes must agree. */
int lanebench_equal(const void *expected, const void *actual);

/* In each kernel: what is timed. */
void lanebench_run(const lanebench_call *call);
/* Optional, in a kernel. A set-up that touches neither `input` nor `of->data` is not timed, and its state serves
 * many calls. One that touches either is run before each call, and timed with it and with its teardown. */
void *lanebench_setup(const lanebench_call *call);
void lanebench_teardown(void *state);
/* Optional, in a kernel or else in the workload: called after a run, and not timed. Sets one number for
 * each name in the experiment's `metrics`. */
void lanebench_count(const lanebench_call *call, double *metrics);

/* ---- any kernel ---- */

/* Optional: 0 for a case or a check that the kernel is not meant for. It is skipped there, and the decision says
 * so. A check has the axes that matter to it, such as `rows`, `bit_width`, `max_level` or `value_size`. */
int lanebench_supports(const lanebench_case *of);

/* The value of the axis `name`, or -1 if there is none. */
static inline double lanebench_number(const lanebench_case *of, const char *name) {
    for (size_t axis = 0; axis < of->axis_count; axis++) {
        if (__builtin_strcmp(of->axes[axis].name, name) == 0) return of->axes[axis].number;
    }
    return -1;
}

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
