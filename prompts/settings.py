from core.settings import Section


class PromptSettings(Section):
    pass
