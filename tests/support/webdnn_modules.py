"""Imports parts of WebDNN 1.2's converter, which predates Python 3.10."""

import collections.abc
import importlib
import sys
import types
import warnings

import pytest


def webdnn_module(name):
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="ignore"):
        patch.setattr(collections, "Collection", collections.abc.Collection, raising=False)
        patch.setitem(sys.modules, "pkg_resources", types.ModuleType("pkg_resources"))
        return importlib.import_module(f"webdnn.{name}")
