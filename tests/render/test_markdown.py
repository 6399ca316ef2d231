import re
from html import unescape

from markdown_it import MarkdownIt

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
MATH = re.compile(r"\$\$([^$]+)\$\$|(?<!\\)\$([^$\n]+)\$")


def formulas(text):
    return [display or inline for display, inline in MATH.findall(text)]


def test_markdown_passes_every_formula_on_unchanged(nncli, hostile, command):
    source = nncli(*command, hostile, "--format", "markdown").out
    rendered = unescape(GITHUB.render(source)).replace("<span>$</span>", "")
    assert len(formulas(source)) > 5
    assert formulas(rendered) == formulas(source)
    assert r"\operatorname" not in source


def test_names_stay_text(nncli, hostile):
    page = GITHUB.render(nncli("forward", hostile, "--format", "markdown").out)
    assert not re.search("<(script|img|a|em|code)", page)
    words = unescape(re.sub("<.*?>", "", page))
    assert r"<script>alert(1)</script> $x_1$ \input{missing} *b* [l](u) 猫" in words
    assert '<td style="text-align:left">a|b <span>$</span>5</td>' in page


def test_the_givens_come_first_with_every_typed_digit(nncli, hostile):
    givens = nncli("backward", hostile, "--format", "markdown").out.split("### ")[1]
    assert givens.startswith("Given")
    assert r"\begin{bmatrix} 0.123456789 & -3{\times}10^{-7} \cr 1 & 2 \end{bmatrix}" in givens
    assert r"\dfrac{x_{2} - 2}{0.123456789}" in givens
    for given in ("$x = [1.5, 2.1]$", "$y = [1, 0, 0]$", r"$\eta = 0.1$", "Cost: "):
        assert given in givens


def test_the_givens_follow_the_notation(nncli):
    text = nncli("forward", "configs/basic.yaml", "--notation", "theta", "-f", "markdown").out
    assert r"\Theta^{(1)} = \begin{bmatrix} 0.5 & 0.1 & 0.2 & 0.3 \cr -0.5 & 0.4" in text


def test_the_givens_say_what_is_too_large(nncli):
    text = nncli("forward", "configs/digits.yaml", "--format", "markdown").out
    assert "Left out for their size: $W^{(0)}$ (16\u00a0×\u00a0784)" in text


def test_vectorized_has_column_vectors(nncli):
    text = nncli("forward", "configs/basic.yaml", "--vectorized", "--format", "markdown").out
    column = r"\begin{bmatrix} %s \cr %s \end{bmatrix}"
    assert f"{column % (1.4, 3.2)} + {column % (0.5, -0.5)} = {column % (1.9, 2.7)}" in text
