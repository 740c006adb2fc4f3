"""A wrong signature reads as one, and a wrong kernel does not."""

import pytest


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("exp_size_first exp", "--args 'n,x,y'"),
        ("exp_output_first exp", "--args 'y,x,n'"),
        ("exp_in_place exp", "--args 'x=y,n'"),
        ("exp_doubles exp", "--dtype f64"),
        ("softmax_row softmax", "--args 'x,y,cols'"),
        ("softmax_cols_first softmax", "--args 'x,y,cols,rows'"),
        ("softmax_one_stride softmax", "--args 'x,y,rows,cols,stride'"),
        ("sum_returned sum", "--returns y --args 'x,cols'"),
        ("argmax_in_ints argmax", "--args 'x,y:i32,rows,cols'"),
        ("matmul_sizes_first matmul", "--args 'm,n,k,a,b,y'"),
        ("layer_norm_double_eps layer_norm", "--args 'x,gamma,beta,y,rows,cols,eps:f64'"),
        ("exp_array exp --backward exp_gradient_from_y", "--backward-args 'y,dy,dx,n'"),
    ],
)
def test_wrong_signature_gets_the_options_that_work(fuzz, built, line, remedy):
    complaint = fuzz(built("correct"), line).complaint()
    assert "probably a wrong signature" in complaint
    assert remedy in complaint


def test_complaint_shows_the_call_in_c(fuzz, built):
    complaint = fuzz(built("correct"), "exp_size_first exp").complaint()
    assert "void exp_size_first(const float* x, float* y, int64_t n)" in complaint


@pytest.mark.parametrize(
    ("symbol", "check"), [("exp_always_off", "value"), ("exp_one_too_many", "memory")]
)
def test_kernel_that_is_always_wrong_is_a_finding(fuzz, built, symbol, check):
    run = fuzz(built("faulty"), f"{symbol} exp", runs=100)
    assert run.status == 1, run.output
    assert check in {finding["check"] for finding in run.errors}
    assert "signature" not in run.output.replace(str(built("faulty")), "")


@pytest.mark.parametrize("symbol", ["exp_does_nothing", "exp_of_descriptors"])
def test_failure_that_could_be_either_is_a_finding_with_one_note(fuzz, built, symbol):
    run = fuzz(built("faulty"), f"{symbol} exp", runs=100)
    assert run.status == 1, run.output
    assert len(run.errors) <= 3
    assert run.stdout.count("may mean a wrong signature") == 1
