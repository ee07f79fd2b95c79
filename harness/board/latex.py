"""Sheets as LaTeX tables, in which users' names stay text unless they gave LaTeX for them."""

import re

from .sheets import Entry, Sheet, one_line


def latex(sheets: list[Sheet]) -> str:
    return "% Needs \\usepackage{booktabs} and \\usepackage{graphicx}.\n" + "\n".join(
        map(_latex_table, sheets)
    )


def _latex_table(sheet: Sheet) -> str:
    from pylatexenc.latexencode import UnicodeToLatexEncoder

    encoder = UnicodeToLatexEncoder(
        replacement_latex_protection="braces-all", unknown_char_policy="unihex", unknown_char_warning=False
    )

    def escaped(text: str) -> str:
        text = "".join(LATEX.get(each) or encoder.unicode_to_latex(each) for each in one_line(text))
        # TeX would join these into dashes and quotes, or take a bracket for an argument of the line before.
        return re.sub(r"^(?=\s*[\[*])|(?<=[-`'!?,])(?=[-`',])", "{}", text)

    def cell(entry: Entry) -> str:
        if entry.latex:
            label, own = entry.latex
            return f"{{{own}}}{escaped(entry.text.removeprefix(label))}"
        return rf"\textbf{{{escaped(entry.text)}}}" if entry.is_best else escaped(entry.text)

    def line(entries: list[Entry]) -> str:
        return " & ".join(map(cell, entries)) + r" \\"

    name = f"{sheet.rows[0].task} {sheet.rows[0].version}" if sheet.rows else sheet.title.lower()
    alignment = "".join("l" if name in sheet.text_columns else "r" for name in sheet.columns)
    lines = [
        r"\begin{table}[ht]",
        r"\centering\setlength{\tabcolsep}{4pt}\small",
        rf"\caption{{{escaped('; '.join([sheet.title, *sheet.notes]))}.}}",
        rf"\label{{tab:{re.sub('[^A-Za-z0-9]+', '-', name).strip('-')}}}",
        r"\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        line([Entry(name) for name in sheet.columns]),
        r"\midrule",
        *map(line, sheet.lines),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


# Shorter than the library's forms, or right in LaTeX's default font where those are not.
LATEX = {
    "±": r"$\pm$",
    "−": "$-$",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
    "|": r"\textbar{}",
    '"': "''",
    **{each: f"\\{each}" for each in "_&%#$"},
}
