import pytest


@pytest.mark.parametrize(
    ("texts", "structured", "expected"),
    [
        (["Found 1 order."], {"item": "茶"}, 'Found 1 order.\n{"item": "茶"}'),
        (["Found 1 order."], {"result": [7]}, 'Found 1 order.\n{"result": [7]}'),
        ([], {"result": []}, '{"result": []}'),
        (['{"b":2, "a":1}'], {"a": 1, "b": 2}, '{"b":2, "a":1}'),
        (["007"], {"result": "007"}, "007"),
        (["1", "2"], {"result": [1, 2]}, "1\n2"),
    ],
)
def test_structured_content_reaches_the_model_once(texts, structured, expected):
    from mcp import types  # It takes half a second to import, which every worker would pay.

    from core.formats.mcp.convert import as_result

    content = [types.TextContent(type="text", text=text) for text in texts]
    assert as_result(types.CallToolResult(content=content, structured_content=structured)).text == expected
