"""Skills on disk: which of them load, and why the others do not."""

from agent.skillset.loading import Problem, Skill, SkillSet, load_skills

__all__ = ["Problem", "Skill", "SkillSet", "load_skills"]
