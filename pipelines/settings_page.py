"""Print the table of settings that ends docs/settings.md, from their declarations."""

import json

from cbcd.core.settings import Settings
from cbcd.core.settings.fields import flatten


def table() -> str:
    lines = ["| Setting | Default | Stored | Meaning |", "|---|---|---|---|"]
    for name, (value, field) in flatten(Settings()).items():
        choices = ", ".join(f"`{json.dumps(choice)}`" for choice in field.metadata["choices"])
        meaning = field.metadata["doc"] + (f" From {choices}." if choices else "")
        lines.append(f"| `{name}` | `{json.dumps(value)}` | {'yes' * field.metadata['stored']} | {meaning} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(table(), end="")
