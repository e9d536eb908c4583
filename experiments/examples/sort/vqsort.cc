#include <hwy/contrib/sort/vqsort.h>

#include "lanebench.h"

void *lanebench_setup(const lanebench_call *) { return new hwy::Sorter; }

void lanebench_teardown(void *state) { delete static_cast<hwy::Sorter *>(state); }

void lanebench_run(const lanebench_call *call) {
    const auto &sort = *static_cast<hwy::Sorter *>(call->state);
    sort(static_cast<uint32_t *>(call->output), call->input_len / 4, hwy::SortAscending());
}
