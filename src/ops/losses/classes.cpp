// nll_loss, and the forms of cross_entropy: class indices, weights, smoothing and reductions.
#include "ops/losses/labelled_rows.h"
#include "ops/losses/reduced.h"

namespace kerf::row_losses {
namespace {

using reduced_losses::add_attribute;

constexpr int64_t kUsualIgnored = -100;

// Where an op has its other operands. -1 for those that it lacks.
struct ClassOperands {
  explicit ClassOperands(const Signature& op)
      : takes_logits(op.family == "cross_entropy"),
        weight(op.find_operand("weight")),
        ignore_index(op.find_operand("ignore_index")),
        smoothing(op.find_operand("smoothing")),
        reduction(op.find_operand("reduction")) {}

  bool takes_logits;
  int weight, ignore_index, smoothing, reduction;
};

// A row's loss is Σ weight · share · cost over its classes. The shares are its smoothed labels.
template <class R>
class ClassLoss {
  using B = Bound<R>;

 public:
  ClassLoss(Evaluation<R>& e, const ClassOperands& at)
      : e_(e),
        m_(e.m),
        at_(at),
        x_(e.in[kScores]),
        weights_(at.weight < 0 ? Line<R>{} : e.in[at.weight].line()),
        smoothing_(at.smoothing < 0 ? R(0) : e.in[at.smoothing][0].ideal) {}

  // A reduction may add the terms of all rows in any order.
  void forward() {
    Bounds<R> terms;
    for (int64_t row = 0; row < x_.rows(); ++row) {
      if (!is_ignored(row)) add_terms(row, terms);
      if (at_.reduction >= 0) continue;
      e_.out[0][row] = sum(m_, line_of(terms));
      terms.clear();
      unshared_ = 0;
    }
    if (at_.reduction < 0) return;
    if (averages()) allow_for_late_smoothing(real::abs(divisor().ideal), terms);
    e_.out[0][0] =
        averages() ? reduced_losses::mean_loss(m_, terms, divisor()) : sum(m_, line_of(terms));
  }

  void backward() {
    const BoundTensor<R>& upstream = e_.out_grad[0];
    const bool has_finite_weights =
        at_.weight < 0 || std::ranges::all_of(e_.in[at_.weight].values, &B::is_finite);
    const B shared = averages() ? reduced_losses::share_of_mean(m_, upstream[0], divisor()) : B{};
    for (int64_t row = 0; row < x_.rows(); ++row) {
      const B& dy = averages() ? shared : upstream[at_.reduction < 0 ? row : 0];
      if (!dy.is_finite() || is_stray(row) ||
          (at_.takes_logits && !(has_finite_weights && has_finite_max(x_.row(row))))) {
        leave_open(row);
      } else if (is_ignored(row)) {
        continue;
      } else if (at_.takes_logits) {
        differentiate_logits(row, dy);
      } else {
        e_.in_grad[kScores].at(row, label(row)) = -weighted(label(row), dy);
      }
    }
  }

 private:
  bool has_indices() const { return at_.ignore_index >= 0; }
  int64_t label(int64_t row) const { return e_.in[kLabels].integer(row); }
  bool is_ignored(int64_t row) const {
    return has_indices() && label(row) == e_.in[at_.ignore_index].integer(0);
  }
  bool is_stray(int64_t row) const {
    return has_indices() && !is_ignored(row) && (label(row) < 0 || label(row) >= x_.cols());
  }
  bool averages() const {
    return at_.reduction >= 0 && reduced_losses::is_mean(e_.in[at_.reduction]);
  }

  B divisor() const {
    if (!has_indices()) return m_.constant(R(x_.rows()));
    Bounds<R> counted;
    for (int64_t row = 0; row < x_.rows(); ++row) {
      if (is_stray(row)) return B::anything(kNaN);
      if (!is_ignored(row)) counted.push_back(at_.weight < 0 ? B::exact(1) : weights_[label(row)]);
    }
    return m_.handed_on(sum(m_, line_of(counted)));
  }

  // A weight of 0 may also stand for leaving the class out.
  B weighted(int64_t i, const B& value) const {
    if (at_.weight < 0) return value;
    const B product = m_.mul(weights_[i], value);
    const bool is_open =
        !weights_[i].is_finite() || (weights_[i].contains(0) && !value.is_finite());
    return is_open ? B::anything(product.ideal) : product;
  }

  const Grid<R>& stored_steps() const {
    return m_.model.rounding == Rounding::once ? m_.working : m_.storage;
  }

  // (1 - smoothing) · label + even. The constants are in working precision. The loss's two parts
  // may be summed, scaled and added apart, which stores each term up to five times.
  B smoothed(const B& label, const R& even) const {
    if (smoothing_ == 0) return label;
    const B kept = Arithmetic<R>::exact_product(label, B::exact(1 - smoothing_));
    const B share{kept.ideal + even, kept.lo + even, kept.hi + even, kept.may_nan};
    const R relative = 4 * m_.working.u + 5 * stored_steps().u;
    return give_or_take(m_.widened(share, relative * (1 + relative), stored_steps().tiny / 2),
                        m_.working.u * smoothing_ * label.magnitude());
  }

