import json

from core.provider.coaching import coached
from tests.provider.stand_in import user


def tool(name, description, **parameters):
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters},
    }


DICE = tool("roll_dice", "Roll a die.", properties={"sides": {"type": "integer", "default": 20}})
WEATHER = tool("get_weather", "Get the weather.", properties={"city": {"type": "string"}}, required=["city"])


def calls(messages):
    functions = [call["function"] for message in messages for call in message.get("tool_calls", ())]
    return [(function["name"], json.loads(function["arguments"])) for function in functions]


def test_small_talk_is_left_alone():
    assert coached([user("Did you get the joke?")], [DICE, WEATHER]) == ([user("Did you get the joke?")], [])


def test_the_tool_that_the_question_has_words_of_is_shown_just_before_it():
    messages, tools = coached([user("hi"), user("Two rolls, please")], [DICE, WEATHER])
    assert tools == [DICE]
    assert (messages[0], messages[-1]) == (user("hi"), user("Two rolls, please"))
    assert calls(messages) == [("roll_dice", {}), ("roll_dice", {"sides": 20})]


def test_a_result_is_put_in_words_with_no_call_to_copy():
    call = {"id": "1", "function": {"name": "roll_dice", "arguments": "{}"}}
    history = [
        user("roll"),
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "content": "It is 4."},
    ]
    messages, tools = coached(history, [DICE])
    assert tools == []
    assert [message["role"] for message in messages] == ["user", "user"]
    assert "It is 4." in messages[-1]["content"]
