#include "numeric/arithmetic_steps.h"

namespace kerf {

#define KERF_INSTANTIATE(R) template class Arithmetic<R>;
KERF_FOR_EACH_REAL(KERF_INSTANTIATE)
#undef KERF_INSTANTIATE

}  // namespace kerf
