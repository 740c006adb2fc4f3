#include "triage/shrinking.h"

#include <utility>
#include "run/process.h"
#include "tensor/wire.h"
#include "triage/neighbour.h"

namespace kerf {
namespace {

size_t quick_hash(const Calls& calls) {
  WireWriter writer;
  writer(calls);
  return std::hash<std::string_view>()(writer.bytes());
}

}  // namespace

Shrinking::Shrinking(const Space& allowed, Calls calls, const StillFails& still_fails,
                     double effort, double deadline)
    : space(allowed),
      op(allowed.op),
      best_(std::move(calls)),
      still_fails_(still_fails),
      effort_(effort),
      deadline_(deadline) {}

bool Shrinking::attempt(Calls candidate) {
  if (now_seconds() >= deadline_) effort_ = 0;
  if (effort_ <= 0 || candidate == best_) return false;
  // Each round meets many candidates of the last, and so do the steps of a bisection.
  if (!tried_.insert(quick_hash(candidate)).second) return false;
  for (const Case& c : candidate) {
    effort_ -= probe_cost(op, c);
    if (!space.sendable(c) || (!space.keeps_pins(c) && space.keeps_pins(best_.back())))
      return false;
  }
  if (!still_fails_(candidate)) return false;
  best_ = std::move(candidate);
  return true;
}

void Shrinking::run_free_of_charge(void (*pass)(Shrinking&)) {
  const double effort = std::exchange(effort_, kInfinity);
  pass(*this);
  effort_ = std::min(effort_, effort);
}

double Shrinking::probes_left(size_t call) const { return effort_ / probe_cost(op, best_[call]); }

}  // namespace kerf
