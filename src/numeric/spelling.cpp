#include "numeric/spelling.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "numeric/error.h"

namespace kerf {
namespace {

// Swapping two neighbours counts as one edit.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1), last = row, before_last = row;
  std::iota(row.begin(), row.end(), size_t{0});
  for (size_t i = 1; i <= a.size(); ++i) {
    before_last = std::exchange(last, row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] =
          std::min({last[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1), last[j] + 1, row[j - 1] + 1});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], before_last[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text = text.substr(0, text.find_last_not_of(kSpace) + 1);
  return std::string(text.substr(std::min(text.find_first_not_of(kSpace), text.size())));
}

std::string normalised(std::string_view name) { return lowercase(trimmed(name)); }

const std::string* closest_choice(std::string_view name, const std::vector<std::string>& choices) {
  const std::string typed = lowercase(name.substr(0, 80));
  const std::string* closest = nullptr;
  size_t best = std::min<size_t>(2, typed.size() / 3) + 1;
  for (const std::string& choice : choices) {
    // They differ by at least the difference of their lengths.
    if (std::max(typed.size(), choice.size()) - std::min(typed.size(), choice.size()) >= best)
      continue;
    const size_t distance = edit_distance(typed, lowercase(choice));
    if (distance < best) {
      best = distance;
      closest = &choice;
    }
  }
  return closest;
}

bool is_misspelt(std::string_view name, const std::vector<std::string>& choices) {
  return std::count(choices.begin(), choices.end(), name) == 0 &&
         closest_choice(name, choices) != nullptr;
}

}  // namespace kerf
