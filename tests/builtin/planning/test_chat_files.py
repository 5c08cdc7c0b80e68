import asyncio

from core.builtin.interpreter.chat_files import PendingFiles
from core.chat import File, MessageChain


async def test_a_file_that_arrives_as_code_takes_an_earlier_one_still_waits(bot):
    pending, sid = PendingFiles(bot.plugin("files").ctx), bot.private().sid
    first, second = (File.on_platform("test", name, name=name) for name in ("a.csv", "b.csv"))
    await pending.note(sid, MessageChain([first]))
    await asyncio.gather(pending.note(sid, MessageChain([second])), pending.done_with(sid, [first]))
    assert list(await pending.waiting(sid)) == ["b.csv"]
