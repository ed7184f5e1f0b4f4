"""Skills: which of a folder's files load as one, and why the others do not."""

from agent.skillset.finding import Problem, Skill, SkillSet
from agent.skillset.loading import load_skills

__all__ = ["Problem", "Skill", "SkillSet", "load_skills"]
