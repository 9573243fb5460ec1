"""The icon with the number of waiting runs, its menu, and its notifications."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QObject, QRect, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QApplication, QMenu, QSystemTrayIcon

from fq.client import Client, FqError
from fq.core.text import harmless, one_line
from fq.protocol.overview import GetOverview, RunCard
from fq.protocol.runs import RunChanged, Watch
from fq.tray import hotkey
from fq.tray.pages import Pages
from fq.wording.calls import about_call

LISTED = 10
RETRY_SECONDS = 5
ICON_PIXELS = 64


class Launcher(QObject):
    # Threads speak to the widgets only through these.
    waiting_changed, failed = Signal(int, list), Signal(str)

    def __init__(self, client: Client, pages: Pages) -> None:
        super().__init__()
        self._client, self._pages = client, pages
        self._told: set[str] = set()
        self._last_told = "/"
        self._menu, self._icon = QMenu(), QSystemTrayIcon(self)
        self._icon.setContextMenu(self._menu)
        self._icon.messageClicked.connect(lambda: self.open(self._last_told))
        self._icon.activated.connect(self._clicked)
        self.waiting_changed.connect(self._show)
        self.failed.connect(self._complain)
        self._show(0, [])
        self._icon.show()
        threading.Thread(target=self._watch, daemon=True).start()

    def open(self, path: str) -> None:
        def work() -> None:
            try:
                self._pages.open(path)
            except FqError as error:
                self.failed.emit(str(error))

        threading.Thread(target=work, daemon=True).start()

    def _watch(self) -> None:
        complaint = ""
        while True:
            try:
                cursor, complaint = self._read(), ""
                for frame in self._client.stream(Watch(since=time.time(), cursor=cursor)).frames():
                    # One reading covers a burst of changes.
                    if isinstance(frame, RunChanged) and (frame.cursor or 0) > cursor:
                        cursor = self._read()
            except FqError as error:
                if complaint != (complaint := str(error)):
                    self.failed.emit(complaint)
                time.sleep(RETRY_SECONDS)

    def _read(self) -> int:
        overview = self._client.send(GetOverview(limit=0))
        self.waiting_changed.emit(overview.waiting, [run for run in overview.unfinished if run.needs_user])
        return overview.cursor

    def _show(self, count: int, waiting: Sequence[RunCard]) -> None:
        self._icon.setIcon(_icon_with(count))
        self._icon.setToolTip(f"fq: {count} waiting" if count else "fq")
        self._menu.clear()
        for run in waiting[:LISTED]:
            label = f"{os.path.basename(run.workspace)}: {_need(run)}".replace("&", "&&")
            self._menu.addAction(harmless(one_line(label, 70)), partial(self.open, f"/runs/{run.id}"))
        self._menu.addSeparator()
        self._menu.addAction("Inbox", partial(self.open, "/"))
        self._menu.addAction(f"New chat ({hotkey.NAME})", partial(self.open, "/new"))
        self._menu.addAction("Quit", QApplication.quit)
        needs = {run.approval.id if run.approval else run.id: run for run in waiting}
        if new := [run for need, run in needs.items() if need not in self._told]:
            self._notify(new)
        self._told = set(needs)

    def _notify(self, runs: Sequence[RunCard]) -> None:
        run, several = runs[0], len(runs) > 1
        self._last_told = "/" if several else f"/runs/{run.id}"
        title = f"{len(runs)} runs need you" if several else f"A run in {os.path.basename(run.workspace)} needs you"
        body = harmless(one_line(_need(run), 160))
        # Linux's notification servers read markup in a body, links and images included.
        self._icon.showMessage(harmless(title), body.replace("<", "‹") if sys.platform == "linux" else body)

    def _complain(self, message: str) -> None:
        self._icon.showMessage("fq", message, QSystemTrayIcon.MessageIcon.Warning)

    def _clicked(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason == QSystemTrayIcon.ActivationReason.Trigger and sys.platform != "darwin":  # there it opens the menu
            self.open("/")


def run_launcher(client: Client, remark: Callable[[str], object]) -> None:
    application, pages = QApplication(["fq"]), Pages(client.context.env)
    application.setQuitOnLastWindowClosed(False)
    launcher = Launcher(client, pages)
    if not QSystemTrayIcon.isSystemTrayAvailable():
        remark("This desktop shows no tray icons at present. GNOME needs its AppIndicator extension.")
    try:
        hotkey.listen_for_hotkey(partial(launcher.open, "/new"))
        remark(f"{hotkey.NAME} opens a new chat.")
    except FqError as error:
        remark(str(error))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: application.quit())
    # Python runs a signal's handler only when it gets to run.
    timer = QTimer()
    timer.timeout.connect(lambda: None)
    timer.start(500)
    application.exec()
    pages.stop_own_server()


def _need(run: RunCard) -> str:
    if not (asked := run.approval):
        return "it needs a resume"
    return (
        asked.question
        or asked.command
        or (f"{asked.tool} {about_call(asked.args)}" if asked.kind == "tool" else asked.reason)
    )


def _icon_with(count: int) -> QIcon:
    image, box = QPixmap(ICON_PIXELS, ICON_PIXELS), QRect(2, 2, ICON_PIXELS - 4, ICON_PIXELS - 4)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor("#f2b824" if count else "#2f62d9"))
        painter.drawRoundedRect(box, 14, 14)
        font = painter.font()
        font.setBold(True)
        font.setPixelSize(46 if 0 < count < 10 else 36)
        painter.setFont(font)
        painter.setPen(QColor("black" if count else "white"))
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, str(min(count, 99)) if count else "fq")
    return QIcon(image)
