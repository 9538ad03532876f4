"""What the errors that beginners meet most often mean. `build` releases this table too."""

import re

_ONE_NUMBER = "`math.exp`, `float` and their like take one number, and got an array. NumPy's"

MEANINGS: list[tuple[str, str, str]] = [
    # A name, a pattern for "Type: message", and the meaning, in which \1 is the pattern's group.
    (
        "syntax error",
        r"^(?:Indentation|Tab)Error|'return' outside",
        "Python could not read this, because a line is not indented like those around it.",
    ),
    (
        "syntax error",
        r"invalid decimal literal",
        "A number runs straight into a name. Python needs a `*` between them, as in `2 * m`.",
    ),
    (
        "syntax error",
        r"invalid (?:non-printable )?character",
        "This line has a character that Python does not know, such as a pasted minus sign or curly "
        "quotation mark. Type it again.",
    ),
    (
        "syntax error",
        r"^SyntaxError",
        "Python could not read this. Look on that line and the one above for a missing bracket, "
        "colon, comma or operator, and for a keyword such as `lambda` used as a name.",
    ),
    (
        "array in a condition",
        r"truth value of an? (?:array|Series|DataFrame)",
        "`if`, `and`, `or`, `max` and `min` need one value, and got a whole array. A comparison "
        "such as `a > b` already works on every element, and `np.where` picks between two values.",
    ),
    (
        "array for a number",
        r"arrays can be converted to Python scalars",
        f"{_ONE_NUMBER} functions, such as `np.exp`, work on every element.",
    ),
    (
        "missing import",
        r"^NameError: name '(math|numpy|scipy|random|itertools|copy|statistics)'",
        r"`\1` has not been imported under that name. Add `import \1` above the function.",
    ),
    (
        "unknown name",
        r"^NameError: name 'e'",
        "Python has no `e` of its own. For e to the power of `x`, write `np.exp(x)`.",
    ),
    (
        "unknown name",
        r"^NameError: name '(exp|log|sqrt|mean|dot|zeros|ones|array|ln)'",
        r"Python has no `\1` of its own. NumPy's functions start with `np.`, as in `np.log`.",
    ),
    (
        "unknown name",
        r"^NameError: name '(\w{1,40})'",
        r"Nothing is called `\1` at that point. Check its spelling and its capitals. A function "
        "knows its own arguments and variables, and what was set outside it before it ran. In a "
        "class, a method or an attribute needs `self.` in front.",
    ),
    (
        "name used too soon",
        r"^UnboundLocalError.*?'(\w{1,40})'",
        r"The function assigns to `\1`, so that name is its own from the first line, and it is "
        "read before it has a value. Give it one first, or choose another name.",
    ),
    (
        "missing library",
        r"^ModuleNotFoundError: No module named '([\w.]{1,60})'",
        r"`\1` is not installed here, and is not among the files beside the notebook.",
    ),
    (
        "shapes do not fit",
        r"matmul: Input operand \d does not have enough dim",
        "`@` multiplies arrays, and one side here is a single number. Use `*` for that.",
    ),
    (
        "shapes do not fit",
        r"matmul:|shapes .* not aligned",
        "In `a @ b`, the last size of `a` must equal the first size of `b`. Print both shapes: is "
        "one of them the wrong way round, or the order?",
    ),
    (
        "shapes do not fit",
        r"broadcast",
        "`*`, `+` and `-` work element by element, so the two shapes must agree. Print both. Did "
        "you mean the matrix product `@`, or does one of them have an entry too few?",
    ),
    (
        "shapes do not fit",
        r"cannot reshape|input array dimensions|same number of dimensions|zero-dimensional arrays",
        "The pieces do not fit the shape that this line asks for. Print the shape of each, and "
        "take sizes from the arguments.",
    ),
    (
        "array for a number",
        r"setting an array element with a sequence",
        "A place for one number is being given several. Is a sum missing, or are the rows unequal?",
    ),
    (
        "too many indices",
        r"too many indices|tuple index out of range|invalid index to scalar|^AxisError",
        "This line uses more dimensions than the array has. A vector has one index and one entry "
        "in its `shape`, and a number has none.",
    ),
    (
        "index out of range",
        r"^IndexError.*out of (?:bounds|range)",
        "The index is past the end. Python counts from 0, so the last is one less than the length. "
        "Does the loop run over the right size?",
    ),
    (
        "caret for a power",
        r"bitwise_xor|for \^",
        "In Python `^` is not a power. Write `**`.",
    ),
    (
        "brackets around a comparison",
        r"bitwise_(?:and|or)|for [&|]:",
        "`&` and `|` are worked out before `==` and `>`. Put each comparison in brackets.",
    ),
    (
        "fraction for a count",
        r"as a data type",
        "A shape goes in brackets of its own, as in `np.zeros((3, 1))`.",
    ),
    (
        "not a function",
        r"object is not callable",
        "Round brackets after a value try to call it. Is a `*` missing before them, should they be "
        "square, or has a variable taken the name of a function?",
    ),
    (
        "not an array",
        r"'(?:\w*function\w*|method|numpy\.ufunc)'",
        "A function is being used as if it were its result. Call it, with round brackets.",
    ),
    (
        "missing result",
        r"NoneType",
        "One of the values is `None`. That is what a function gives if it ends without `return`.",
    ),
    (
        "wrong arguments",
        r"required positional argument|positional arguments? but|unexpected keyword",
        "The call and the `def` do not agree on the arguments. Compare them one by one. A method "
        "has `self` first in its `def`, but not in a call.",
    ),
    (
        "list for an array",
        r"'list' object has no attribute|operand type.*'list'|multiply sequence|concatenate list",
        "A list does no arithmetic and has no shape. Turn it into an array with `np.array`.",
    ),
    (
        "number for an array",
        r"'(?:int|float|numpy\.float64)' (?:object )?(?:has no|is not (?:subscr|iter))|unsized",
        "This line treats a single number as if it were an array.",
    ),
    (
        "unknown name",
        r"^AttributeError: .* has no attribute '(\w{1,40})'",
        r"That object has nothing called `\1`. Check the spelling, and that it was set earlier.",
    ),
    (
        "fraction for a count",
        r"cannot be interpreted as an integer|only integers|must be of integer|indices must be int",
        "A size or an index must be a whole number. `/` always gives a float and `//` does not; a "
        "shape goes in brackets of its own.",
    ),
    (
        "wrong number of values",
        r"values to unpack|cannot unpack",
        "The number of names to the left of `=` is not the number of values to its right.",
    ),
    (
        "integer array",
        r"Cannot cast ufunc",
        "An array of integers cannot hold fractions. Make it one of floats first.",
    ),
    ("division by zero", r"^ZeroDivisionError", "A denominator is zero for this input."),
    (
        "overflow",
        r"^OverflowError|math domain error|expected a positive input",
        "The `math` module stops at a result that is too large, or at the log of zero or less.",
    ),
    ("singular matrix", r"Singular matrix", "This matrix has no inverse. Check how it is built."),
    ("endless recursion", r"^RecursionError", "The function keeps calling itself."),
]


def meaning(kind: str, message: str) -> tuple[str, str]:
    """The name of an error's cause and what it means, or two empty texts."""
    for name, pattern, text in MEANINGS:
        if match := re.search(pattern, f"{kind}: {message}"):
            return name, match.expand(text)
    return "", ""
