"""Imports point one way, and the light entry points stay light."""

import ast
import subprocess
import sys

import pytest

MAY_IMPORT = {
    "runtime": set(),
    "train": {"runtime", "train"},
    "export": {"runtime", "export"},
    "device_tests": {"runtime", "device_tests"},
    "device_tests/emulated": {"runtime", "export", "device_tests"},
}


def imported_parts(path):
    """Which parts of cauchynet a file imports by their full names; `cli` for the top of the package."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for top, part, *_ in (f"{prefix}{alias.name}.".split(".") for alias in node.names):
                if top == "cauchynet":
                    yield part if part in MAY_IMPORT else "cli"


def test_imports_point_one_way(repository):
    rules = {path: allowed for folder, allowed in MAY_IMPORT.items() for path in (repository / folder).rglob("*.py")}
    assert len(rules) > 30
    assert {str(path): wrong for path, allowed in rules.items() if (wrong := set(imported_parts(path)) - allowed)} == {}


@pytest.mark.parametrize(
    "statement", ["import cauchynet", "from cauchynet.cli.main import build_parser; build_parser()"]
)
def test_nothing_heavy_is_imported_until_it_is_used(statement):
    program = f"{statement}; import sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "numba", "pandas", "scipy", "sklearn", "matplotlib", "onnx", "pyarrow", "jinja2"} & set(loaded)


def test_every_command_has_help_and_a_place_in_the_reference(cli, repository):
    overview, reference = cli("--help").out, (repository / "docs/reference.md").read_text()
    for name in (path.stem for path in (repository / "src/cauchynet/cli/commands").glob("[a-z]*.py")):
        assert f"\n    {name}" in overview and f"cauchynet {name} " in reference
        assert cli(name, "--help").out.startswith(f"usage: cauchynet {name}")
