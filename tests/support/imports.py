"""Which of our modules each of them imports: at its top, inside a function, for types only, or by `import_module`."""

import ast
from fnmatch import fnmatchcase
from importlib.util import resolve_name

FOLDERS = {"src/cauchynet": "cauchynet"} | {
    name: f"cauchynet.{name}" for name in ("runtime", "train", "export", "device_tests")
}
OPEN = "*"  # stands for a part of a name that is only known when the code runs


def source_files(repository):
    """By module name."""
    return {
        ".".join([package, *path.relative_to(repository / folder).with_suffix("").parts]).removesuffix(
            ".__init__"
        ): path
        for folder, package in FOLDERS.items()
        for path in (repository / folder).rglob("*.py")
    }


def imported_by(source, module, package, modules):
    """The ones among `modules` that the source may import, but for what it does only when it is run as a script."""
    tree = ast.parse(source)
    tree.body = [node for node in tree.body if not ast.unparse(node).startswith("if __name__ == '__main__'")]
    known, patterns = {"__name__": module, "__package__": package}, set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            patterns |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            patterns |= {name if (name := f"{base}.{alias.name}") in modules else base for alias in node.names}
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
            patterns |= {resolve_name(name, package) for name in _spellings(node.args[0], known)}
    return {other for other in modules if other != module and any(fnmatchcase(other, each) for each in patterns)}


def _spellings(node, known):
    if isinstance(node, ast.Constant):
        return [node.value]
    if isinstance(node, ast.IfExp):
        return _spellings(node.body, known) + _spellings(node.orelse, known)
    if isinstance(node, ast.JoinedStr):
        return ["".join(_spellings(part, known)[0] for part in node.values)]
    if isinstance(node, ast.FormattedValue):
        return _spellings(node.value, known)
    return [known.get(ast.unparse(node), OPEN)]


def import_graph(repository):
    files = source_files(repository)
    return {
        module: imported_by(
            path.read_text(), module, module if path.name == "__init__.py" else module.rpartition(".")[0], files
        )
        for module, path in files.items()
    }
