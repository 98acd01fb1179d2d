"""The exceptions and the log. The native module calls `error_type` and `log`."""

import logging
import re

logger = logging.getLogger("tenon")


class Error(RuntimeError):
    """Any failure in Tenon, except for a lack of memory, which is a MemoryError."""

    def __str__(self) -> str:
        # A message may quote a name from a model, which must not steer a terminal or forge a line.
        message = re.sub("\n(?!  )", "\n  ", super().__str__())
        return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in message)


class InvalidArgumentError(Error, ValueError):
    """The caller's input, options or configuration."""


class InvalidModelError(Error):
    """A missing, damaged or inconsistent model."""


class UnsupportedError(Error):
    """It is valid, but nothing here can do it."""


class UnavailableError(Error):
    """A plugin, driver or device is absent."""


class DeviceError(Error):
    """A device or its driver failed."""


class CancelledError(Error):
    """The run was told to stop."""


class LimitError(Error):
    """Past a key of [limits], which the user may raise."""


# By the numbers of tenon/types.h.
_ERROR_TYPES: dict[int, type[Exception]] = {
    1: InvalidArgumentError,
    2: InvalidModelError,
    3: UnsupportedError,
    4: UnavailableError,
    5: MemoryError,
    6: DeviceError,
    7: CancelledError,
    9: LimitError,
}
for _type in (Error, *Error.__subclasses__()):
    _type.__module__ = "tenon"  # their public names, for tracebacks and pickles

LOG_LEVELS = (logging.DEBUG, logging.INFO, logging.WARNING, logging.ERROR, logging.CRITICAL)


def error_type(code: int) -> type[Exception]:
    return _ERROR_TYPES.get(code, Error)


def log(level: int, message: str) -> None:
    logger.log(LOG_LEVELS[level], "%s", message)
