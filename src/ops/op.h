#pragma once

#include <functional>
#include <string_view>
#include <tuple>
#include <vector>

#include "ops/evaluation.h"
#include "signature/signature.h"

namespace kerf {

// One formula, compiled for each real type.
class Formula {
 public:
  Formula() = default;
  // From a generic lambda: []<class R>(Evaluation<R>& e) { ... }
  template <class Lambda>
    requires(!std::is_same_v<Lambda, Formula>)
  Formula(const Lambda& lambda) : versions_(lambda, lambda, lambda) {}

  explicit operator bool() const { return std::get<0>(versions_) != nullptr; }
  template <class R>
  void operator()(Evaluation<R>& evaluation) const {
    std::get<Version<R>>(versions_)(evaluation);
  }

 private:
  template <class R>
  using Version = std::function<void(Evaluation<R>&)>;
  std::tuple<Version<double>, Version<long double>, Version<BigFloat>> versions_;
};

struct Op : Signature {
  Formula forward;
  Formula backward;  // the vector-Jacobian product, if the op has one

  bool has_gradient(DType dtype) const { return backward && is_float(dtype) && !is_float8(dtype); }
};

// A constant of this type adds an op to the catalogue.
struct Registration {
  Registration(Signature signature, Formula forward, Formula backward = {});
};

// By name.
const std::vector<const Op*>& all_ops();
// Also takes aliases, in any letter case. Null if there is none.
const Op* lookup_op(std::string_view name);
// Likewise, but throws Error.
const Op& find_op(std::string_view name);

// Throws Error for a convention or an answer that does not exist.
void check_settings(const Settings& settings);

}  // namespace kerf
