from core.formats.worker_plugins import legal_name
from core.tools.function import LEGAL_NAME


def test_tool_names_become_legal_and_stay_distinct():
    assert [legal_name(name) for name in ("shop__order", "lead (t5.small)", "3d")] == [
        "shop__order",
        "lead_t5_small",
        "_3d",
    ]
    names = {legal_name(name) for name in ("天气", "时间", "x" * 80 + "a", "x" * 80 + "b", "", "café")}
    assert len(names) == 6
    assert all(map(LEGAL_NAME.fullmatch, names))
