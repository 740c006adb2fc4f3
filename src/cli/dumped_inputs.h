#pragma once

#include <string>
#include <vector>

#include "cli/commands.h"
#include "ops/op.h"

// From --input to the operands of a case. These throw Error.
namespace kerf {

// One for each input of the op, in the dtypes that their files have.
std::vector<Tensor> read_inputs(const Op& op, const Arguments& arguments);

// The dtype of the kernel that they were made for.
DType dumped_dtype(const Op& op, const std::vector<Tensor>& inputs);

// With default attributes. `notes` gets a line for each input that had to be rounded.
Case dumped_case(const Op& op, DType dtype, std::vector<Tensor> inputs, std::string& notes);

}  // namespace kerf
