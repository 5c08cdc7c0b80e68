"""What the scripted model says in these tests."""

import json

from core.testing import call


async def run(bot, code, chat=None, user="admin"):
    """Have the model run code, and return what it reads."""
    bot.model.will(call("run_python", code=code), "done")
    await (chat or bot.private(user)).ask("go", user=user)
    return bot.model.last.results[0]


def fields(send_to, message, step="1. work", plan="1. work\n2. report", **more):
    steps = {"init_plan": "1. work\n2. report <interactively depends on 1>", "plan": plan}
    return {**steps, "current_plan_step": step, "send_to": send_to, "message": message, **more}


def to_user(message, **more):
    return json.dumps(fields("User", message, **more))


def to_interpreter(message, **more):
    return json.dumps(fields("CodeInterpreter", message, **more))


def step(message, code, **more):
    """The three answers that make one step."""
    return to_interpreter(message, **more), call("run_python", code=code), "Done."


def progress(bot):
    return [activity.text for _, activity in bot.platform.activities if activity.kind == "progress"]
