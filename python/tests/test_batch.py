"""`nnprove.batch` on this machine."""

import pytest
from networks import dense, hard, on_cube, run

import nnprove

SUM = dense([[1], [1]])


def test_rows_are_answered_in_their_order():
    rows = ((SUM, on_cube(2, f"(>= Y_0 {least})")) for least in (3, 1.5, 2.5))
    answers = nnprove.batch(rows)
    assert [answer.verdict for answer in answers] == ["unsat", "sat", "unsat"]
    assert run(SUM, answers[1].witness) >= 1.5
    assert nnprove.batch([]) == []


def test_a_csv_file_names_files_beside_it(examples):
    answers = nnprove.batch(examples / "instances.csv")
    assert [answer.verdict for answer in answers] == ["unsat", "sat"]


def test_the_shorter_timeout_holds():
    for own, cap in [(0.1, None), (0.1, 1e6), (1e6, 0.1), (None, 0.1)]:
        [answer] = nnprove.batch([(*hard(), own)], timeout=cap, threads=1)
        assert answer.verdict == "timed-out"


def test_a_refused_row_does_not_stop_the_others(tmp_path):
    stated = on_cube(2, "(>= Y_0 3)")
    refused = {
        "absent.onnx": (tmp_path / "absent.onnx", stated),
        "no instance": (SUM,),
        "`timeout` is -1": (SUM, stated, -1),
        "no property": (SUM, 7),
    }
    *errors, answer = nnprove.batch([*refused.values(), (SUM, stated)])
    for words, error in zip(refused, errors, strict=True):
        assert isinstance(error, nnprove.InputError) and words in str(error)
    assert answer.verdict == "unsat"


@pytest.mark.parametrize(
    "instances, options, words",
    [
        (7, {}, "no list of instances"),
        ("absent.csv", {}, "absent.csv"),
        ([], {"timeout": 0}, "`timeout` is 0"),
        ([], {"asserts": "sure"}, "`asserts` is 'sure'"),
    ],
)
def test_a_fault_of_the_whole_call_is_raised(instances, options, words):
    with pytest.raises(nnprove.InputError, match=words):
        nnprove.batch(instances, **options)
