from core.settings import Section


class AgentSettings(Section):
    pass
