import io
import json
import textwrap
import zipfile

PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489"
    "0000000d4944415478da63f8cfc0f01f00050001ff56c72f0d0000000049454e44ae426082"
)

WEATHER = {
    "main.py": '''
        from typing import Annotated, Literal
        from pydantic import Field
        from core.plugin import BasePlugin, logger, on, register

        class Weather(BasePlugin):
            @register.tool()
            async def forecast(
                self,
                city: str,
                days: Annotated[int, Field(ge=1, le=14)] = 3,
                unit: Literal["C", "F"] = "C",
                hourly: bool = False,
                margin: float = 0.5,
                extras: list[str] = [],
            ) -> str:
                """Look up the weather."""
                logger.warning(f"looking up {city}")
                return repr([city, days, unit, hourly, margin, extras])

            @on.llm_request()
            async def locate(self, event, request):
                request.section("attention").content = f"Home is {self.plugin_cfg['home']}."
    ''',
    "schema.json": json.dumps(
        {"home": {"name": "Home city", "default": "Oslo"}, "pin": {"type": "sensitive"}}
    ),
    "README.md": "# Forecasts\nFor **any** city.",
}


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, textwrap.dedent(text))
    return buffer.getvalue()
