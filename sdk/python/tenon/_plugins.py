"""Finds the plugins that other Python packages bring."""

import importlib.util

from tenon._reports import logger

ENTRY_POINT_GROUP = "tenon.plugins"


def plugin_folders() -> list[str]:
    """Each entry point names a package, whose folder holds plugins."""
    from importlib.metadata import entry_points  # slow to import, and not always needed

    folders: list[str] = []
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        try:
            spec = importlib.util.find_spec(entry.module)
        except Exception as error:  # another package's fault must not stop every load
            logger.warning("the plugin package '%s' is skipped: %r", entry.value, error)
            continue
        if spec is None or not spec.submodule_search_locations:
            logger.warning("the plugin package '%s' is skipped: it is no package", entry.value)
        else:
            folders += spec.submodule_search_locations
    return folders
