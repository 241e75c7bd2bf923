"""What the regions have to say, said once."""

from __future__ import annotations

import re

from ...jobs import Feedback


class SeenMessages(Feedback):
    """Keeps messages, to pass them on later. Those that differ only in their numbers count as one."""

    def __init__(self) -> None:
        self.by_wording: dict[str, tuple[bool, str]] = {}  # whether it is a warning, and its first text

    def info(self, text: str) -> None:
        self.by_wording.setdefault(re.sub(r"[\d.,]+", "", text), (False, text))

    def warn(self, text: str) -> None:
        self.by_wording.setdefault(re.sub(r"[\d.,]+", "", text), (True, text))

    def pass_on_new(self, messages: SeenMessages, feedback: Feedback) -> None:
        for wording, (is_warning, text) in messages.by_wording.items():
            if wording not in self.by_wording:
                self.by_wording[wording] = is_warning, text
                (feedback.warn if is_warning else feedback.info)(text)
