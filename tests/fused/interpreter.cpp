// A plugin with honest and wrong kernels for the formula whose steps are in $FORMULA_STEPS, as
// random_formulas.py writes them. It shares no code with the oracle.
#include <kerf/plugin.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstdlib>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace {

using Numbers = std::vector<long double>;
using Sizes = std::array<int64_t, 3>;

struct Step {
  std::string op;
  int axes;  // a bit for each of the three
  int a, b;  // earlier steps, or -1
  long double number;
  int ends_op;     // and is not inside one, such as softmax
  int drops_term;  // in the kernel that drops one
  int detached;    // in the wrong backward pass

  bool is(std::string_view name) const { return name == op; }
};

enum class Order : uint8_t { forwards, backwards, pairwise };
enum class Fault : uint8_t { none, zeros, constant, input, twice, dropped_term, backward };

struct Method {
  const char* name;
  Fault fault = Fault::none;
  Order order = Order::forwards;
  bool is_wide = false;
  bool rounds_each_op = false;
};

std::vector<Step> steps;
std::string_view dtype;

long double rounded(long double x) {
  if (dtype == "f64") return static_cast<double>(x);
  if (dtype == "f32") return static_cast<float>(x);
  if (x == 0 || !std::isfinite(x)) return x;
  const bool half = dtype == "f16";
  const int last_bit = std::max(std::ilogb(x), half ? -14 : -126) - (half ? 10 : 7);
  const long double y = std::ldexp(std::rint(std::ldexp(x, -last_bit)), last_bit);
  return std::abs(y) > (half ? 65504 : FLT_MAX) ? y * INFINITY : y;
}

int64_t count(int axes, const Sizes& sizes) {
  int64_t elements = 1;
  for (int axis = 0; axis < 3; ++axis) elements *= (axes >> axis & 1) != 0 ? sizes[axis] : 1;
  return elements;
}

// The element of a tensor with the axes `part` that belongs to element i of one with `whole`.
int64_t place(int part, int whole, int64_t i, const Sizes& sizes) {
  int64_t at = 0, stride = 1;
  for (int axis = 2; axis >= 0; --axis) {
    if ((whole >> axis & 1) == 0) continue;
    if ((part >> axis & 1) != 0) {
      at += i % sizes[axis] * stride;
      stride *= sizes[axis];
    }
    i /= sizes[axis];
  }
  return at;
}

template <class T>
T total(const T* terms, size_t n, Order order) {
  if (order == Order::pairwise && n > 2)
    return total(terms, n / 2, order) + total(terms + n / 2, n - n / 2, order);
  T sum = 0;
  for (size_t i = 0; i < n; ++i) sum += terms[order == Order::backwards ? n - 1 - i : i];
  return sum;
}

template <class T>
struct Local {
  T y, by_a, by_b = 0;  // a value and its slopes
};

template <class T>
T sigmoid(T x) {
  return x < 0 ? std::exp(x) / (1 + std::exp(x)) : 1 / (1 + std::exp(-x));
}

template <class T>
Local<T> function(const Step& step, T a) {
  if (step.is("shift")) return {std::isfinite(a) ? a : 0, 0};
  if (step.is("detach")) return {a, 0};
  if (step.is("abs")) return {std::abs(a), T((a > 0) - (a < 0))};
  if (step.is("relu")) return {a < 0 ? 0 : a, T(a > 0)};
  if (step.is("exp")) return {std::exp(a), std::exp(a)};
  if (step.is("log")) return {std::log(a), 1 / a};
  if (step.is("sqrt")) return {std::sqrt(a), 1 / (2 * std::sqrt(a))};
  if (step.is("sin")) return {std::sin(a), std::cos(a)};
  if (step.is("tanh")) return {std::tanh(a), 1 - std::tanh(a) * std::tanh(a)};
  if (step.is("sigmoid")) return {sigmoid(a), sigmoid(a) * sigmoid(-a)};
  if (step.is("silu")) return {a * sigmoid(a), sigmoid(a) * (1 + a * sigmoid(-a))};
  if (step.is("softplus"))
    return {std::max(a, T(0)) + std::log1p(std::exp(-std::abs(a))), sigmoid(a)};
  std::abort();
}

