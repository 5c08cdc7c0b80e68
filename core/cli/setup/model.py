"""Choosing the language model, by flags or by questions."""

import os
from pathlib import Path
from urllib.parse import urlsplit

import click

from core.base.errors import RoostError
from core.base.net import is_loopback
from core.cli.setup.asking import ask, ask_secret, choose
from core.cli.setup.home import Plan, present_tables, variable_for
from core.config import ENV_FILE, ProviderSettings, validate
from core.config.reading import read_env_file
from core.provider.catalog import APIS, PRESETS, build_api

PROVIDERS = [*APIS, *PRESETS]
USUAL_MODELS = {
    "anthropic": "claude-haiku-4-5",
    "deepseek": "deepseek-chat",
    "gemini": "gemini-2.5-flash",
    "local": "smollm2-360m",
    "openai": "gpt-5-mini",
    "openrouter": "openai/gpt-5-mini",
}


def plan_model(plan: Plan, home: Path, kind: str, model: str = "", base_url: str = "", key: str = "") -> None:
    # A table of its own, so that OpenAI's key is never sent to some other server.
    name = "server" if kind == "openai" and base_url else kind
    settings = {k: v for k, v in {"type": kind, "base_url": base_url, "api_key": key}.items() if v}
    build_api(name, validate(ProviderSettings, settings, "providers", name), home, {})
    if not (model := model or USUAL_MODELS.get(name, "")):
        raise RoostError("Name the model that should answer, with --model.")
    present = present_tables(home).get("providers", {}).get(name, {})
    if not key and present.get("api_key"):
        if base_url and base_url != present.get("base_url"):
            plan.notes.append(f"[providers.{name}] keeps its api_key, which now goes to the new address.")
    elif not key and name != "server" and _is_hosted(kind):
        variable = variable_for(name, "api_key")
        settings["api_key"] = f"${{{variable}}}"
        if not (os.environ.get(variable) or read_env_file(home).get(variable)):
            plan.secrets[variable] = ""
            plan.notes.append(f"Put your key after {variable}= in {home / ENV_FILE}.")
    plan.set_table("providers", name, settings)
    plan.changes["models", "default"] = f"{name}:{model}"


def ask_model(plan: Plan, home: Path, *, can_keep: bool = False) -> None:
    options = {
        "key": "I have an API key (OpenAI, Anthropic, DeepSeek, Gemini, ...)",
        "server": "I run a model server (Ollama, llama.cpp, vLLM, ...)",
        "local": "Neither: use a small demo model on this machine (a 724 MB download, once)",
    } | ({"keep": "Keep the model as it is"} if can_keep else {})
    choice = choose("Do you have an API key or a model server?", options, "keep" if can_keep else "local")
    while choice != "keep":
        try:
            plan_model(plan, home, *_ask_details(choice))
            return
        except RoostError as error:
            click.echo(error, err=True)


def _ask_details(choice: str) -> tuple[str, ...]:
    """The arguments of `plan_model`."""
    if choice == "local":
        return ("local",)
    if choice == "server":
        base_url = ask("Its address", PRESETS["ollama"])
        return "openai", ask("Model"), base_url, ask_secret("Its API key (Enter for none)")
    kind = choose("Whose key is it?", {kind: kind for kind in PROVIDERS if _is_hosted(kind)}, "openai")
    base_url = ask("Your resource's address") if kind == "azure" else ""
    key = ask_secret(f"API key (Enter to use {variable_for(kind, 'api_key')})")
    return kind, ask("Model", USUAL_MODELS.get(kind)), base_url, key


def _is_hosted(kind: str) -> bool:
    return kind != "local" and not is_loopback(urlsplit(PRESETS.get(kind, "")).hostname or "")
