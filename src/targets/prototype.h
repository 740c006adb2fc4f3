#pragma once

#include <string>
#include <vector>

#include "targets/c_type.h"
#include "targets/target.h"

// What a bare C function is passed, and what it returns.
namespace kerf {

// One of the tensors of a KerfCall.
struct Slot {
  enum class Group : uint8_t { input, output, output_grad, input_grad };

  Group group = Group::input;
  int index = 0;  // within its group
  std::string name;
  std::string tensor;  // its own name, or that of the tensor whose gradient it is
  std::vector<int> axes;
  DType dtype = DType::f32;
  bool holds_indices = false;
  bool written = false;  // in this pass
  // The attributes that can swap its last two axes, if any.
  int transposer = -1;
  int axis = -1;
};

struct Parameter {
  enum class Kind : uint8_t { array, element, size, stride, attribute, literal };

  Kind kind = Kind::literal;
  std::string text;  // as in --args
  std::string name;
  const CType* type = nullptr;  // for an array, only if its elements are narrowed
  // Of a slot; or for a size, of a dimension; or of an attribute.
  int index = -1;
  int attribute = -1;        // that holds a size, if one does
  int source = -1;           // in place: the slot that the array starts as a copy of
  std::vector<int> covered;  // by a stride: the slots that share it
  double real = 0;           // a literal's value
  int64_t integer = 0;
};

struct Prototype {
  std::vector<Slot> slots;
  std::vector<Parameter> parameters;
  const CType* result = nullptr;  // null for void
  int result_slot = -1;           // -1 if the result is a status
  bool per_element = false;       // it takes and returns values, and is called for each

  bool has(Parameter::Kind kind, int index) const;
  // "void my_exp(const float* x, float* y, int64_t n)"
  std::string declaration(const std::string& function) const;
};

// The spec's --attr may choose an output's dtype.
std::vector<Slot> slots_of(const TargetSpec& spec, const Signature& signature, DType dtype,
                           Pass pass);

}  // namespace kerf
