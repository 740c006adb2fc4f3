// The steps that run on packs. On x86-64 this folder alone is compiled for AVX2.
#include "judge/curve.h"
#include "numeric/centring_steps.h"
#include "numeric/exponential_steps.h"
#include "numeric/summation_steps.h"
#include "ops/elementwise/gates.h"
#include "ops/normalisers/scaling_steps.h"
#include "simd/packed_loops.h"

namespace kerf {

using Each = Line<double>;
using One = Same<Bound<double>>;
using Numbers = const double*;
using Number = Same<double>;
using Rules = Same<Arithmetic<double>>;
using Y = Bound<double>;

template struct PackedFold<summation::AddTerm, Each>;
template struct PackedFold<summation::AddProduct, Each, Each>;
template struct PackedMap<summation::SumOfTwo, Y, Rules, Each, Each>;

template struct PackedFold<exponentials::Survey, Each>;
template struct PackedFold<exponentials::Highest, Numbers, Counting>;
template struct PackedMap<exponentials::Term, double, Numbers, Number>;
template struct PackedFold<exponentials::AddUp, Numbers>;
template struct PackedMap<exponentials::ExactShare, Y, Numbers, Number>;
template struct PackedMap<exponentials::ShareAmongOthers, double, Numbers, Numbers, Number, Number>;
template struct PackedFold<exponentials::WeighFactors<double>, Each, Each>;
template struct PackedMap<exponentials::Share<double>, Y, Rules, Each, Each>;
template struct PackedMap<exponentials::LogShare, Y, Rules, Each, One, One, Number>;

template struct PackedFold<centring::AddEntry, Each, Number>;
template struct PackedMap<centring::Deviation<double>, Y, Each>;
template struct PackedFold<centring::AddSquare, Each>;

template struct PackedMap<steps::Sum, Y, Rules, Each, Each>;
template struct PackedMap<steps::Difference, Y, Rules, Each, Each>;
template struct PackedMap<steps::Product, Y, Rules, Each, Each>;
template struct PackedMap<steps::Product, Y, Rules, Each, One>;
template struct PackedMap<steps::Stored, Y, Rules, Each>;
template struct PackedMap<steps::HandOn, Y, Rules, Each>;
template struct PackedMap<steps::SpreadGradient<double>, Y, Rules, Each, One, One>;
template struct PackedMap<steps::Chain, Y, Rules, Each, Each, Each>;
template struct PackedFold<steps::AddShare, Each, Number>;
template struct PackedMap<steps::SoftmaxGradient, Y, Rules, Each, Each, One>;
template struct PackedMap<steps::LogSoftmaxGradient<double>, Y, Rules, Each, Each, Each, One>;

template struct PackedFold<steps::AddSquareOfSize, Each>;
template struct PackedMap<steps::ScaledBy, Y, Rules, Each, One, Each>;
template struct PackedMap<steps::Affine, Y, Rules, Each, One, Each, Each>;
template struct PackedMap<steps::ScalingGradient<double>, Y, Rules, Each, Each, One, One, One>;

template struct PackedMap<pointwise::Sigmoid, Y, Rules, Each>;
template struct PackedMap<pointwise::Gelu, Y, Rules, Each>;
template struct PackedMap<pointwise::GeluGradient, Y, Rules, Each, Each>;
template struct PackedMap<pointwise::GeluTanh, Y, Rules, Each>;
template struct PackedMap<pointwise::GeluTanhGradient, Y, Rules, Each, Each>;
template struct PackedMap<pointwise::Silu, Y, Rules, Each>;
template struct PackedMap<pointwise::SiluGradient, Y, Rules, Each, Each>;
template struct PackedMap<pointwise::Swiglu, Y, Rules, Each, Each>;
template struct PackedMap<pointwise::SwigluGradient, Y, Rules, Each, Each, Each>;

template struct PackedMap<steps::Store, Allowed, Each>;
template struct PackedFold<steps::CountMisses, AllowedBounds, Numbers>;
template struct PackedFold<steps::Measure, AllowedBounds, Numbers, Counting>;
template struct PackedFold<FurthestFrom, Numbers, Counting>;

}  // namespace kerf
