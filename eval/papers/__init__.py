"""The papers' experiments. Each is a module with ``run(footage, out) -> Markdown``; plots go into ``out``."""
