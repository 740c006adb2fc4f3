#pragma once

#include <string>
#include <vector>

// Small SVG charts for the HTML page, whose style sheet colours them.
namespace kerf {

struct Mark {
  double x, y;
  std::string title;  // shown on hover
  bool wrong = false;
};

struct Axes {
  std::string x_label, y_label;
  std::string x_first, x_last;  // what the ends of the x axis stand for
  double limit = 1;             // gets a line across the chart
};

// With a logarithmic y axis. Zeros sit on its floor.
std::string scatter_plot(const std::vector<Mark>& marks, const Axes& axes);
// A bar for each mark, as high as its y and with its title under it.
std::string bar_plot(const std::vector<Mark>& marks, const std::string& x_label);

}  // namespace kerf
