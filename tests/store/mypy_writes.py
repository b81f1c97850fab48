"""A mypy plugin that checks `tx.insert`, `tx.update` and `tx.rows` against the table written.

It imports the tables, so they stay the one declaration of what may be stored.
"""

import hashlib
import importlib
import re
import sys
from enum import EnumType
from functools import cache
from pathlib import Path

from mypy import errorcodes, nodes, types
from mypy.plugin import Plugin

ROOT = Path(__file__).parents[2]
WRITES = {f"core.store.transaction.Tx.{name}" for name in ("insert", "update", "rows")}
DECLARES = re.compile(r"\b(records|declare|numbered|Table)\(")


class TypedWrites(Plugin):
    def get_method_hook(self, fullname):
        return check if fullname in WRITES else None

    def report_config_data(self, ctx):
        """A module that writes is checked again when a table changes, though its type does not."""
        path = Path(ctx.path)
        is_writer = ctx.id.startswith("core.") and path.is_file() and "tx." in path.read_text()
        return schema_digest() if is_writer else None


def plugin(version):
    return TypedWrites


@cache
def schema_digest():
    paths = [ROOT / "core/store/schema.py", *sorted(ROOT.glob("core/*/tables.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


@cache
def load_declarations():
    """A column learns its enum when the module of its record is imported."""
    sys.path.insert(0, str(ROOT))
    for path in ROOT.glob("core/*/*.py"):
        if DECLARES.search(path.read_text()):
            importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))


def writable(target):
    """The names that a table or an UPDATE takes, each with its declared type if it has one."""
    from sqlalchemy import BindParameter, Table, Update
    from sqlalchemy.sql.visitors import iterate

    load_declarations()
    module, _, name = target.fullname.rpartition(".")
    found = getattr(importlib.import_module(module), name)
    if isinstance(found, Table):
        return {column.key: column.info.get("type") for column in found.c}
    if isinstance(found, Update):
        bound = {each.key: None for each in iterate(found) if isinstance(each, BindParameter)}
        return bound | {column.key: column.info.get("type") for column in found.table.c}
    return None


def check(ctx):
    target = ctx.args[0][0] if ctx.args[0] else None
    is_global = isinstance(target, nodes.RefExpr) and target.fullname.startswith("core.")
    try:
        allowed = is_global and writable(target)
    except Exception as error:  # mypy's other errors will say more than a crash would.
        ctx.api.fail(f"The tables cannot be imported: {error!r}", ctx.context)
        allowed = None
    if allowed:
        for name, given in keywords(ctx):
            if name not in allowed:
                message = f'"{target.name}" has no column "{name}"'
                ctx.api.fail(message, ctx.context, code=errorcodes.CALL_ARG)
            elif (kind := allowed[name]) and not fits(given, kind):
                what = "the enum" if isinstance(kind, EnumType) else "the record"
                message = f'"{name}" takes {what} "{kind.__name__}", not "{given}"'
                ctx.api.fail(message, ctx.context, code=errorcodes.ARG_TYPE)
    return ctx.default_return_type


def keywords(ctx):
    """Each keyword of the call with its type, also those that `**` spreads."""
    for name, value, given in zip(ctx.arg_names[-1], ctx.args[-1], ctx.arg_types[-1], strict=True):
        given = types.get_proper_type(given)
        if name:
            yield name, given
        elif isinstance(given, types.TypedDictType):
            yield from given.items.items()
        elif isinstance(value, nodes.CallExpr) and getattr(value.callee, "name", "") == "_asdict":
            record = types.get_proper_type(ctx.api.lookup_type(value.callee.expr))
            names = record.partial_fallback.type.metadata["namedtuple"]["fields"]
            yield from zip(names, record.items, strict=True)
        elif literal := assigned_dict(ctx, value):
            yield from ((key.value, ctx.api.lookup_type(item)) for key, item in literal.items)
        else:
            ctx.api.fail("These fields cannot be checked. Pass them as keywords", ctx.context)


def assigned_dict(ctx, name):
    """The literal that the enclosing function gives to this variable."""
    for statement in ctx.api.scope.current_function().body.body:
        match statement:
            case nodes.AssignmentStmt(
                lvalues=[nodes.NameExpr() as left], rvalue=nodes.DictExpr() as literal
            ) if left.node is getattr(name, "node", None):
                return literal
    return None


def fits(given, kind):
    match types.get_proper_type(given):
        case types.UnionType(items=members):
            return all(fits(member, kind) for member in members)
        case (
            types.LiteralType(fallback=instance)
            | types.TupleType(partial_fallback=instance)
            | (types.Instance() as instance)
        ):
            return instance.type.has_base(f"{kind.__module__}.{kind.__qualname__}")
        case other:
            return isinstance(other, types.NoneType | types.AnyType)
