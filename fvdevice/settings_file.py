"""Reads a YAML file into a Struct, or names the line, the key and the remedy.

YAML's own guesses at types are never used: it takes `1e-4` for text, `0403` for 259 and `no` for
false. The field's declared type decides what the text means.
"""

import difflib
import math
import re
import unicodedata
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import msgspec
import yaml
from msgspec import inspect

from fvdevice.errors import BadInput

MAX_FILE_BYTES = 64 * 1024
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NOTHING = {"", "~", "null"}

S = TypeVar("S", bound=msgspec.Struct)


def read_settings(path: Path, schema: type[S]) -> S:
    """Paths in the file count from the file's own folder."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        remedy = "Run as root" if isinstance(error, PermissionError) else "Check the path"
        raise BadInput("bad_settings", f"{path}: {error.strerror}. {remedy}.") from error
    if len(data) > MAX_FILE_BYTES:
        raise BadInput("bad_settings", f"{path} is over 64 KiB. Is it the right file?")
    try:
        root = yaml.compose(data, yaml.BaseLoader)
    except yaml.reader.ReaderError as error:
        message = f"{path}: unreadable character at position {error.position}. Save it as UTF-8."
        raise BadInput("bad_settings", message) from error
    except (yaml.YAMLError, RecursionError) as error:
        detail = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        remedy = "Write `key: value` with plain spaces, not tabs or no-break spaces."
        message = f"{path} is not YAML: {detail} {remedy}"
        raise BadInput("bad_settings", message) from error
    if root is None:
        raise BadInput("bad_settings", f"{path} holds no settings. Was it saved whole?")
    settings: S = _Setting(path, "", root).read(inspect.type_info(schema))
    return settings


class _Setting(msgspec.Struct, frozen=True):
    """One place in the file."""

    path: Path
    key: str
    node: yaml.Node

    def refuse(self, complaint: str) -> NoReturn:
        where = f"{self.path}, line {self.node.start_mark.line + 1}"
        raise BadInput("bad_settings", f"{where}: {self.key or 'the file'} {complaint}")

    def read(self, kind: inspect.Type) -> Any:
        if isinstance(kind, inspect.StructType):
            return self._section(kind)
        if not isinstance(self.node, yaml.ScalarNode):
            self.refuse("takes one value. Put it in quotes if it has brackets or a colon.")
        text = unicodedata.normalize("NFC", self.node.value.strip())
        match kind:
            case inspect.UnionType(types=(inner, inspect.NoneType())):
                return None if text.lower() in _NOTHING else self.read(inner)
            case inspect.IntType() | inspect.FloatType():
                return self._number(text, kind)
            case inspect.BoolType():
                return self._choice(text, _BOOLEANS)
            case inspect.LiteralType(values=values):
                return self._choice(text, {str(value).lower(): value for value in values})
        if not text:
            self.refuse("is empty. Give it a value, or remove the line.")
        if isinstance(kind, inspect.CustomType):
            return self.path.absolute().parent / Path(text).expanduser()
        return text

    def _section(self, kind: inspect.StructType) -> Any:
        if self.node.value == "":  # every key under it is commented out
            return kind.cls()
        if not isinstance(self.node, yaml.MappingNode):
            self.refuse("must hold `key: value` lines, with a space after each colon.")
        fields = {field.name: field.type for field in kind.fields}
        values: dict[str, Any] = {}
        for key_node, value_node in self.node.value:
            written = key_node.value if isinstance(key_node, yaml.ScalarNode) else "[...]"
            name = written.lower().replace("-", "_")
            key = _Setting(self.path, f"{self.key}.{written}".lstrip("."), key_node)
            if name in values:
                key.refuse("is given twice. Keep one of them.")
            if name not in fields:
                close = difflib.get_close_matches(name, fields, n=1)
                remedy = f"Did you mean {close[0]}?" if close else f"Use {', '.join(fields)}."
                key.refuse(f"is not a setting. {remedy}")
            values[name] = _Setting(self.path, key.key, value_node).read(fields[name])
        return kind.cls(**values)

    def _choice(self, text: str, choices: dict[str, Any]) -> Any:
        if text.lower() not in choices:
            self.refuse(f"cannot be {text!r}. Use one of {', '.join(choices)}.")
        return choices[text.lower()]

    def _number(self, text: str, kind: inspect.IntType | inspect.FloatType) -> float:
        whole = isinstance(kind, inspect.IntType)
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if whole and re.fullmatch(r"[1-9]\d{0,2}\.000", text):
            meanings = f"{text[:-4]} or {text.replace('.', '')}"
            self.refuse(f"cannot be {text!r}, which may mean {meanings}. Write it without the dot.")
        assert kind.ge is not None and kind.le is not None, "every number has a range"
        if not kind.ge <= number <= kind.le or (whole and not number.is_integer()):
            wanted = f"a {'whole ' * whole}number from {kind.ge} to {kind.le}"
            self.refuse(f"cannot be {text!r}. Give {wanted}, without commas or units.")
        return int(number) if whole else number
