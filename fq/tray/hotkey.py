"""Ctrl-Shift-Space, whichever window has the keyboard."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from fq.core.errors import FqError

NAME = "Ctrl-Shift-Space"


def listen_for_hotkey(pressed: Callable[[], None]) -> None:
    """`pressed` is called in another thread. Raises if the key cannot be had."""
    if sys.platform == "darwin":
        from pynput.keyboard import GlobalHotKeys

        GlobalHotKeys({"<ctrl>+<shift>+<space>": pressed}).start()
    elif os.environ.get("WAYLAND_DISPLAY") or not os.environ.get("DISPLAY"):
        raise FqError("Wayland lets no program take a key. Bind one to `fq tray --new-chat` in the desktop's settings.")
    else:
        _grab_on_x11(pressed)


def _grab_on_x11(pressed: Callable[[], None]) -> None:
    from Xlib import XK, X
    from Xlib.display import Display
    from Xlib.error import BadAccess, CatchError, ConnectionClosedError

    display, taken = Display(), CatchError(BadAccess)
    key, root = display.keysym_to_keycode(XK.XK_space), display.screen().root
    # Caps Lock and Num Lock count as modifiers, so each state of them is a grab of its own.
    for locks in (0, X.LockMask, X.Mod2Mask, X.LockMask | X.Mod2Mask):
        root.grab_key(key, X.ControlMask | X.ShiftMask | locks, False, X.GrabModeAsync, X.GrabModeAsync, onerror=taken)
    display.sync()
    if taken.get_error():
        raise FqError(
            f"Another program has {NAME}. Bind another key to `fq tray --new-chat` in the desktop's settings."
        )

    def read() -> None:
        released = 0
        with suppress(ConnectionClosedError):
            while event := display.next_event():
                if event.type == X.KeyRelease:
                    released = event.time
                elif event.type == X.KeyPress and event.time != released:  # a held key repeats as such pairs
                    pressed()

    threading.Thread(target=read, daemon=True).start()
