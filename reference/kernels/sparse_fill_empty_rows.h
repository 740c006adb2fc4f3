#pragma once

#include <kerf/plugin.h>

namespace reference {

enum FillEmptyRowsOutput : uint8_t { kOutputIndices, kOutputValues, kEmptyRows, kReverseIndexMap };

KerfStatus sparse_fill_empty_rows_forward(KerfCall* call);

}  // namespace reference
