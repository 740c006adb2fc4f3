#pragma once

#include <cstdint>
#include <vector>

#include "signature/signature.h"

// Ops that slide a window over the last one or two axes of x[batch, channels, ...].
namespace kerf {

struct WindowKind {
  int axes = 2;
  bool pools = false;  // the window's size is an attribute, and ceil_mode another
  bool dilates = true;
};

// Adds the spatial axes to the first input, to the output and to a convolution's second input, with
// their attributes, sizes and constraints.
Signature with_windows(Signature signature, WindowKind kind);

// A tap of the window at one output reads one input. All three count within a channel's plane.
struct Link {
  int64_t input, tap, output;
};
using Links = std::vector<Link>;

class Windows {
 public:
  Windows(const Signature& signature, const Sizes& sizes);

  int64_t inputs() const { return rows_.size * cols_.size; }
  int64_t taps() const { return rows_.kernel * cols_.kernel; }
  int64_t outputs() const { return rows_.out * cols_.out; }

  // A tap on the padding has no link.
  std::vector<Links> by_input() const { return grouped(&Link::input, inputs()); }
  std::vector<Links> by_tap() const { return grouped(&Link::tap, taps()); }
  std::vector<Links> by_output() const { return grouped(&Link::output, outputs()); }

  // Those on the input or its padding. With ceil_mode, a last window may reach past both.
  int64_t padded_taps(int64_t output) const;
  // Dilation can make a window step over all of a short axis.
  bool has_empty_window() const { return rows_.has_empty_window() || cols_.has_empty_window(); }

  // The axes along which Winograd's method would transform tiles: 0 where it does not apply.
  int tiled_axes() const;
  // The inputs that may share a tile with an output, and the outputs that may with an input.
  std::vector<int64_t> inputs_near(int64_t output) const;
  std::vector<int64_t> outputs_near(int64_t input) const;

 private:
  struct Axis {
    int64_t size = 1, kernel = 1, stride = 1, before = 0, after = 0, dilation = 1, out = 1;

    int64_t position(int64_t output, int64_t tap) const {
      return output * stride - before + tap * dilation;
    }
    int64_t taps_within(int64_t output, int64_t from, int64_t to) const;
    bool has_empty_window() const;
    Links links() const;
    // Of other results in one result's tile.
    int64_t reach() const { return kernel > 1 ? 5 : 0; }
  };

  std::vector<Links> grouped(int64_t Link::* key, int64_t count) const;

  Axis rows_, cols_;
};

}  // namespace kerf
