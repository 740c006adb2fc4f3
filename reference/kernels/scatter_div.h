#pragma once

#include <kerf/plugin.h>

namespace reference {

bool scatter_indices_in_range(const KerfCall* call);

KerfStatus scatter_div_forward(KerfCall* call);
KerfStatus scatter_div_backward(KerfCall* call);

}  // namespace reference
