"""Split a factor's Python code into the data columns it reads and the names it borrows."""

import ast
import builtins
import copy
import unicodedata
from typing import Any, Self

import cloudpickle
import numpy as np
import patsy.builtins

from ..errors import InputError
from .stateful import Stateful
from .table import Table, no_such_column

_DEFAULTS = {"np": np} | {name: getattr(patsy.builtins, name) for name in patsy.builtins.__all__}
_GAP_HANDLERS = {"fillna", "isna", "isnull", "notna", "notnull", "isnan", "nan_to_num"}


def column_alias(position: int) -> str:
    return f"_column{position}"


class Code:
    """A factor's code, with its columns renamed `_column0`, `_column1`, ... and C() taken off.

    It keeps only the caller's names that it uses, and does not change once it is fitted.
    """

    def __init__(self, text: str, table: Table, env: patsy.EvalEnvironment) -> None:
        self.text = text
        tree = _parse(text)
        self.order: list[Any] | None = None
        self.reference: Any = None
        self.categorical = _calls(tree, "C")
        if isinstance(tree, ast.Call) and self.categorical:
            tree = self._unwrap(tree, env)
        nodes = list(ast.walk(tree))
        words = {getattr(node, "attr", None) or getattr(node, "id", None) for node in nodes}
        self.handles_missing = not words.isdisjoint(_GAP_HANDLERS)
        resolver = _Resolver(nodes, table, env)
        tree = resolver.visit(tree)
        self.source = ast.unparse(tree)
        self.variables = tuple(resolver.columns)
        self.borrowed = resolver.borrowed
        self.is_variable = isinstance(tree, ast.Name)
        # Code that handles text must be given text, even text that spells numbers.
        self.wants_text = (self.categorical and self.is_variable) or any(
            map(_on_text, ast.walk(tree))
        )
        if not self.variables:
            raise InputError(
                f"{text!r} reads no column of the data. Add it to the data as a column."
            )

    @classmethod
    def restored(
        cls,
        text: str,
        source: str,
        variables: tuple[str, ...],
        borrowed: dict[str, Any],
        handles_missing: bool,
    ) -> Self:
        """Code that was fitted before, with only what it needs to run. Check `source` first."""
        code = cls.__new__(cls)
        code.text, code.source, code.variables = text, source, variables
        code.borrowed, code.handles_missing = borrowed, handles_missing
        return code

    def run(self, columns: list[Any]) -> Any:
        scope = self.borrowed | {column_alias(i): column for i, column in enumerate(columns)}
        with np.errstate(all="ignore"):
            return eval(self.source, scope)

    def __getstate__(self) -> dict[str, Any]:
        """cloudpickle carries what pickle cannot: modules, lambdas and local functions."""
        try:
            return vars(self) | {"borrowed": cloudpickle.dumps(self.borrowed)}
        except Exception as error:
            raise InputError(
                f"The term {self.text!r} uses something that cannot be pickled ({error}). Define "
                "its functions at the top of a module, or compute the term as a column."
            ) from None

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, borrowed=cloudpickle.loads(state["borrowed"]))

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def _unwrap(self, call: ast.Call, env: patsy.EvalEnvironment) -> ast.expr:
        arguments = dict(zip(("data", "contrast", "levels"), call.args, strict=False))
        arguments.update((str(keyword.arg), keyword.value) for keyword in call.keywords)
        data = arguments.pop("data", None)
        if data is None or not arguments.keys() <= {"contrast", "levels"}:
            raise InputError(f"{self.text!r}: C() takes a variable, then contrast= and levels=.")
        env = env.with_outer_namespace(_DEFAULTS)
        try:
            options = {key: env.eval(ast.unparse(node)) for key, node in arguments.items()}
            self.order = None if options.get("levels") is None else list(options["levels"])
        except Exception as error:
            raise InputError(f"{self.text!r} cannot be evaluated: {error}") from error
        self.reference = getattr(options.get("contrast"), "reference", None)
        return data


class _Resolver(ast.NodeTransformer):
    def __init__(self, nodes: list[ast.AST], table: Table, env: patsy.EvalEnvironment) -> None:
        self.table = table
        self.namespace = env.namespace
        self.columns: dict[str, str] = {}
        self.borrowed: dict[str, Any] = {}
        self.local = {node.arg for node in nodes if isinstance(node, ast.arg)} | {
            node.id for node in nodes if isinstance(node, ast.Name) and type(node.ctx) is ast.Store
        }

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if _calls(node, "Q") and len(node.args) == 1:
            argument = node.args[0]
            if isinstance(argument, ast.Name):
                return self._column(str(self._look_up(argument.id)))
            if isinstance(argument, ast.Constant):
                return self._column(str(argument.value))
        if not isinstance(node.func, ast.Name) or node.func.id in self.local:
            return self.generic_visit(node)
        # What is called is never a column, so that columns may be named C, I or log.
        name = node.func.id
        function = self._look_up(name, called=True)
        if hasattr(function, "__patsy_stateful_transform__"):
            function = Stateful(name, function.__patsy_stateful_transform__)
            name = f"_stateful{len(self.borrowed)}"
        self.borrowed[name] = function
        arguments = [self.visit(argument) for argument in node.args]
        return ast.Call(ast.Name(name), arguments, [self.visit(k) for k in node.keywords])

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id in self.local:
            return node
        if node.id in self.table:
            return self._column(node.id)
        for name in self.table.names:
            # Python normalises identifiers: the micro sign becomes a Greek mu.
            if not name.isascii() and unicodedata.normalize("NFKC", name) == node.id:
                return self._column(name)
        value = self._look_up(node.id)
        shape = getattr(value, "shape", ())  # a module's or a class's is not a tuple
        if isinstance(shape, tuple) and shape[:1] == (len(self.table),):
            raise InputError(
                f"{node.id!r} is an array of yours and not a column of the data, so it could not "
                "follow the rows of new data. Add it to the data as a column."
            )
        if isinstance(value, list | dict | set | np.ndarray):
            value = copy.copy(value)
        self.borrowed[node.id] = value
        return node

    def _column(self, name: str) -> ast.Name:
        return ast.Name(self.columns.setdefault(name, column_alias(len(self.columns))))

    def _look_up(self, name: str, called: bool = False) -> Any:
        for scope in (self.namespace, _DEFAULTS, vars(builtins)):
            if name in scope and (not called or callable(scope[name])):
                return scope[name]
        if called:
            hint = f"Write np.{name}." if hasattr(np, name) else "Define or import it first."
            raise InputError(f"The formula calls {name!r}, which is not a known function. {hint}")
        raise no_such_column(name, self.table.names)


def _parse(text: str) -> ast.expr:
    try:
        tree = ast.parse(text, mode="eval").body
    except SyntaxError:
        raise InputError(
            f"{text!r} is neither a column nor valid Python. Join terms with '+', and write an "
            "unusual column name as Q('its name'); powers are written I(x**2)."
        ) from None
    for node in ast.walk(tree):
        is_caret = isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitXor)
        if is_caret and not any(isinstance(n, ast.Compare) for n in ast.iter_child_nodes(node)):
            power = ast.unparse(node).replace(" ^ ", "**")
            raise InputError(f"'^' is not a power in a formula. Write I({power}).")
    return tree


def _calls(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == name


def _on_text(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute):
        return node.attr == "str"
    compares = isinstance(node, ast.Compare) or (
        isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("isin", "map", "eq")
    )
    return compares and any(isinstance(getattr(n, "value", None), str) for n in ast.walk(node))
