"""Prints the package's public interface, one item to a line. It reads the source, and runs none."""

import ast
from collections.abc import Iterator
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "siskin"
DEFINED: dict[str, ast.stmt] = {}


def name_of(node: ast.stmt) -> str | None:
    match node:
        case ast.ClassDef(name=name) | ast.FunctionDef(name=name):
            return name
        case ast.AnnAssign(target=ast.Name(id=name)) | ast.Assign(targets=[ast.Name(id=name)]):
            return name
    return None


def is_public(name: str | None) -> bool:
    return name is not None and (not name.startswith("_") or name.endswith("__"))


def members(node: ast.ClassDef) -> list[ast.stmt]:
    """With those of its private bases, since users see them as its own."""
    own = {name_of(member) for member in node.body}
    bases = [DEFINED[name] for name in map(ast.unparse, node.bases) if not is_public(name)]
    inherited = [it for base in bases if isinstance(base, ast.ClassDef) for it in members(base)]
    return [it for it in inherited if name_of(it) not in own] + node.body


def lines(node: ast.stmt, prefix: str = "") -> Iterator[str]:
    name = f"{prefix}{name_of(node)}"
    match node:
        case ast.ClassDef():
            bases = [base for base in map(ast.unparse, node.bases) if is_public(base)]
            yield f"class {name}({', '.join(bases)})".removesuffix("()")
            public = [member for member in members(node) if is_public(name_of(member))]
            overloaded = {name_of(member) for member in public if "@overload" in marks(member)}
            for member in public:
                if name_of(member) not in overloaded or "@overload" in marks(member):
                    yield from lines(member, f"{name}.")
        case ast.FunctionDef(args=arguments, returns=ast.expr() as returns):
            # A constructor with private arguments, or that only raises, is not for users.
            is_private = not all(is_public(it.arg) for it in arguments.args)
            if not is_private and not isinstance(node.body[0], ast.Raise):
                signature = f"def {name}({ast.unparse(arguments)}) -> {ast.unparse(returns)}"
                yield " ".join([*marks(node), signature])
        case ast.AnnAssign(annotation=ast.Name(id="TypeAlias"), value=ast.expr() as value):
            yield f"type {name} = {ast.unparse(value)}"
        case ast.AnnAssign():
            yield f"{name}: {ast.unparse(node.annotation)}"
        case _:
            yield prefix + ast.unparse(node)


def marks(node: ast.stmt) -> list[str]:
    decorators = node.decorator_list if isinstance(node, ast.FunctionDef) else []
    return [f"@{ast.unparse(it)}".replace("cached_", "") for it in decorators]


for path in sorted(PACKAGE.glob("*.py")):
    DEFINED |= {name: it for it in ast.parse(path.read_bytes()).body if (name := name_of(it))}
exported = DEFINED["__all__"]
assert isinstance(exported, ast.Assign)
for name in ast.literal_eval(exported.value):
    print(*lines(DEFINED[name]), sep="\n")
