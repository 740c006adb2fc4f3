"""A bare C function is called as its options say, and its faults are found through them."""

import pytest

CORRECT = [
    "exp_array exp",
    "exp_doubles exp --dtype f64",
    "exp_size_first exp --args 'n:i32, x, y'",
    "exp_in_place exp --args x=y,n:int",
    "exp_array exp --args x=y,y,n",
    "exp_increments exp --args n:i32,x,incx:i32,y,incy:i32",
    "exp_with_status exp --args null,7:i32,x,y,n:i32,0.5 --returns status",
    "exp_in_aligned_eights exp --align 32 --require 'n % 8 == 0'",
    "exp_value exp",
    "exp_value exp --dtype bf16 --args x:f32 --returns y:f32",
    "exp_value exp --backward exp_value_gradient --backward-args y,dy",
    "exp_array exp --backward exp_gradient",
    "softmax_row softmax --args x,y,cols:i32",
    "softmax_of_64 softmax --args x,y --require 'cols == 64'",
    "softmax_strided softmax --args x,ldx,y,ldy,rows:i32,cols:i32 --align 16",
    "softmax_one_stride softmax --args x,y,rows:i32,cols:i32,stride:i32",
    "softmax_strided_in_place softmax --args x=y,rows:i32,cols:i32,ldx:i32",
    "sum_returned sum --returns y",
    "argmax_in_ints argmax --args x,y:i32,rows:i32,cols:i32",
    "matmul matmul",
    "matmul_like_blas matmul --args m:i32,n:i32,k:i32,1.0,a,lda,b,ldb,y,ldy",
    "layer_norm layer_norm",
    "layer_norm_double_eps layer_norm --args x,gamma,beta,y,rows,cols,eps:f64",
    "layer_norm_usual_eps layer_norm --args x,gamma,beta,y,rows,cols",
    "layer_norm_large_eps layer_norm --args x,gamma,beta,y,rows,cols --attr eps=1e-2",
    "scatter_div_in_place scatter_div --dtype i32 --args x=y,indices:i32,updates,cols,n,rows",
]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("line", CORRECT)
def test_correct_function_passes(fuzz, built, line, compiler):
    run = fuzz(built("correct", compiler=compiler), line, runs=300)
    assert (run.status, run.errors) == (0, []), run.output


@pytest.mark.parametrize("line", ["expf exp", "log log --dtype f64", "sqrtf sqrt --returns y"])
def test_scalar_function_is_found_by_the_loaders_search(fuzz, line):
    run = fuzz("libm.so.6", line)
    assert (run.status, run.errors) == (0, []), run.output


def test_half_precision_values_are_passed_as_c_does(fuzz, library, tmp_path):
    (tmp_path / "half.c").write_text(
        "float expf(float); _Float16 exp_half(_Float16 x) { return (_Float16)expf(x); }"
    )
    half = library(tmp_path / "half.c")
    assert "--returns y" in fuzz(half, "exp_half exp --dtype f16").complaint()
    run = fuzz(half, "exp_half exp --dtype f16 --returns y")
    assert (run.status, run.errors) == (0, []), run.output


def test_scalar_function_of_another_op_fails_and_replays(fuzz, replay):
    run = fuzz("libm.so.6", "exp2f exp", runs=50)
    assert run.status == 1, run.output
    assert replay(run).status == 1


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("exp_refuses_five exp --returns status", "refuses a valid input: it returns -22"),
        (
            "sum_ignores_stride sum --args x,y,rows,cols,ldx",
            "y[1] = nan|when the strides leave no gaps",
        ),
        ("cumsum_mixes_up_strides cumsum --args x,y,rows,cols,ldx,ldy", "error[memory]"),
        ("sum_clears_padding sum --args x,y,rows,cols,incy", "writes between the elements of y"),
        ("exp_one_too_many exp --align 32", "past the end"),
        (
            "exp_forward exp --backward exp_gradient_ignores_dy --backward-args y,dx,dy,n",
            "error[gradient]",
        ),
    ],
)
def test_fault_is_found_and_replays(fuzz, built, replay, line, words):
    run = fuzz(built("faulty"), line)
    assert run.status == 1, run.output
    assert all(phrase in run.stdout for phrase in words.split("|")), run.stdout
    assert replay(run).status == 1


def test_plugins_kernel_goes_before_its_function_of_that_name(fuzz, built):
    both = built("plugin_and_function")
    assert fuzz(both, "twin exp").status == 0
    assert fuzz(both, "plain_exp exp").status == 0
    assert "did you mean 'twin'" in fuzz(both, "twim exp").complaint()
    assert "is a plugin; leave it out" in fuzz(both, "twin exp --args x,y,n").complaint()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("exp_aray exp", "did you mean 'exp_array'"),
        ("expf exp", "libm.so.6, which has one"),
        ("not_a_function exp", "that is a variable"),
        ("exp_array exp --op log", "one --op"),
        ("exp_array exp --dtype f32,f64", "one --dtype"),
        ("exp_array sparse_fill_empty_rows", "write a plugin"),
        ("exp_value exp --dtype f64", "give --dtype f32"),
        ("softmax_row softmax --args x,y,colls", "did you mean 'cols'"),
        ("softmax_row softmax --args x,cols", "write x=y if the function works in place"),
        ("exp_array exp --args x,,y,n", "a parameter is empty"),
        ("exp_array exp --args x,y,n:i33", "did you mean 'i32'"),
        ("exp_array exp --args x,y,n:f32", "make it an integer"),
        ("exp_array exp --args x,y,n:u8", "make it i32 or wider"),
        ("exp_array exp --args x:f46,y,n", "unknown dtype"),
        ("exp_array exp --args x,y,n,0.5:i32", "does not fit in i32"),
        ("exp_array exp --args x,n --returns y", "leave out n"),
        ("exp_array exp --returns int", "choose from void, status, y"),
        ("exp_array exp --backward-args y,dy,dx,n", "name it with --backward"),
        ("exp_array exp --backward exp_gradient --backward-args y,dx,n", "dy is missing"),
        (
            "exp_array exp --args x,y,n,incy --backward exp_gradient --backward-args y,dy,dx,n",
            "give it the same stride",
        ),
        ("sum_returned sum --args x=y,cols", "differ in shape"),
        ("matmul matmul --args a,b,y,m,n,k,stride", "cannot share a stride"),
        ("exp_array exp --align 24", "a power of two"),
    ],
)
def test_mistake_gets_one_line_with_the_remedy(fuzz, built, line, words):
    assert words in fuzz(built("correct"), line).complaint()


def test_library_alone_or_function_without_op_is_turned_down(kerf, built):
    assert ":SYMBOL" in kerf("fuzz", built("correct")).complaint()
    assert "--op" in kerf("fuzz", f"{built('correct')}:exp_array").complaint()
    assert "no such file" in kerf("fuzz", "./libabsent.so:f", "--op", "exp").complaint()


def test_cxx_linkage_is_pointed_out(fuzz, library, tmp_path):
    (tmp_path / "mangled.cpp").write_text("float my_exp(float x) { return x; }")
    assert 'extern "C"' in fuzz(library(tmp_path / "mangled.cpp"), "my_exp exp").complaint()
