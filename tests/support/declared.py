"""The flags and configuration keys that the build declares. `tenon` is the fixture."""

import json
import re

from support.paths import ROOT

FLAG = re.compile(r"(?<![\w-])--?[a-z][\w-]*")

_CORE_SOURCE = ROOT / "core/runtime/config.cpp"
_CORE_KEY = re.compile(r'\{"(\w+)", "(\w+)", KeyScope::(\w+), KeyType::\w+,\s*"([^"]*)"')
_KEYS_OF_EVERY_BACKEND = {"disabled", "init_timeout_ms"}


def commands(tenon):
    listing = tenon("--help").stdout.partition("Subcommands:")[2]
    return re.findall(r"^  ([\w-]+)", listing, re.MULTILINE)


def declared_flags(tenon, command):
    """The flags of `--help`, by the title of their group."""
    groups = re.findall(r"^(\w.*):\n((?: .*\n)+)", tenon(command, "--help").stdout, re.MULTILINE)
    return {
        title: set(FLAG.findall(" ".join(re.findall(r"^  (-\S+)", lines, re.MULTILINE))))
        for title, lines in groups
    }


def core_keys():
    """Each key's scope and default. The library does not list them, so its source is read."""
    found = _CORE_KEY.findall(_CORE_SOURCE.read_text())
    return {f"{section}.{key}": (scope, default) for section, key, scope, default in found}


def plugin_defaults(tenon):
    """Each key's default. Those that every backend has are under the section BACKEND."""
    defaults = {}
    for library in json.loads(tenon("plugins", "--json").stdout)["libraries"]:
        defaults |= {option["key"]: option["default"] for option in library["options"]}
        for backend in library["backends"]:
            for option in backend["options"]:
                key = option["key"]
                section = "BACKEND" if key in _KEYS_OF_EVERY_BACKEND else backend["name"]
                defaults[key if "." in key else f"{section}.{key}"] = option["default"]
    return defaults