  Bounds<R> shares_of(int64_t row) const {
    Bounds<R> shares(x_.cols());
    if (has_indices()) shares[label(row)] = B::exact(1);
    for (int64_t i = 0; i < x_.cols(); ++i)
      shares[i] = smoothed(has_indices() ? shares[i] : e_.in[kLabels].at(row, i),
                           smoothing_ / R(x_.cols()));
    return shares;
  }

  void add_terms(int64_t row, Bounds<R>& terms) {
    const Line<R> x = x_.row(row);
    if (is_stray(row) || x.size == 0) {
      terms.push_back(B::anything(kNaN));
    } else if (!at_.takes_logits) {
      terms.push_back(m_.handed_on(weighted(label(row), -x[label(row)])));
    } else if (has_finite_max(x)) {
      add_costs(x, shares_of(row), terms);
    } else {
      const B loss = degenerate_loss(x, line_of(shares_of(row)));
      terms.push_back(at_.weight < 0 || loss.only_nan() ? loss : B::anything(kNaN));
    }
  }

  void add_costs(Line<R> x, const Bounds<R>& shares, Bounds<R>& terms) {
    const Bounds<R> logs = log_softmax(m_, x);
    for (int64_t i = 0; i < x.size; ++i) {
      if (has_indices() && shares[i].is(0)) continue;
      const B cost = m_.handed_on(-logs[i]);
      terms.push_back(m_.handed_on(term_of(i, shares[i], cost)));
      if (x[i].is_finite()) unshared_ += weighted(i, cost).magnitude();
    }
    allow_for_late_smoothing(1, terms);
    if (at_.weight >= 0) return;
    // As in the plain op, a kernel may take the shares' sum for 1.
    const B slack = give_or_take(B{}, excess_weight(line_of(shares)) * real::log(R(x.size)));
    terms.push_back(with_unshifted_sums(m_, slack, x, line_of(shares)));
  }

  B term_of(int64_t i, const B& share, const B& cost) const {
    const B product = cost.is(kInfinity) && share.is(0) ? B{} : m_.mul(share, cost);
    B term = weighted(i, product);
    if (at_.weight >= 0 && term.is_finite() && cost.is_finite())
      term = weighted_product(m_, share, cost, weights_[i]);
    // Under full smoothing, a kernel may multiply the label's own cost by 0.
    const bool meets_zero = cost.is(kInfinity) && (share.is(0) || smoothing_ == 1);
    return meets_zero && m_.model.limit ? term.or_nan() : term;
  }

  void leave_open(int64_t row) const {
    leave_row_open(e_.in_grad[kScores], row);
    if (!has_indices()) leave_row_open(e_.in_grad[kLabels], row);
  }

  void differentiate_logits(int64_t row, const B& dy) const {
    Bounds<R> shares = shares_of(row);
    // The upstream gradient times a share may underflow before the mean divides it.
    if (smoothing_ > 0 && averages() && !e_.out_grad[0][0].contains(0)) {
      const R least = real::min(real::abs(e_.out_grad[0][0].lo), real::abs(e_.out_grad[0][0].hi));
      for (B& share : shares)
        share = m_.widened(share, 0, real::min(stored_steps().tiny / least, share.magnitude()));
    }
    const Bounds<R> logs = differentiate_scores(e_, row, dy, line_of(shares), weights_);
    allow_for_shift(e_, row, Shift::by_max);
    if (has_indices() || e_.choices.is("cross_entropy.label_gradient", "zero")) return;
    for (int64_t i = 0; i < x_.cols(); ++i) {
      const B weight = at_.weight < 0 ? B::exact(1) : weights_[i];
      const B slope = m_.handed_on(weighted_product(m_, dy, -logs[i], weight));
      const B gradient = m_.mul(slope, smoothed(B::exact(1), 0));
      const bool exists = slope.is_finite() && logs[i].magnitude() <= m_.storage.max;
      e_.in_grad[kLabels].at(row, i) = exists ? gradient : B::anything(gradient.ideal);
    }
  }

  // The costs may be added up, and divided, before they are multiplied by smoothing / cols.
  void allow_for_late_smoothing(const R& divisor, Bounds<R>& terms) const {
    if (smoothing_ > 0 && m_.model.overflow && unshared_ > m_.step.max * divisor)
      terms.push_back(B::anything(0));
  }

