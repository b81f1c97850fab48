"""Quests: their records, what wakes them, their turns, and the policies that govern these."""
