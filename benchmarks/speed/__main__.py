import argparse
import asyncio
from pathlib import Path

from benchmarks.speed import scenarios
from benchmarks.speed.profiling import profile

SCENARIOS = {each.__name__: each for each in (scenarios.compare, scenarios.crowd, scenarios.endure, profile)}


def as_table(figures: scenarios.Figures) -> str:
    keys = list(next(iter(figures.values())))
    rows = [["", *keys], ["---"] * (1 + len(keys))]
    rows += [[name, *(f"{row[key]:.3g}" for key in keys)] for name, row in figures.items()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def as_chart(figures: scenarios.Figures, key: str) -> str:
    longest, height = max(row[key] for row in figures.values()), 44 + 28 * len(figures)
    parts = [f'<rect width="600" height="{height}" fill="#fff"/><text x="16" y="24">{key}</text>']
    for index, (name, row) in enumerate(figures.items()):
        y, width = 38 + 28 * index, round(row[key] / longest * 370)
        colour = "#2a7f62" if "Roost" in name else "#999"
        parts += [
            f'<text x="16" y="{y + 14}">{name}</text>',
            f'<rect x="170" y="{y}" width="{width}" height="18" fill="{colour}"/>',
            f'<text x="{176 + width}" y="{y + 14}">{row[key]:.2f}</text>',
        ]
    style = f'width="600" height="{height}" font-family="sans-serif" font-size="14"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {style}>'
    return "\n".join([head, *parts, "</svg>\n"])


parser = argparse.ArgumentParser(prog="python -m benchmarks.speed")
parser.add_argument("scenario", nargs="?", choices=SCENARIOS, default="compare")
parser.add_argument("--chart", type=Path, help="with compare: write the CPU figures as an SVG file")
options = parser.parse_args()
result = asyncio.run(SCENARIOS[options.scenario]())
print(as_table(result))
if options.chart:
    options.chart.write_text(as_chart(result, "CPU ms a turn"))
