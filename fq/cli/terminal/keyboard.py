"""The controlling terminal's keys, read without blocking the run's output."""

import codecs
import copy
import os
import select
import termios
from contextlib import suppress

ESCAPE = "\x1b"
SHIFT_TAB = "\x1b[Z"
# An Esc with nothing after it for this long is the key itself, and not the start of an arrow key.
ESCAPE_SECONDS = 0.05


class Keyboard:
    """Echo is off throughout. Unless it is `reading`, keys stay where they are, for the shell to get."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._original = termios.tcgetattr(descriptor)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.reading = False

    @classmethod
    def open(cls) -> "Keyboard | None":
        """None if there is no terminal, or this process is in its background."""
        try:
            descriptor = os.open("/dev/tty", os.O_RDWR)
        except OSError:
            return None
        if os.tcgetpgrp(descriptor) == os.getpgrp():
            return cls(descriptor)
        os.close(descriptor)
        return None

    def close(self) -> None:
        with suppress(termios.error, OSError):
            if os.tcgetpgrp(self._descriptor) == os.getpgrp():  # else the shell has set a mode of its own
                self._mark_pastes(False)
                termios.tcsetattr(self._descriptor, termios.TCSANOW, self._original)
        os.close(self._descriptor)

    def fileno(self) -> int:
        return self._descriptor

    def set_reading(self, reading: bool) -> None:
        mode = copy.deepcopy(self._original)
        mode[3] &= ~(termios.ECHO | (termios.ICANON | termios.IEXTEN if reading else 0))
        if reading:
            mode[0] &= ~termios.ICRNL
            mode[6][termios.VMIN], mode[6][termios.VTIME] = 1, 0
        with suppress(termios.error, OSError):
            termios.tcsetattr(self._descriptor, termios.TCSANOW, mode)
            self._mark_pastes(reading)
        self.reading = reading

    def read(self) -> str:
        """What has been typed, without waiting for more. The Esc key alone comes as `ESCAPE`."""
        keys = ""
        while select.select([self._descriptor], [], [], ESCAPE_SECONDS * keys.endswith(ESCAPE))[0]:
            if not (data := os.read(self._descriptor, 65536)):
                raise BrokenPipeError  # the terminal has hung up
            keys += self._decoder.decode(data)
        return keys

    def _mark_pastes(self, on: bool) -> None:
        if on != self.reading and os.environ.get("TERM") != "dumb":
            os.write(self._descriptor, b"\x1b[?2004h" if on else b"\x1b[?2004l")
