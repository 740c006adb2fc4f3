#include "judge/blocks.h"

#include <algorithm>
#include <numeric>

#include "judge/distinct_slices.h"
#include "judge/excerpt.h"
#include "signature/structure.h"

namespace kerf {
namespace {

// A call with more elements than this is cut into blocks of about that many.
constexpr double kLargestWhole = 1 << 19;
constexpr double kBlockElements = 1 << 14;

using SliceList = std::vector<int64_t>;

// What the oracle would say of the shapes and dtypes, without running it.
Recycled<ExpectedTensor> outlines_of(const CheckContext& context, Pass pass,
                                     const Choices& choices) {
  const Op& op = *context.kernel.op;
  Recycled<ExpectedTensor> outlines;
  for (size_t i = 0; pass == Pass::forward && i < op.outputs.size(); ++i)
    outlines.push_back({op.output_dtype(i, context.c, choices), output_shapes(op, context.c)[i]});
  for (size_t i = 0; pass == Pass::backward && i < op.inputs.size(); ++i) {
    const Tensor& x = context.c.operands[i];
    outlines.push_back({x.dtype(), op.inputs[i].has_gradient() ? x.shape() : Shape{0}});
  }
  return outlines;
}

std::vector<bool> failing_slices(const Excerpt& block, const Expectation& expected) {
  std::vector<bool> fails(block.slices().size());
  for (const Pass pass : {Pass::forward, Pass::backward}) {
    const Recycled<ExpectedTensor>& tensors =
        pass == Pass::forward ? expected.outputs : expected.gradients;
    for (size_t t = 0; t < tensors.size(); ++t) {
      const Tensor& got = block.context().results(pass)[t];
      for (int64_t i = 0, size = got.size(); i < size; ++i) {
        if (!tensors[t].admits(got, i)) fails[tensors[t].slices.slice_of(i)] = true;
      }
    }
  }
  return fails;
}

class BlockJudge {
 public:
  BlockJudge(const CheckContext& whole, Judgement& total) : whole_(whole), total_(total) {}

  void run() {
    const Op& op = *whole_.kernel.op;
    Sizes sizes = sizes_of(op, whole_.c);
    const int64_t count = std::exchange(sizes[op.batch], 1);
    double shared = 0;
    for (size_t i = 0; i < op.inputs.size(); ++i)
      shared +=
          op.has_batch(op.inputs[i].axes) ? 0 : static_cast<double>(whole_.c.operands[i].size());
    // Each block reads the inputs that lack the batch again, so it is no smaller than those.
    const double each = std::max(bulk(op, sizes) - shared,
                                 bulk(op, sizes_of(op, whole_.c)) / static_cast<double>(count));
    const auto step = static_cast<int64_t>(std::ceil(std::max(kBlockElements, shared) / each));
    for (int64_t first = 0; first < count && !is_settled(); first += step) {
      SliceList slices(std::min(step, count - first));
      std::iota(slices.begin(), slices.end(), first);
      judge_slices(std::move(slices));
    }
    if (!total_.is_error() && !by_habit_.empty() && !otherwise_.empty()) check_one_convention();
    total_.classes = value_classes(op, whole_.c);
    if (blocks_with_slopes_ > 0) total_.judged_slopes = slopes_ / blocks_with_slopes_;
  }

 private:
  bool is_settled() const {
    return total_.is_error() && total_.verdict->grade != Grade::last_digits;
  }

  void judge_slices(SliceList slices) {
    const Excerpt block(whole_, whole_.kernel.op->batch, std::move(slices));
    const CheckContext& context = block.context();
    const Recycled<const Choices*> choices = open_combinations(whole_);
    const Expectation expected =
        expect(*context.kernel.op, context.c, context.kernel.model, *choices.front(),
               Enclosure::inner, context.has_gradients());
    SliceList passing, failing;
    for (size_t i = 0; const bool fails : failing_slices(block, expected))
      (fails ? failing : passing).push_back(block.slices()[i++]);
    if (!passing.empty() && !failing.empty()) {
      judge_slices(std::move(failing));
      judge_slices(std::move(passing));
      return;
    }
    Judgement part;
    judge_results(context, choices, expected, part);
    if (expected.consulted != 0 && !part.verdict && !part.tolerated) {
      consulted_ |= expected.consulted;
      SliceList& kept = failing.empty() ? by_habit_ : otherwise_;
      if (kept.empty()) kept = block.slices();
    }
    if (part.verdict && part.verdict->slice >= 0)
      part.verdict->slice = block.slices()[part.verdict->slice];
    add(std::move(part));
  }

  // Two blocks may each keep to a convention, and not to the same.
  void check_one_convention() {
    by_habit_.insert(by_habit_.end(), otherwise_.begin(), otherwise_.end());
    const Excerpt both(whole_, whole_.kernel.op->batch, by_habit_);
    add({.verdict = check_consistency(both.context(), open_combinations(whole_), consulted_)});
  }

  void add(Judgement part) {
    total_.elements += part.elements;
    total_.sharp_elements += part.sharp_elements;
    total_.worst_ratio = std::max(total_.worst_ratio, part.worst_ratio);
    total_.tolerated |= part.tolerated;
    total_.compared_gradients |= part.compared_gradients;
    total_.sharp_slopes |= part.sharp_slopes;
    total_.right_slopes |= part.right_slopes;
    slopes_ += part.judged_slopes.value_or(0);
    blocks_with_slopes_ += part.judged_slopes ? 1 : 0;
    const auto gravity = [](const Verdict& v) {
      return std::tuple(v.severity, v.laxness, v.wrongness);
    };
    if (!part.verdict || (total_.verdict && gravity(*part.verdict) <= gravity(*total_.verdict)))
      return;
    // So that the remaining blocks need not name the same warning again.
    if (whole_.experience != nullptr) whole_.experience->note(*part.verdict);
    total_.verdict = std::move(part.verdict);
  }

