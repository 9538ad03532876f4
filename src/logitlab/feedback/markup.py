"""Markdown, formulas and code as HTML that needs no script and no network."""

import base64
import functools
import mimetypes
import re
from collections.abc import Mapping
from typing import Any

import jinja2
import nh3
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from logitlab.model import inert
from logitlab.model.rubric import Item

_MAX_FORMATTED = 100_000
_MAX_FORMULA = 2000
_MATH_TAGS = set(
    "math mrow mi mo mn ms mtext mspace msub msup msubsup mfrac msqrt mroot mover munder "
    "munderover mtable mtr mtd mstyle mpadded mphantom menclose".split()
)
_MATH_ATTRIBUTES = set(
    "display displaystyle mathvariant stretchy fence form accent linethickness columnalign".split()
)
_FUNCTION_NAME = re.compile(r"(?<!<msub>)(?<!<msup>)<mi>[a-z]{2,}</mi>(?=<m(?:i|n|sub|sup)>)")
_UNSTYLED = re.compile(r'<span class="(?:n|nn|o|p|w)">([^<]*)</span>')
_ANSI = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_IMAGE_SOURCE = re.compile(r'(<img\b[^>]*?\bsrc=")([^"]*)"')


def _only_embedded_images(tag: str, attribute: str, value: str) -> str | None:
    if attribute == "src":
        return value if value.startswith("data:image/") else None
    return None if attribute == "href" and value.lstrip().lower().startswith("data") else value


_cleaner = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS | _MATH_TAGS,
    attributes={
        **nh3.ALLOWED_ATTRIBUTES,
        **dict.fromkeys(_MATH_TAGS, _MATH_ATTRIBUTES),
        "mspace": {"width"},
    },
    attribute_filter=_only_embedded_images,
    url_schemes={"http", "https", "mailto", "data"},
)
_lexer, _formatter = PythonLexer(stripnl=False), HtmlFormatter(nowrap=True, style="friendly")


def _formula(tex: str, options: Mapping[str, Any]) -> str:
    if len(tex) <= _MAX_FORMULA and not re.search(r"\\(def|(re)?new|Declare)", tex):
        try:
            mathml = convert(tex, display="block" if options["display_mode"] else "inline")
            return _FUNCTION_NAME.sub(r'\g<0><mspace width="0.17em"></mspace>', mathml)
        except Exception:  # The converter has no common base class for its errors.
            pass
    return f"<code>{escape(tex)}</code>"


_markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_markdown.use(dollarmath_plugin, renderer=_formula, double_inline=True, allow_digits=False)


_comments = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table")
_comments.use(dollarmath_plugin, renderer=_formula, double_inline=True, allow_digits=False)


@functools.lru_cache(maxsize=1024)
def comment(text: str) -> Markup:
    """A marker's comment: Markdown and formulas, in which a tag is only text."""
    return clean(_comments.render(text[:_MAX_FORMATTED]))


def no_ansi(text: str) -> str:
    return _ANSI.sub("", text)


def clean(html: str) -> Markup:
    return Markup(_cleaner.clean(html))


def markdown(text: str, images: Mapping[str, str] | None = None) -> Markup:
    """Render Markdown. `images` maps the addresses that it may use to `data:` addresses."""
    if not images:
        return _plain_markdown(text)
    html = _IMAGE_SOURCE.sub(lambda m: f'{m[1]}{images.get(m[2], m[2])}"', _markdown_html(text))
    return clean(html)


@functools.lru_cache(maxsize=1024)
def _plain_markdown(text: str) -> Markup:
    return clean(_markdown_html(text))


def _markdown_html(text: str) -> str:
    if len(text) > _MAX_FORMATTED and "data:image/" not in text:
        return f"<pre>{escape(text)}</pre>"
    # The page has its own outline, so a notebook's headings go two levels down.
    return re.sub(
        r"(</?h)([1-6])>", lambda m: f"{m[1]}{min(int(m[2]) + 2, 6)}>", _markdown.render(text)
    )


def data_address(name: str, content: bytes) -> str:
    return f"data:{mimetypes.guess_type(name)[0]};base64,{base64.b64encode(content).decode()}"


@functools.lru_cache(maxsize=1024)
def code(source: str) -> Markup:
    if len(source) > _MAX_FORMATTED:
        return escape(source)
    return Markup(_UNSTYLED.sub(r"\1", highlight(source, _lexer, _formatter)).rstrip("\n"))


def sentence(text: str) -> Markup:
    """Plain text, in which `backticks` mark code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))


def number(value: float) -> str:
    return f"{round(value, 2) + 0.0:.10g}"


def verdict(item: Item, is_ticked: bool) -> str:
    if item.points <= 0:
        return number(item.points).replace("-", "−") if item.points else "Note"
    return f"{'Earned' if is_ticked else 'Missed'} {number(item.points)}"


@functools.cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("logitlab.feedback"),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters.update(
        markdown=markdown,
        code=code,
        comment=comment,
        clean=clean,
        sentence=sentence,
        number=number,
        verdict=verdict,
        no_ansi=no_ansi,
    )
    environment.globals.update(images=inert.images)
    return environment


def render(template: str, /, **facts: Any) -> str:
    return templates().get_template(template).render(facts)
