"""Two people in one Telegram group, who keep several questions open and send files.

`g1q4` is the goal of member 1's fourth quest. It also begins that quest's options and files.
"""

import asyncio
import contextlib
import re

GROUP = "-1004321"
PAUSE = 3  # Seconds between one member's quests, on average.
MOST_AHEAD = 8
GOAL = re.compile(r"\bg\d+q\d+")


class Member:
    def __init__(self, number, phone, record, random):
        self.phone, self._number, self._record, self._random = phone, number, record, random
        self._goals = []

    async def talk(self, calm):
        while not calm.is_set():
            if self._is_ignored():
                await asyncio.sleep(PAUSE)
                continue
            self._goals.append(goal := f"g{self._number}q{len(self._goals) + 1}")
            self._record.askers[goal] = self.phone.account
            self.phone.says(f"/new ask {goal}")
            self._send_files(goal)
            self._meddle()
            self._answer(leaving=2)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(calm.wait(), self._random.uniform(0, 2 * PAUSE))

    def follow_advice(self, parked):
        for quest, goal in parked:
            if GOAL.search(goal)[0] in self._goals:
                self.phone.says(f"/resume {quest}")
        self._answer(leaving=0)

    def _is_ignored(self):
        """A person stops writing to a silent chat, long before the limit on what may wait there."""
        shown = {goal for each in self.phone.messages for goal in GOAL.findall(each.text)}
        return len(set(self._goals) - shown) >= MOST_AHEAD

    def _send_files(self, goal):
        count = self._random.choice([0, 1, 1, 3])
        files = {f"{goal}f{n}.txt": f"{goal}f{n}".encode() for n in range(count)}
        self._record.files_sent += [data.decode() for data in files.values()]
        if count > 1:  # Only the last part names the bot.
            self.phone.sends_album(files, "Data", "file", caption_on=count - 1)
        elif files:
            self.phone.sends_file(*files.popitem())

    def _questions(self):
        shown = (each for each in self.phone.messages if "Which for" in each.text and each.buttons)
        found = {GOAL.search(each.text)[0]: each for each in shown if len(each.buttons) == 3}
        return {goal: each for goal, each in found.items() if goal not in self._record.chosen}

    def _answer(self, leaving):
        own = [(goal, each) for goal, each in self._questions().items() if goal in self._goals]
        for goal, message in self._random.sample(own, max(0, len(own) - leaving)):
            number, letter = self._random.choice([(1, "a"), (2, "b")])
            self._record.chosen[goal] = goal + letter
            if self._random.random() < 0.5:
                self.phone.taps(message, goal + letter)
            else:
                self._record.replied_to[goal] = message.id
                self.phone.says(str(number), reply_to=message)

    def _meddle(self):
        """Press option c of the other member's question, which its own person never chooses."""
        others = [pair for pair in self._questions().items() if pair[0] not in self._goals]
        if others:
            goal, message = self._random.choice(others)
            self.phone.taps(message, f"{goal}c")
