"""A program in a real pseudo-terminal, and the screen that a user would see."""

import time

import pexpect
import pyte

PATIENCE = 60  # seconds until a wait fails; no passing test waits this long


class Terminal:
    """Type with `send`, `enter` and `paste`; look with `text`, `line` and `wait_for`.

    Use it as a context manager, so that the program ends with the test.
    """

    def __init__(self, argv, *, env, cwd, columns=100, rows=40):
        self.screen = pyte.Screen(columns, rows)
        self.raw = b""  # all that the program wrote, escape sequences included
        self._stream = pyte.ByteStream(self.screen)
        self.process = pexpect.spawn(
            str(argv[0]),
            [str(word) for word in argv[1:]],
            env={"TERM": "xterm-256color", "LANG": "C.UTF-8", **env},
            cwd=str(cwd),
            dimensions=(rows, columns),
        )
        self.process.delaybeforesend = None
        self.process.ptyproc.delayafterclose = 0.01
        # prompt_toolkit asks where the cursor is, and waits for the answer.
        self.screen.write_process_input = self.send

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        """Hang up, as closing the window does."""
        self.process.close(force=True)

    def send(self, keys):
        self.process.send(keys.encode())

    def enter(self, line=""):
        self.send(line + "\r")

    def control(self, letters):
        """Press Ctrl with each letter in turn."""
        self.send("".join(chr(ord(letter.upper()) ^ 0x40) for letter in letters))

    def paste(self, text):
        self.send(f"\x1b[200~{text}\x1b[201~")

    @property
    def text(self):
        return "\n".join(row.rstrip() for row in self.screen.display).rstrip()

    @property
    def line(self):
        """The row that the cursor is on."""
        return self.screen.display[self.screen.cursor.y].rstrip()

    def style_of(self, text):
        """The pyte cell (`fg`, `bg`, `bold`, ...) at the start of the last place that shows `text`."""
        y, row = [(y, row) for y, row in enumerate(self.screen.display) if text in row][-1]
        return self.screen.buffer[y][row.rindex(text)]

    def wait_for(self, expected):
        """Read until the screen shows a string, or until a function of no arguments is true."""
        holds = expected if callable(expected) else lambda: expected in self.text
        deadline = time.monotonic() + PATIENCE
        while not holds():
            if time.monotonic() > deadline or not (self._read() or holds()):
                raise AssertionError(f"Waited in vain for {expected!r}. The screen:\n{self.text}")

    def wait_for_exit(self):
        """Read to the end of the output, and return the exit code."""
        self.wait_for(lambda: self.process.flag_eof)
        return self.process.wait()

    def _read(self):
        """Show what has arrived. False once the program has closed the terminal."""
        try:
            data = self.process.read_nonblocking(65536, timeout=0.05)
        except pexpect.TIMEOUT:
            return True
        except pexpect.EOF:
            return False
        self.raw += data
        self._stream.feed(data)
        return True
