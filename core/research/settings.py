from core.settings import Section


class ResearchSettings(Section):
    pass
