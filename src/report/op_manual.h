#pragma once

#include <string>
#include <vector>

#include "ops/op.h"

// The catalogue as `kerf ops` shows it, all from the ops' declarations.
namespace kerf {

std::string ops_table(const std::vector<const Op*>& ops);
std::string op_page(const Op& op);
std::string ops_json(const std::vector<const Op*>& ops);

}  // namespace kerf
