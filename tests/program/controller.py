"""A stand-in for GRBL 1.1 or Marlin on a pseudo-terminal, which turns the loudspeaker of a stand-in card."""

import os
import re
import select
import termios
import threading
import time
import tty
from typing import Callable

from card import Card


class Controller(threading.Thread):
    """Use in a `with` block, and give pinna `--turntable` with `spec`.

    As on the real boards, `ok` means queued, and opening the port restarts the firmware, which then takes the arm's
    place for X = 0. While a move lasts the loudspeaker is halfway. `on_move` maps the number of a move, from 1, to a
    function that is called halfway through it, such as `Controller.alarm`.

    `settings` are GRBL's by number, and start as a sweep needs them; Marlin takes its steps and speed from them too.
    `boot_s` makes it FluidNC, which logs for that long, deaf, before it greets.
    """

    def __init__(
        self,
        card: Card,
        arm_deg: float = 0,
        marlin: bool = False,
        units_per_deg: float = 1,
        restarts: bool = True,
        move_s: Callable[[float], float] = lambda travel_deg: 0.005,
        settings: dict[int, float] | None = None,
        boot_s: float = 0,
    ) -> None:
        super().__init__()
        self.card, self.marlin, self.units_per_deg = card, marlin, units_per_deg
        self.restarts, self.move_s = restarts, move_s
        self.settings = {1: 255, 13: 0, 20: 0, 22: 0, 100: 1000, 110: 30000, 120: 1000} | (settings or {})
        self.boot_s, self.lists_settings, self.fewest_steps = boot_s, True, 6 if marlin else 1
        self.on_move: dict[int, Callable[["Controller"], object]] = {}
        self.visited: list[float] = []
        self.goal_deg: float | None = None
        self.arrival_s, self.moves, self.halts = 0.0, 0, 0
        self.locked = self.dwelling = self.connected = self.closing = False
        self.blank = True  # its EEPROM, of which GRBL complains once
        self.late_lines: list[str] = []  # from the rest of Marlin's start-up
        self.lowest_x = -1e9  # Marlin's software endstop, to which it clips a move without a word
        self.asked_x = 0.0  # which Marlin reports, wherever the motor is
        self.put(arm_deg)
        self.machine_zero_deg, self.work_zero_x, self.line = arm_deg - 7 * (not restarts), 0.0, ""
        self.port, other_end = os.openpty()
        tty.setraw(other_end)
        self.spec = "gcode:" + os.ttyname(other_end)
        os.close(other_end)

    def __enter__(self) -> "Controller":
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.closing = True
        self.join()
        os.close(self.port)

    def put(self, arm_deg: float) -> None:
        self.arm_deg = arm_deg
        self.visited.append(arm_deg)
        self.card.at(0, "azimuth", arm_deg)

    def between_runs(self) -> None:
        """Waits until the port is seen closed and the arm is still, and takes earlier faults off the card's script."""
        while self.connected or self.goal_deg is not None:
            time.sleep(0.002)
        self.card.forget()
        self.put(self.arm_deg)

    def say(self, *lines: str) -> None:
        os.write(self.port, "".join(line + ("\n" if self.marlin else "\r\n") for line in lines).encode("latin-1"))

    def greet(self) -> None:
        self.goal_deg, self.dwelling, self.line, self.work_zero_x = None, False, "", 0
        self.asked_x = self.machine_x()
        self.say(*(["start", "echo:Marlin 2.1.2"] if self.marlin else ["", "Grbl 1.1h ['$' for help]"]))

    def restart(self) -> None:
        self.machine_zero_deg, self.locked = self.arm_deg, self.settings[22] > 0
        if self.boot_s:
            self.say("[MSG:INFO: FluidNC v3.8.2]", "[MSG:INFO: Connecting to STA SSID:lab]")
            time.sleep(self.boot_s)
            termios.tcflush(self.port, termios.TCIFLUSH)
        self.say(*(["\xfe"] if self.marlin else ["error:7"] if self.blank else []))
        self.blank, self.late_lines = False, ["Error:volume.init failed"] * self.marlin
        self.greet()

    def soft_reset(self) -> None:
        if self.goal_deg is not None:
            self.alarm(3)
        self.greet()

    def alarm(self, code: int = 1) -> None:
        self.goal_deg, self.dwelling, self.locked = None, False, True
        self.say("Error:Printer halted. kill() called!" if self.marlin else f"ALARM:{code}")

    def stall(self) -> None:
        self.arrival_s = float("inf")

    def halt(self) -> None:
        self.goal_deg, self.dwelling = None, False
        self.halts += 1

    def machine_x(self) -> float:
        return (self.arm_deg - self.machine_zero_deg) * self.units_per_deg

    def steps(self) -> int:
        return round(self.machine_x() * self.settings[100])

    def move(self, x: float, feed: float) -> None:
        self.asked_x = max(x, self.lowest_x)
        steps = round((self.asked_x + self.work_zero_x) * self.settings[100])
        if self.settings[20] and steps > 0:
            return self.alarm(2)
        if 0 < abs(steps - self.steps()) < self.fewest_steps:
            return self.say("ok")
        self.goal_deg = self.machine_zero_deg + steps / self.settings[100] / self.units_per_deg
        travel_deg = abs(self.goal_deg - self.arm_deg)
        capped_s = 60 * travel_deg * abs(self.units_per_deg) / self.settings[110] if feed > self.settings[110] else 0
        self.arrival_s = time.monotonic() + max(self.move_s(travel_deg), capped_s)
        self.put((self.arm_deg + self.goal_deg) / 2)
        self.moves += 1
        self.say("ok")
        self.on_move.pop(self.moves, lambda controller: None)(self)

    def obey(self, line: str) -> None:
        self.say(*self.late_lines)
        self.late_lines = []
        if self.marlin and line == "M410":
            self.halt()
        elif self.marlin and line == "M114":
            self.say(f"X:{self.asked_x:.2f} Y:0.00 Z:0.00 E:0.00 Count X:{self.steps()} Y:0 Z:0", "ok")
        elif line == "M503" and self.marlin and self.lists_settings:
            steps, speed = self.settings[100], self.settings[110] / 60
            self.say(f"echo:  M92 X{steps:.2f} Y80.00", f"echo:  M203 X{speed:.2f} Y300.00", "ok")
        elif line == "$$" and not self.marlin and self.lists_settings:
            self.say(*(f"${number}={value:g}" for number, value in self.settings.items()), "ok")
        elif line == "$X" and self.settings[22] > 1:  # grblHAL's mask, with homing required
            self.say("error:46")
        elif self.marlin and line == "M115":
            self.say("FIRMWARE_NAME:Marlin 2.1.2 PROTOCOL_VERSION:1.0", "Cap:EEPROM:0", "ok")
        elif line == "$X" and not self.marlin:
            self.locked = False
            self.say("[MSG:Caution: Unlocked]", "ok")
        elif self.locked:
            self.say("error:9")
        elif line == ("M400" if self.marlin else "G4 P0.01"):
            self.dwelling = True
            self.say(*["echo:busy: processing"] * self.marlin)
        elif match := re.fullmatch(r"G1 X(-?[\d.]+) F([\d.]+)", line):
            self.move(float(match[1]), float(match[2]))
        elif line in ("", "G21", "G90", "G92 X0"):
            if line == "G92 X0":
                self.work_zero_x, self.asked_x = self.machine_x(), 0.0
            self.say("ok")
        else:
            self.say(*([f'echo:Unknown command: "{line}"', "ok"] if self.marlin else ["error:20"]))

    def receive(self, character: str) -> None:
        if character == "?" and not self.marlin:
            state = "Alarm" if self.locked else "Idle" if self.goal_deg is None else "Run"
            x = f"{self.machine_x() / 25.4:.4f}" if self.settings[13] else f"{self.machine_x():.3f}"
            self.say(f"<{state}|MPos:{x},0.000,0.000|FS:0,0>")
        elif character == "!" and not self.marlin:
            self.halt()
        elif character == "\x18" and not self.marlin:
            self.soft_reset()
        elif character in "\r\n":
            line, self.line = self.line, ""
            self.obey(line)
        else:
            self.line += character

    def run(self) -> None:
        poller = select.poll()
        poller.register(self.port, select.POLLIN)
        while not self.closing:
            events = sum(event for _, event in poller.poll(2 if self.goal_deg is not None else 20))
            if not self.connected and not events & select.POLLHUP:
                self.connected = True
                if self.restarts:
                    self.restart()
            if events & select.POLLIN:
                for character in os.read(self.port, 256).decode():
                    self.receive(character)
            if self.goal_deg is not None and time.monotonic() >= self.arrival_s:
                self.put(self.goal_deg)
                self.goal_deg = None
            if self.dwelling and self.goal_deg is None:
                self.dwelling = False
                self.say("ok")
            if events == select.POLLHUP:
                self.connected = False
                time.sleep(0.01)