template <class T>
Local<T> pointwise(const Step& step, T a, T b) {
  if (step.is("+")) return {a + b, 1, 1};
  if (step.is("-")) return {a - b, 1, -1};
  if (step.is("*")) return {a * b, b, a};
  if (step.is("/")) return {a / b, 1 / b, -(a / b) / b};
  if (step.is(">")) return {T(a > b), 0, 0};
  if (step.is("if")) return {a != 0 ? b : 0, 0, T(a != 0)};
  if (step.is("maximum")) return a > b || std::isnan(a) ? Local<T>{a, 1, 0} : Local<T>{b, 0, 1};
  return function(step, a);
}

// Computes in T, and differentiates in reverse mode.
template <class T>
class Machine {
 public:
  Machine(const Method& method, const Sizes& sizes, const std::vector<Numbers>& inputs)
      : method_(method), sizes_(sizes), inputs_(inputs.size()) {
    for (const Step& step : steps) {
      Values y(count(step.axes, sizes), static_cast<T>(step.number));
      if (step.is("input")) std::ranges::copy(inputs[static_cast<int>(step.number)], y.begin());
      if (step.is("size")) y[0] = static_cast<T>(sizes[static_cast<int>(step.number)]);
      for (size_t i = 0; step.is("index") && i < y.size(); ++i) y[i] = static_cast<T>(i);
      if (step.a >= 0) y = reduces(step) ? reduced(step) : mapped(step);
      values_.push_back(handed_on(step, y));
    }
  }

  Numbers output() const { return {values_.back().begin(), values_.back().end()}; }

  // Whether a derivative exists, as far as poles and ties between different steps go.
  bool is_smooth() const {
    for (size_t s = 0; s < steps.size(); ++s) {
      const Step& step = steps[s];
      for (size_t i = 0; i < values_[s].size(); ++i) {
        const bool may_tie = step.is("maximum") && step.a != step.b;
        if (may_tie && argument(step, step.a, i) == argument(step, step.b, i)) return false;
        if (!std::isfinite(values_[s][i])) return false;
      }
    }
    return true;
  }

  std::vector<Numbers> gradients(const Numbers& upstream) {
    for (const Values& y : values_) slopes_.emplace_back(y.size());
    std::ranges::copy(upstream, slopes_.back().begin());
    std::vector<Numbers> all(inputs_);
    std::vector<bool> is_reached(steps.size());
    is_reached.back() = true;
    for (size_t s = steps.size(); s-- > 0;) {
      const Step& step = steps[s];
      const Values dy = handed_on(step, slopes_[s]);
      if (step.is("input")) all[static_cast<int>(step.number)].assign(dy.begin(), dy.end());
      const bool is_cut = step.detached != 0 && method_.fault == Fault::backward;
      const bool is_flat = step.is(">") || step.is("detach") || step.is("shift");
      if (step.a < 0 || !is_reached[s] || is_cut || is_flat) continue;
      is_reached[step.a] = true;
      if (step.b >= 0) is_reached[step.b] = true;
      reduces(step) ? spread_back(step, values_[s], dy) : map_back(step, dy);
    }
    return all;
  }

 private:
  using Values = std::vector<T>;

  static bool reduces(const Step& step) { return step.is("sum") || step.is("max"); }
  bool drops_term(const Step& step) const {
    return step.drops_term != 0 && method_.fault == Fault::dropped_term;
  }

  Values handed_on(const Step& step, Values y) const {
    if (!method_.rounds_each_op || step.ends_op == 0) return y;
    for (T& x : y) x = static_cast<T>(rounded(x));
    return y;
  }

  // The elements of x that belong to each element of a tensor with fewer axes.
  std::vector<Values> grouped(const Values& x, int axes, int fewer) const {
    std::vector<Values> groups(count(fewer, sizes_));
    for (size_t i = 0; i < x.size(); ++i) groups[place(fewer, axes, i, sizes_)].push_back(x[i]);
    return groups;
  }

  Values reduced(const Step& step) const {
    Values y;
    for (Values& terms : grouped(values_[step.a], steps[step.a].axes, step.axes)) {
      if (drops_term(step) && terms.size() > 1) terms.pop_back();
      T largest = -INFINITY;
      for (const T x : terms) largest = x > largest || std::isnan(x) ? x : largest;
      y.push_back(step.is("max") ? largest : total(terms.data(), terms.size(), method_.order));
    }
    return y;
  }

