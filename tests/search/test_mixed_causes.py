"""A case can be special in two ways, of which only one makes it fail."""


def test_a_stray_index_beside_a_zero_divisor_is_no_further_finding(kerf, library):
    both = {"x": [[6]], "indices": [0, 5], "updates": [[0], [2]]}
    kerf.write("corpus/both.json", {"op": "scatter_div", "dtype": "i32", "inputs": both})
    run = kerf("fuzz", library("unchecked_scatter.c"), "--corpus", "corpus", "--runs", 5000)
    assert sorted((error["check"], error["input_class"]) for error in run.errors) == [
        ("crash", "huge,quotient-overflow"),
        ("crash", "zero-divisor"),
    ]
