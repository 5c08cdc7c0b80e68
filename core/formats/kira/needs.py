"""What a plugin takes for granted on KiraAI: its version, and the packages that come with it."""

KIRAAI_VERSION = "2.34.4"
"""The interface is that of 2.31.1. This is the first release whose `final_result` fires, as Roost's does."""

_MODULES = """anthropic bilibili_api colorlog Crypto dashscope deprecated fastapi httpx jwt openai PIL qrcode
    requests sqlalchemy starlette tavily uvicorn websockets"""
SHIPPED = set(_MODULES.split())
"""The only modules that are installed because a plugin imports them. KiraAI's others, Roost has too."""