  T argument(const Step& step, int s, int64_t i) const {
    return s < 0 ? T(0) : values_[s][place(steps[s].axes, step.axes, i, sizes_)];
  }

  Local<T> local(const Step& step, int64_t i) const {
    const T b = drops_term(step) ? T(0) : argument(step, step.b, i);
    return pointwise(step, argument(step, step.a, i), b);
  }

  Values mapped(const Step& step) const {
    Values y(count(step.axes, sizes_));
    for (size_t i = 0; i < y.size(); ++i) y[i] = local(step, i).y;
    return y;
  }

  // Of equal maxima, the first gets the gradient.
  void spread_back(const Step& step, const Values& y, Values dy) {
    for (size_t i = 0; i < values_[step.a].size(); ++i) {
      const int64_t at = place(step.axes, steps[step.a].axes, i, sizes_);
      if (step.is("max") && values_[step.a][i] != y[at]) continue;
      slopes_[step.a][i] += dy[at];
      if (step.is("max")) dy[at] = 0;
    }
  }

  void map_back(const Step& step, const Values& dy) {
    Values da(dy.size()), db(dy.size());
    for (size_t i = 0; i < dy.size(); ++i) {
      const Local<T> at = local(step, i);
      da[i] = dy[i] * at.by_a;
      db[i] = dy[i] * at.by_b;
    }
    send(step.a, step.axes, da);
    if (step.b >= 0) send(step.b, step.axes, db);
  }

  void send(int to, int axes, const Values& dx) {
    for (size_t i = 0; const Values& terms : grouped(dx, axes, steps[to].axes))
      slopes_[to][i++] += total(terms.data(), terms.size(), method_.order);
  }

  const Method& method_;
  Sizes sizes_;
  size_t inputs_;
  std::vector<Values> values_, slopes_;
};

// The output, or with `upstream` the gradients.
template <class T>
std::vector<Numbers> results_in(const Method& method, const Sizes& sizes,
                                const std::vector<Numbers>& inputs, const Numbers* upstream) {
  Machine<T> machine(method, sizes, inputs);
  if (upstream != nullptr) return machine.gradients(*upstream);
  Numbers y = machine.output();
  for (size_t i = 0; i < y.size(); ++i) {
    if (method.fault == Fault::zeros) y[i] = 0;
    if (method.fault == Fault::constant) y[i] = 1;
    if (method.fault == Fault::twice) y[i] *= 2;
    if (method.fault == Fault::input && !inputs[0].empty()) y[i] = inputs[0][i % inputs[0].size()];
  }
  return {y};
}

auto* results_for(const Method& method) {
  if (dtype == "f64") return method.is_wide ? results_in<long double> : results_in<double>;
  return method.is_wide ? results_in<double> : results_in<float>;
}

Numbers read(const DLTensor& tensor) {
  Numbers x(kerf_num_elements(&tensor));
  for (size_t i = 0; i < x.size(); ++i) {
    if (dtype == "f64") x[i] = static_cast<const double*>(tensor.data)[i];
    if (dtype == "f32") x[i] = static_cast<const float*>(tensor.data)[i];
    if (dtype == "f16") x[i] = static_cast<const _Float16*>(tensor.data)[i];
    if (dtype != "bf16") continue;
    const uint32_t high = static_cast<const uint16_t*>(tensor.data)[i];
    x[i] = __builtin_bit_cast(float, high << 16U);
  }
  return x;
}

void write(const Numbers& y, const DLTensor& tensor) {
  for (size_t i = 0; i < y.size(); ++i) {
    const auto wide = static_cast<double>(rounded(y[i]));
    const auto single = static_cast<float>(wide);
    if (dtype == "f64") static_cast<double*>(tensor.data)[i] = wide;
    if (dtype == "f32") static_cast<float*>(tensor.data)[i] = single;
    if (dtype == "f16") static_cast<_Float16*>(tensor.data)[i] = static_cast<_Float16>(single);
    if (dtype == "bf16")
      static_cast<uint16_t*>(tensor.data)[i] = __builtin_bit_cast(uint32_t, single) >> 16U;
  }
}

