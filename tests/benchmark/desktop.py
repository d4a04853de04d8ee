"""A real dunst, on a screen and a session bus of its own."""

import time
from queue import Queue
from threading import Thread

from .home import Home


class Desktop:
    def __init__(self, home: Home) -> None:
        self.home = home
        address = home.environment["DBUS_SESSION_BUS_ADDRESS"]
        self._first_line("dbus-daemon", "--session", f"--address={address}", "--print-address")
        screen = self._first_line("Xvfb", "-displayfd", "1", "-nolisten", "tcp")
        dunst = home.command("dunst", "-print")
        dunst.environment = {**home.environment, "DISPLAY": f":{screen}"}
        self.dunst = home.start(dunst)
        self.toasts: Queue[tuple[str, float]] = Queue()
        Thread(target=self._listen, daemon=True).start()
        home.command("gdbus", "wait", "-et", "60", "org.freedesktop.Notifications").output()

    def arrival_of(self, words: str) -> float:
        """When dunst printed the next toast with this in its title, by `time.perf_counter`."""
        while True:
            title, arrival = self.toasts.get(timeout=60)
            if words in title:
                return arrival

    def clear(self) -> None:
        """The pauses let dunst finish drawing."""
        time.sleep(0.05)
        self.home.command("dunstctl", "close-all").output()
        time.sleep(0.05)

    def _listen(self) -> None:
        for line in self.dunst.stdout or ():
            if line.lstrip().startswith("summary:"):
                self.toasts.put((line, time.perf_counter()))

    def _first_line(self, *words: str) -> str:
        return next(self.home.start(self.home.command(*words)).stdout or iter(())).strip()
