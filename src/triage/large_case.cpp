#include "triage/large_case.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "numeric/error.h"
#include "signature/reshaping.h"
#include "signature/structure.h"

namespace kerf {
namespace {

using Visit = std::function<void(const Case&, const std::string&)>;

// The shrinker has the effort for a few thousand probes of this size.
constexpr double kSmallEnough = 4096;

std::vector<int64_t> positions(int64_t first, int64_t count) {
  std::vector<int64_t> all(count);
  std::iota(all.begin(), all.end(), first);
  return all;
}

// Unlike take(), it never copies the whole.
Case slice(const Op& op, const Case& c, int frame_axis, int64_t first, int64_t count) {
  const Form form = form_of(op, c);
  const Sizes sizes = sizes_of(op, c);
  Case part{c.op, c.dtype};
  for (size_t i = 0; const Tensor& tensor : c.operands) {
    if (i == op.inputs.size()) break;
    const auto dims = Arrangement(op, form, sizes, i, tensor.shape()).dims;
    const auto axis = std::ranges::find(dims, std::ssize(op.dims) + frame_axis);
    part.operands.push_back(axis == dims.end() ? tensor
                                               : tensor.take(static_cast<int>(axis - dims.begin()),
                                                             positions(first, count)));
    ++i;
  }
  part.operands.insert(part.operands.end(), c.operands.begin() + std::ssize(op.inputs),
                       c.operands.end());
  return part;
}

// check_structure() turns a large case down before it looks at these.
void check_shapes(const Op& op, const Case& c) {
  const Form form = form_of(op, c);
  const Sizes sizes = sizes_of(op, c);
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    const Shape& shape = c.operands[i].shape();
    if (shape == Arrangement(op, form, sizes, i, shape).shape) continue;
    throw Error(fmt::format("{} has shape {}, which does not fit the other inputs as [{}]",
                            op.inputs[i].name, to_text(shape), fmt::join(op.inputs[i].dims, ", ")));
  }
}

// A kernel may take only some numbers of rows, such as one.
void visit_allowed(const Space& space, Case c, const std::string& where, const Visit& visit) {
  const Op& op = space.op;
  check_structure(op, c);
  c = space.adapted(std::move(c));
  space.finish(c);
  Sizes sizes = sizes_of(op, c);
  const auto is_allowed = [&] {
    return first_broken(space.solver.requirements(), sizes) == nullptr;
  };
  const int64_t rows = op.batch < 0 ? 0 : sizes[op.batch];
  while (rows > 0 && sizes[op.batch] > 0 && !is_allowed()) --sizes[op.batch];
  const int64_t allowed = rows > 0 ? sizes[op.batch] : 0;
  if (allowed == 0 || allowed == rows) {
    visit(c, where);
    return;
  }
  c = in_plain_form(op, c);
  for (int64_t next = 0; next < rows; next += allowed) {
    const int64_t first = std::min(next, rows - allowed);
    visit(slice(op, c, 0, first, allowed), fmt::format("{}[{}:{}]", where, first, first + allowed));
  }
}

void visit_parts(const Space& space, const Case& c, std::vector<std::string> subscript,
                 const Visit& visit) {
  const Op& op = space.op;
  const Sizes sizes = sizes_of(op, c);
  const Shape frame = form_of(op, c).frame;
  const double excess =
      std::max(footprint(op, sizes) / kMostElementsAtOnce, work(op, sizes) / work_limit());
  const auto axis = static_cast<int>(subscript.size());
  if (excess <= 1 || op.batch < 0 || axis == frame.rank()) {
    visit_allowed(space, c, axis == 0 ? "" : fmt::format("[{}]", fmt::join(subscript, ", ")),
                  visit);
    return;
  }
  const int64_t extent = frame[axis];
  const auto step =
      std::max<int64_t>(static_cast<int64_t>(static_cast<double>(extent) / excess), 1);
  subscript.emplace_back("0");
  if (extent <= 1) visit_parts(space, c, subscript, visit);
  for (int64_t first = 0; extent > 1 && first < extent; first += step) {
    const int64_t count = std::min(step, extent - first);
    subscript.back() =
        count == 1 ? std::to_string(first) : fmt::format("{}:{}", first, first + count);
    const Case part = slice(op, c, axis, first, count);
    if (count == 1) {
      visit_parts(space, part, subscript, visit);
    } else {
      visit_allowed(space, part, fmt::format("[{}]", fmt::join(subscript, ", ")), visit);
    }
  }
}

// Along one extent.
bool halve_once(const Space& space, Case& c, int dim,
                const std::function<bool(const Case&)>& still_fails) {
  const Op& op = space.op;
  const int64_t extent = extents_of(op, c)[dim];
  int64_t half = (extent + 1) / 2;
  if (dim < std::ssize(op.dims)) {
    Sizes sizes = sizes_of(op, c);
    sizes[dim] = half;
    half = space.constrained(sizes, dim)[dim];
  }
  if (half >= extent) return false;
  for (const int64_t first : {int64_t{0}, extent - half}) {
    Case smaller = take(op, c, dim, positions(first, half));
    if (first_broken(op.requirements, sizes_of(op, smaller)) != nullptr) return false;
    if (!space.sendable(smaller) || !space.keeps_pins(smaller) || !still_fails(smaller)) continue;
    c = std::move(smaller);
    return true;
  }
  return false;
}

}  // namespace

void for_each_part(const Space& space, const Case& c, const Visit& visit) {
  check_shapes(space.op, c);
  visit_parts(space, c, {}, visit);
}

Case halve(const Space& space, Case c, const std::function<bool(const Case&)>& still_fails) {
  const Op& op = space.op;
  std::vector<int> dims = free_extents(op, c);
  // Dropping rows changes no result, so the batch goes first.
  std::ranges::partition(dims,
                         [&](int dim) { return dim == op.batch || dim >= std::ssize(op.dims); });
  for (const int dim : dims) {
    while (work(op, sizes_of(op, c)) > kSmallEnough && halve_once(space, c, dim, still_fails)) {
    }
  }
  return c;
}

}  // namespace kerf
