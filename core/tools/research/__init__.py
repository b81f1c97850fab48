"""The research tools, and the stages that are offered each. They load when first asked for."""

from functools import cache

from core.tools.tool import Tool

_EVERYWHERE = "record checkpoint resolve_runtime_refs"
_BY_STAGE = {
    "scout": "arxiv attach_baseline",
    "baseline": "arxiv attach_baseline confirm_baseline waive_baseline publish_baseline",
    "idea": "arxiv submit_idea list_research_branches activate_branch publish_baseline",
    "experiment": "record_main_experiment submit_idea prepare_branch activate_branch",
    "analysis-campaign": "create_analysis_campaign get_analysis_campaign record_analysis_slice "
    "activate_branch",
    "write": "arxiv submit_paper_outline list_paper_outlines submit_paper_bundle "
    "get_analysis_campaign activate_branch",
    "finalize": "refresh_summary render_git_graph list_research_branches submit_paper_bundle "
    "publish_baseline",
    "decision": "submit_idea list_research_branches activate_branch prepare_branch waive_baseline "
    "get_analysis_campaign refresh_summary render_git_graph",
}


@cache
def for_stage(stage: str | None) -> tuple[type[Tool], ...]:
    if stage is None:
        return ()
    names = {f"artifact_{name}" for name in f"{_EVERYWHERE} {_BY_STAGE.get(stage, '')}".split()}
    return tuple(tool for tool in every() if tool.name in names)


@cache
def every() -> tuple[type[Tool], ...]:
    from core.tools.research import (
        baselines,
        campaigns,
        experiments,
        ideas,
        literature,
        notes,
        papers,
    )

    modules = (notes, literature, baselines, ideas, experiments, campaigns, papers)
    return tuple(tool for module in modules for tool in module.TOOLS)
