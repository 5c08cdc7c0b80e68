import pytest

from core.provider.thinking import split_thinking

CASES = [
    ("<think>plan</think>\n\nHello", "Hello", "plan"),
    ("<thinking>a < b</thinking>Hello", "Hello", "a < b"),
    ("<think>a</think>Hel<think>b</think>lo", "Hello", "a\nb"),
    ("<think>a</think>Hello</think>", "Hello", "a"),
    ("<think>cut off", "", "cut off"),
    ("<think>a ` b</think>Use `x`", "Use `x`", "a ` b"),
]
PLAIN = ["a < b", "<thead>x</thead>", "1 <", "Use `<think>` and `</think>`.", "```\n<think>a</think>\n```"]


@pytest.mark.parametrize(("text", "visible", "reasoning"), [*CASES, ("plan</think>Hello", "Hello", "plan")])
def test_reasoning_is_set_apart(text, visible, reasoning):
    assert split_thinking(text) == (visible, reasoning)


@pytest.mark.parametrize("text", [*PLAIN, "Some models write a <think> tag first."])
def test_ordinary_text_is_left_alone(text):
    assert split_thinking(text) == (text, "")


@pytest.mark.parametrize(("text", "visible", "reasoning"), CASES)
def test_no_piece_of_a_tag_or_a_thought_shows_wherever_the_stream_stands(text, visible, reasoning):
    for end in range(len(text) + 1):
        assert visible.startswith(split_thinking(text[:end], complete=False)[0])