  Evaluation<R>& e_;
  const Arithmetic<R>& m_;
  ClassOperands at_;
  const BoundTensor<R>& x_;
  Line<R> weights_;
  R smoothing_;
  R unshared_ = 0;  // the weighted costs behind the terms so far
};

std::pair<Oracle, Oracle> class_oracles(const Signature& op) {
  const ClassOperands at(op);
  return {[at]<class R>(Evaluation<R>& e) { ClassLoss<R>(e, at).forward(); },
          [at]<class R>(Evaluation<R>& e) { ClassLoss<R>(e, at).backward(); }};
}

Validity label_validity(const Case& c, int64_t ignored, const Choices& choices) {
  const Tensor& labels = c.operands[kLabels];
  const int64_t cols = c.operands[kScores].shape()[1];
  if (cols == 0) return {Demand::nothing, "empty-axis", "there is no class to name"};
  for (int64_t row = 0; row < labels.size(); ++row) {
    const int64_t label = labels.integer(row);
    if (label == ignored || (label >= 0 && label < cols)) continue;
    return {choices.is("labels.out_of_range", "refuse") ? Demand::refuse : Demand::nothing,
            "label-out-of-range",
            "a label that is no class must be refused, unless the kernel declares "
            "labels.out_of_range=undefined"};
  }
  if (labels.size() > 0) return {};
  return {Demand::compute_or_warn, "empty-batch", "an empty batch has no losses"};
}

void take_class_indices(Signature& op) {
  op.inputs[kLabels] = {.name = "labels",
                        .dims = {"rows"},
                        .role = Role::index,
                        .within = "cols",
                        .sentinel = kUsualIgnored};
  add_attribute(op, {.name = "ignore_index",
                     .role = Role::option,
                     .values = {kUsualIgnored, 0, 1, -1, 255},
                     .type = DType::i64});
  op.conventions = {{"labels.out_of_range",
                     {"refuse", "undefined"},
                     1,
                     "what a label does that is neither a class nor ignore_index"}};
  op.notes.push_back({0, "a row whose label is ignore_index costs 0, whatever its scores"});
  const int at = op.find_operand("ignore_index");
  op.validity = [at](const Case& c, const Choices& choices) {
    return label_validity(c, c.operands[at].integer(0), choices);
  };
  // The generators mark the rows to ignore with the sentinel.
  op.conform = [at](Case& c) {
    Tensor& labels = c.operands[kLabels];
    for (int64_t row = 0; row < labels.size(); ++row) {
      if (labels.integer(row) == kUsualIgnored) labels.set_integer(row, c.operands[at].integer(0));
    }
  };
}

Registration nll_loss() {
  Signature op = along_rows({
      .name = "nll_loss",
      .aliases = {"NLLLoss", "NegativeLogLikelihoodLoss"},
      .summary = "y = -x[labels] along each row, or 0 where the label is ignore_index",
      .inputs = {{"x", {"rows", "cols"}}, {"labels", {"rows"}}},
      .notes = {{kNanClass | kInfinities, "only the labelled entry of a row is read"}},
  });
  take_class_indices(op);
  const auto [forward, backward] = class_oracles(op);
  return {std::move(op), forward, backward};
}

const Registration kNllLoss = nll_loss();

// One oracle serves every form, so an extension only changes the signature.
Extension class_form(Extension::Declaration declaration, void (*change)(Op& op)) {
  declaration.apply = [change](Op& op, const Op&) {
    change(op);
    std::tie(op.forward, op.backward) = class_oracles(op);
  };
  return Extension(std::move(declaration));
}

const Extension kClassIndex = class_form(
    {.name = "index",
     .summary = "labels has the class of each row, or ignore_index for a row that costs 0",
     .fits = of_family({"cross_entropy"})},
    [](Op& op) { take_class_indices(op); });

const Extension kSmoothing = class_form(
    {.name = "smoothing",
     .summary = "each class's label becomes (1 - smoothing) * label + smoothing / cols",
     .fits = of_family({"cross_entropy"})},
    [](Op& op) {
      add_attribute(op, {.name = "smoothing", .role = Role::option, .values = {0.1, 0, 0.5, 1}});
      op.validity = [at = op.find_operand("smoothing"), others = op.validity](
                        const Case& c, const Choices& choices) -> Validity {
        const double share = c.operands[at].real(0);
        if (share >= 0 && share <= 1) return others(c, choices);
        return {Demand::nothing, "bad-smoothing", "smoothing is outside [0, 1]"};
      };
    });

const Extension kClassWeight =
    class_form({.name = "weight",
                .summary = "each class's term is multiplied by its weight",
                .fits = of_family({"cross_entropy", "nll_loss"})},
               [](Op& op) {
                 op.inputs.push_back(
                     {.name = "weight", .dims = {"cols"}, .wants_gradient = false, .if_absent = 1});
               });

const Extension kOverRows = class_form(
    {.name = "reduction",
     .summary = "y is the sum or the mean of all rows; with class indices, the mean divides by the "
                "weights of the labels that are not ignored",
     .stage = Extension::Stage::results,
     .fits = of_family({"cross_entropy", "nll_loss"})},
    [](Op& op) { reduced_losses::add_reduction(op); });

}  // namespace
}  // namespace kerf::row_losses
