"""Questions on the terminal."""

import click


def ask(question: str, default: str | None = None) -> str:
    """An empty `default` makes the answer optional."""
    return str(click.prompt(question, default, show_default=bool(default))).strip()


def ask_secret(question: str) -> str:
    return str(click.prompt(question, "", hide_input=True, show_default=False)).strip()


def choose(question: str, options: dict[str, str], default: str) -> str:
    """The key of the option that is chosen, by its number or by that key."""
    click.echo(f"\n{question}")
    numbered = {str(number): key for number, key in enumerate(options, 1)}
    for number, key in numbered.items():
        click.echo(f"  {number}. {options[key]}")
    while True:
        answer = ask("Choose", str(list(options).index(default) + 1)).lower()
        if (key := numbered.get(answer, answer)) in options:
            return key
        click.echo(f"Type a number from 1 to {len(options)}.")