KerfStatus run(KerfCall* call) {
  Sizes sizes = {1, 1, 1};
  std::vector<Numbers> inputs(call->num_inputs);
  for (const Step& step : steps) {
    if (!step.is("input")) continue;
    const DLTensor& x = call->inputs[static_cast<int>(step.number)];
    inputs[static_cast<int>(step.number)] = read(x);
    for (int axis = 0, own = 0; axis < 3; ++axis) {
      if ((step.axes >> axis & 1) != 0) sizes[axis] = x.shape[own++];
    }
  }
  const Method& method = *static_cast<const Method*>(call->user_data);
  const bool backward = call->output_grads != nullptr;
  const Numbers upstream = backward ? read(call->output_grads[0]) : Numbers();
  const auto results = results_for(method)(method, sizes, inputs, backward ? &upstream : nullptr);
  for (size_t i = 0; i < results.size(); ++i)
    write(results[i], backward ? call->input_grads[i] : call->outputs[i]);
  return KERF_OK;
}

bool differ(const std::vector<Numbers>& right, const std::vector<Numbers>& wrong) {
  for (size_t t = 0; t < right.size(); ++t) {
    for (size_t i = 0; i < right[t].size(); ++i) {
      const long double a = right[t][i], b = wrong[t][i];
      if (std::abs(b - a) > std::abs(a) / 8 + 1e-3 || std::isfinite(a) != std::isfinite(b))
        return true;
    }
  }
  return false;
}

// A fault may change nothing, as with zeros for x - x. One that counts changes a leading digit on
// some small tensors of numbers within ±2.
bool changes_answer(const Method& method) {
  const Method honest{};
  unsigned short state[3] = {1, 2, 3};
  for (int round = 0; round < 12; ++round) {
    const Sizes sizes = {2 + round % 2, 2, 2 + round / 6};
    const auto noise = [&](int axes) {
      Numbers x(count(axes, sizes));
      for (long double& number : x)
        number = round % 3 == 2 ? 2 * erand48(state) : 4 * erand48(state) - 2;
      return x;
    };
    std::vector<Numbers> inputs(steps.size());
    for (const Step& step : steps) {
      if (step.is("input")) inputs[static_cast<int>(step.number)] = noise(step.axes);
    }
    const Numbers dy = noise(steps.back().axes);
    const Numbers* upstream = method.fault == Fault::backward ? &dy : nullptr;
    if (upstream != nullptr && !Machine<double>(honest, sizes, inputs).is_smooth()) continue;
    if (differ(results_in<double>(honest, sizes, inputs, upstream),
               results_in<double>(method, sizes, inputs, upstream)))
      return true;
  }
  return false;
}

void read_steps(const char* text) {
  std::istringstream words(text);
  for (Step step; words >> step.op >> step.axes >> step.a >> step.b >> step.number >>
                  step.ends_op >> step.drops_term >> step.detached;)
    steps.push_back(step);
}

Method methods[] = {
    {.name = "wide", .is_wide = true},
    {.name = "forwards"},
    {.name = "backwards", .order = Order::backwards},
    {.name = "pairwise", .order = Order::pairwise},
    {.name = "each_op", .rounds_each_op = true},
    {"zeros", Fault::zeros},
    {"constant", Fault::constant},
    {"input", Fault::input},
    {"twice", Fault::twice},
    {"dropped_term", Fault::dropped_term},
    {"wrong_backward", Fault::backward},
};

std::vector<KerfKernel> offered_kernels() {
  read_steps(std::getenv("FORMULA_STEPS"));
  dtype = std::getenv("FORMULA_DTYPE");
  const bool wrong = std::string_view(std::getenv("FORMULA_KERNELS")) == "wrong";
  std::vector<KerfKernel> kernels;
  for (Method& method : methods) {
    if (wrong != (method.fault != Fault::none) || (wrong && !changes_answer(method))) continue;
    if (method.rounds_each_op && !dtype.ends_with("16")) continue;
    // Only their results may give the other wrong kernels away.
    const bool has_backward = method.fault == Fault::none || method.fault == Fault::backward;
    kernels.push_back({method.name, "fused", std::getenv("FORMULA_DTYPE"), run,
                       has_backward ? run : nullptr, method.rounds_each_op ? "rounding=op" : "",
                       &method, KERF_VALID_INPUTS_ONLY});
  }
  return kernels;
}

}  // namespace

const KerfPlugin* kerf_plugin() {
  static const std::vector<KerfKernel> kernels = offered_kernels();
  static const KerfPlugin plugin =
      KERF_PLUGIN_INIT("interpreter", "1", kernels.data(), kernels.size());
  return &plugin;
}