  const CheckContext& whole_;
  Judgement& total_;
  double slopes_ = 0, blocks_with_slopes_ = 0;
  // Slices in which a convention had a say.
  SliceList by_habit_, otherwise_;
  uint32_t consulted_ = 0;
};

// A slice that equals a judged one, in its inputs and its results, has the same verdict.
void judge_distinct(const CheckContext& context, std::span<const int> dims, Judgement& judgement) {
  const Op& op = *context.kernel.op;
  const Sizes sizes = sizes_of(op, context.c);
  const bool may_repeat = context.excerpt != nullptr || bulk(op, sizes) > kBlockElements;
  for (; may_repeat && !dims.empty() && form_of(op, context.c).is_plain(); dims = dims.subspan(1)) {
    const int dim = dims.front();
    std::optional<SliceList> distinct =
        can_be_cut(context, dim) ? distinct_slices(context, dim) : std::nullopt;
    if (!distinct) continue;
    const Excerpt part(context, dim, *std::move(distinct));
    judge_distinct(part.context(), dims.subspan(1), judgement);
    for (int64_t* count : {&judgement.elements, &judgement.sharp_elements})
      *count = *count * sizes[dim] / std::ssize(part.slices());
    judgement.worst_element = -1;
    if (dim == op.batch && judgement.verdict && judgement.verdict->slice >= 0)
      judgement.verdict->slice = part.slices()[judgement.verdict->slice];
    return;
  }
  if (can_be_cut(context, op.batch) && sizes[op.batch] > 1 && bulk(op, sizes) > kLargestWhole) {
    BlockJudge(context, judgement).run();
  } else {
    judge_whole(context, judgement);
  }
}

// The slices in a run that is remembered as one. 0 if the call is too small to gain from that.
int64_t remembered_run(const CheckContext& context) {
  constexpr double kLeastElements = 512, kLeastInARun = 64, kMostRuns = 1024;
  const Op& op = *context.kernel.op;
  if (context.experience == nullptr || context.experience->passed_slices == nullptr ||
      !can_be_cut(context, op.batch) || !form_of(op, context.c).is_plain())
    return 0;
  const Sizes sizes = sizes_of(op, context.c);
  const double elements = bulk(op, sizes), count = static_cast<double>(sizes[op.batch]);
  if (elements < kLeastElements || count < 2 || has_empty_axis(op, sizes)) return 0;
  return static_cast<int64_t>(std::ceil(count / std::min(elements / kLeastInARun, kMostRuns)));
}

// A slice that has passed before, with the same inputs and the same results, passes again.
void judge_changes(const CheckContext& context, int64_t run, Judgement& judgement) {
  const Op& op = *context.kernel.op;
  Experience& experience = *context.experience;
  const Choices* habit = experience.habit(context.kernel);
  const int64_t count = sizes_of(op, context.c)[op.batch];
  std::vector<uint64_t> hashes = hashes_of_runs(context, run);
  SliceList changed;
  for (int64_t first = 0; uint64_t& hash : hashes) {
    hash += habit == nullptr ? 0 : habit - context.kernel.choices.data() + 1;
    // The last run is judged if no other is, so that each call has measures of its own.
    const bool is_new =
        !experience.passed_slices->contains(hash) || (changed.empty() && first + run >= count);
    for (int64_t slice = first; is_new && slice < std::min(first + run, count); ++slice)
      changed.push_back(slice);
    first += run;
  }
  const int64_t judged = std::ssize(changed);
  if (judged == count) {
    judge_distinct(context, op.separable, judgement);
  } else {
    const Excerpt part(context, op.batch, std::move(changed));
    judge_distinct(part.context(), {}, judgement);
    if (judgement.verdict && judgement.verdict->slice >= 0)
      judgement.verdict->slice = part.slices()[judgement.verdict->slice];
    if (judgement.worst_element >= 0)
      judgement.worst_element = part.element_in_whole(Pass::forward, 0, judgement.worst_element);
    const int64_t passed = judgement.elements * (count - judged) / judged;
    judgement.elements += passed;
    judgement.sharp_elements += passed;
    judgement.classes = value_classes(op, context.c);
  }
  if (judgement.verdict || judgement.tolerated || judgement.sharp_elements < judgement.elements ||
      habit != experience.habit(context.kernel))
    return;
  for (const uint64_t hash : hashes) experience.passed_slices->add(hash);
}

}  // namespace

bool is_judged_in_parts(const CheckContext& context) {
  const Op& op = *context.kernel.op;
  if (op.separable.empty()) return false;
  if (remembered_run(context) > 0) return true;
  const Sizes sizes = sizes_of(op, context.c);
  return bulk(op, sizes) > kBlockElements && std::ranges::any_of(op.separable, [&](int dim) {
           return sizes[dim] > 1 && can_be_cut(context, dim);
         });
}

void judge_in_parts(const CheckContext& context, Judgement& judgement) {
  for (const Pass pass : {Pass::forward, Pass::backward}) {
    if (pass == Pass::backward && !context.has_gradients()) break;
    judgement.verdict = check_metadata(
        context, pass, outlines_of(context, pass, *open_combinations(context).front()));
    if (!judgement.verdict) judgement.verdict = check_written(context, pass);
    if (judgement.verdict) return;
  }
  judgement.fate = Fate::compared;
  if (const int64_t run = remembered_run(context); run > 0) {
    judge_changes(context, run, judgement);
  } else {
    judge_distinct(context, context.kernel.op->separable, judgement);
  }
}

}  // namespace kerf
