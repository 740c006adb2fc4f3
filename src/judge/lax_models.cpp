#include "judge/lax_models.h"

namespace kerf {

std::vector<LaxModel> lax_models(const Model& declared) {
  std::vector<LaxModel> ladder;
  if (!is_float(declared.storage)) return ladder;
  Model model = declared;
  const auto add = [&](Check warning, std::string_view why) {
    if (model != (ladder.empty() ? declared : ladder.back().model)) {
      ladder.push_back({warning, model, why});
    }
  };
  model.flush = true;
  add(Check::flush, "right if subnormals become zero; subnormals=flush declares that");
  model.tail = true;
  add(Check::tail, "right only in absolute terms: within 64 f32 roundoffs of the bound");
  model.overflow = true;
  add(Check::overflow,
      "an intermediate result of the formula overflows or underflows on finite input");
  if (size_of(model.storage) == 2) {
    model.rounding = Rounding::step;
    model.native_accumulator = true;
  }
  add(Check::precision,
      "right for a kernel that works in 16 bits; rounding=step and accumulate=native declare that");
  model.conditioning = true;
  add(Check::conditioning, "right only for inputs that have been moved by two roundings");
  model.limit = true;
  add(Check::limit, "most libraries miss this limit too");
  return ladder;
}

}  // namespace kerf
