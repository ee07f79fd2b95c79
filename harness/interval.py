"""Doing something now and then, such as printing a line of progress."""

import time

SECONDS_BETWEEN_LINES = 10


class Interval:
    def __init__(self, seconds: float = SECONDS_BETWEEN_LINES, starts_due: bool = False) -> None:
        self.seconds = seconds
        self.next_time = time.monotonic() + (0 if starts_due else seconds)

    def has_passed(self) -> bool:
        """A true answer starts the next interval."""
        if has_passed := (now := time.monotonic()) >= self.next_time:
            self.next_time = now + self.seconds
        return has_passed
