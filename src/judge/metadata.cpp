#include <fmt/format.h>

#include "judge/checks.h"

namespace kerf {

std::optional<Verdict> check_metadata(const CheckContext& context, Pass pass,
                                      const Recycled<ExpectedTensor>& expected) {
  for (size_t i = 0; i < expected.size(); ++i) {
    const Tensor& got = context.results(pass)[i];
    if (got.dtype() == expected[i].dtype && got.shape() == expected[i].shape) continue;
    const std::string name = context.result_name(pass, i);
    const bool dtype = got.dtype() != expected[i].dtype;
    return Verdict{dtype ? Check::dtype : Check::shape, Severity::error, name,
                   dtype ? fmt::format("{} is {}, expected {}", name, name_of(got.dtype()),
                                       name_of(expected[i].dtype))
                         : fmt::format("{} has shape {}, expected {}", name, to_text(got.shape()),
                                       to_text(expected[i].shape)),
                   "whoever reads the result trusts its shape and dtype"};
  }
  return std::nullopt;
}

}  // namespace kerf
