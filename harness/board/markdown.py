"""Sheets as Markdown tables, in which users' names stay text."""

import re

from .sheets import Entry, Sheet, one_line


def markdown(sheets: list[Sheet]) -> str:
    def escaped(text: str) -> str:
        text = re.sub(r"[\\`*_\[\]|~$#!]", r"\\\g<0>", one_line(text))
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    def cell(entry: Entry) -> str:
        return f"**{escaped(entry.text)}**" if entry.is_best else escaped(entry.text)

    parts = []
    for sheet in sheets:
        rules = ["---" if name in sheet.text_columns else "--:" for name in sheet.columns]
        lines = [map(escaped, sheet.columns), rules, *(map(cell, line) for line in sheet.lines)]
        parts += [f"### {escaped(sheet.title)}", "\n".join(f"| {' | '.join(line)} |" for line in lines)]
        # A note starts with a name, which must not start a list of its own.
        notes = [re.sub(r"^(\d*)([-+.)])", r"\1\\\2", escaped(note).lstrip()) for note in sheet.notes]
        parts += ["\n".join(f"- {note}" for note in notes)] * bool(notes)
    return "\n\n".join(parts) + "\n"
