"""The controlling terminal's keys, read a line at a time without blocking the run's output."""

import codecs
import copy
import os
import re
import termios
from contextlib import suppress

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|O.|.?)")


class Keyboard:
    """Echo is off throughout. Unless it is `reading`, keys stay where they are, for the shell to get."""

    def __init__(self, descriptor: int, reading: bool) -> None:
        self._descriptor = descriptor
        self._original = termios.tcgetattr(descriptor)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.reading = reading
        self.typed = ""

    @classmethod
    def open(cls, reading: bool) -> "Keyboard | None":
        """None if there is no terminal, or this process is in its background."""
        try:
            descriptor = os.open("/dev/tty", os.O_RDWR)
        except OSError:
            return None
        if os.tcgetpgrp(descriptor) == os.getpgrp():
            return cls(descriptor, reading)
        os.close(descriptor)
        return None

    def __enter__(self) -> "Keyboard":
        self.set_reading(self.reading)
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(termios.error):
            termios.tcsetattr(self._descriptor, termios.TCSANOW, self._original)
        os.close(self._descriptor)

    def fileno(self) -> int:
        return self._descriptor

    def set_reading(self, reading: bool) -> None:
        self.reading = reading
        mode = copy.deepcopy(self._original)
        mode[3] &= ~(termios.ECHO | (termios.ICANON if reading else 0))
        if reading:
            mode[6][termios.VMIN], mode[6][termios.VTIME] = 1, 0
        with suppress(termios.error):
            termios.tcsetattr(self._descriptor, termios.TCSANOW, mode)

    def discard_pending(self) -> None:
        termios.tcflush(self._descriptor, termios.TCIFLUSH)

    def read(self) -> list[str] | None:
        """The lines that these keys complete. None for Ctrl-D on an empty line."""
        if not (data := os.read(self._descriptor, 65536)):
            raise BrokenPipeError  # the terminal has hung up
        lines = []
        for key in _ESCAPES.sub("", self._decoder.decode(data)):
            if key in "\r\n":
                lines.append(self.typed)
                self.typed = ""
            elif key == "\x04" and not self.typed:
                return None
            elif key in "\x7f\x08\x15\x17":
                by_word = self.typed[: self.typed.rstrip().rfind(" ") + 1]
                self.typed = {"\x15": "", "\x17": by_word}.get(key, self.typed[:-1])
            elif key.isprintable():
                self.typed += key
        return lines
