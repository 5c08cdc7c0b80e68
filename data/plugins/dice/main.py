import random

from core.plugin import BasePlugin, register


class Dice(BasePlugin):
    @register.command(help="Roll a die.")
    async def roll(self, event, sides: int = 6) -> str:
        return await self.roll_dice(sides)

    @register.tool
    async def roll_dice(self, sides: int = 6) -> str:
        """Roll a die for a random number."""
        return f"The die shows {random.randint(1, sides)}." if sides > 0 else "A die needs at least one side."
