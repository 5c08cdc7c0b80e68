"""Two AWorld tools: a function, and an environment that keeps a game going in each chat."""

import random

from aworld.core.common import Observation, ParamInfo, ToolActionInfo
from aworld.core.tool.action import ToolAction
from aworld.core.tool.base import Tool, ToolFactory
from aworld.core.tool.func_to_tool import be_tool
from pydantic import Field


@be_tool(tool_name="teams", name="draw", desc="Split players into teams at random")
def draw_teams(players: list[str], count: int = Field(2, ge=1, le=20, description="How many teams")) -> str:
    order = random.sample(players, len(players))
    return "\n".join(f"Team {index + 1}: {', '.join(order[index::count])}" for index in range(count))


class Moves(ToolAction):
    GUESS = ToolActionInfo(
        name="guess",
        desc="Guess the number",
        input_params={"number": ParamInfo(type="integer", required=True, desc="The guess")},
    )


@ToolFactory.register(name="hidden_number", desc="A guessing game", supported_action=Moves)
class HiddenNumber(Tool):
    def reset(self, *, seed=None, options=None):
        highest = self.conf.get("highest", 100)
        self.number = random.Random(seed).randint(1, highest)
        self.guesses_left = highest.bit_length()
        return Observation(content=f"Find a number from 1 to {highest} in {self.guesses_left} guesses."), {}

    def do_step(self, actions, **kwargs):
        guess = actions[0].params["number"]
        self.guesses_left -= 1
        won = guess == self.number
        hint = "Right!" if won else "Higher." if guess < self.number else "Lower."
        return Observation(content=hint), float(won), won, not won and not self.guesses_left, {}
