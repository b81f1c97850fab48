"""Councils: running them, and their commands, routes and verbs."""

from core.text.language import Phrase

# Said by a command and by a verb, which must start without loading the gateway.
CANCELLED = Phrase("Council {id} is cancelled.", "智囊团 {id} 已取消。")
JUDGED = {
    True: Phrase(
        "Noted. It counts when members are next chosen.", "已记录，下次挑选成员时会参考。"
    ),
    False: Phrase(
        "Noted. Its decision is withdrawn, and this counts when members are next chosen.",
        "已记录。它的决定已撤回，下次挑选成员时会参考。",
    ),
}
