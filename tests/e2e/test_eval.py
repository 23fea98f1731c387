"""`sheaf eval`. The language itself is tested in tests/classad."""

import time

import pytest


@pytest.mark.parametrize(
    ("expression", "printed"),
    [
        ("1 + 2 * 3", "7"),
        ("-7 / 2", "-3"),
        ("--1", "1"),
        ("-Memory", "undefined"),
        ("1 / 0", "error"),
        ("0.5", "5.000000000000000E-01"),
        ('split("a b")', '{ "a","b" }'),
        ('"\x1b[2J"', r'"\033[2J"'),
    ],
)
def test_it_prints_the_value_and_needs_no_site(fresh, expression, printed):
    result = fresh.run("eval", expression)
    assert (result.stdout, result.stderr) == (printed + "\n", "")
    assert not fresh.home.exists()


def test_both_sides_can_be_given(fresh):
    sides = ["--attr", "Need=2 * Cpus", "--target", "Cpus = 4", "--target=Need=1"]
    assert fresh.out("eval", "-Need + TARGET.Need", *sides) == "-7\n"
    assert fresh.out("eval", *sides, "--", "--Need") == "8\n"


def test_json_has_the_type_the_text_and_the_evaluated_members(fresh):
    assert fresh.json("eval", '{1 + 1, [a = "é"], x, relTime(90), absTime(0), -1.0 / 0}') == {
        "type": "list",
        "text": r'{ 1 + 1,[ a = "\303\251" ],x,relTime(90),absTime(0),-1.000000000000000E+00 / 0 }',
        "value": [2, {"a": "é"}, None, 90, "1970-01-01T00:00:00.000Z", None],
    }


def test_it_knows_the_time(fresh):
    before = int(time.time())
    assert before <= int(fresh.out("eval", "time()")) <= time.time()


def test_a_syntax_error_is_refused_with_its_place(fresh):
    assert fresh.refusal("eval", "Cpus = 4") == (
        "expression: column 6: expected an operator, found '='; write == to compare"
    )
    assert fresh.refusal("eval", "--attr", "a=(1", "a") == "--attr a: column 1: '(' is never closed"


def test_an_unknown_function_gives_error_and_a_warning(fresh):
    result = fresh.run("eval", 'toupperr("a")')
    assert result.stdout == "error\n"
    assert "did you mean toUpper()?" in result.stderr


def test_wrong_usage(fresh):
    assert "missing" in fresh.refusal("eval", status=2)
    assert "single quotes" in fresh.refusal("eval", "1", "+", "2", status=2)
    assert "NAME=EXPR" in fresh.refusal("eval", "--target", "Cpus", "1", status=2)
