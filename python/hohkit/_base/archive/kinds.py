"""The stable name of every class that saved state may hold. Classes can move, but a name is for good."""

from functools import cache, cached_property
from importlib import import_module
from typing import Any

FORMAT_VERSION = 2

#: Each kind's module and class.
KINDS = {
    # The core
    "flat_trees": "_core:Trees",
    "flat_outputs": "_core:Outputs",
    "flat_forest": "_core:Forest",
    "core_candidates": "_core:Candidates",
    # Data
    "column_type": "_data.columns.kinds:ColumnType",
    "schema": "_data.columns.table:Schema",
    "columns": "_data.columns.table:Columns",
    "response": "_data.training.response:Response",
    "response_scale": "_data.training.response:Scale",
    "training": "_data.training.training:Training",
    "partition": "_data.design:Partition",
    "design": "_data.design:Design",
    "taxon": "_data.taxonomy:Taxon",
    # Other libraries' models
    "tree_ensemble": "_models.ensemble:TreeEnsemble",
    "flat_model": "_models.model:Model",
    "own_flat_model": "_models.model:OwnModel",
    "xgboost_flat_model": "_models.xgboost:XGBoostModel",
    "lightgbm_flat_model": "_models.lightgbm:LightGBMModel",
    "node_table_flat_model": "_models.node_table:TableModel",
    "pipeline_steps": "_models.pipeline:Preparation",
    "condition": "_models.conditions:Condition",
    # Trees and forests
    "tree_classifier": "_trees.tree.estimators:ConditionalTreeClassifier",
    "tree_regressor": "_trees.tree.estimators:ConditionalTreeRegressor",
    "survival_tree": "_trees.tree.estimators:ConditionalSurvivalTree",
    "fitted_tree": "_trees.tree.fitted:FittedTree",
    "class_leaves": "_trees.tree.leaves:ClassLeaves",
    "number_leaves": "_trees.tree.leaves:NumberLeaves",
    "survival_leaves": "_trees.tree.leaves:SurvivalLeaves",
    "leaf_rows": "_trees.tree.leaves:LeafRows",
    "tree_options": "_trees.tree.engine:TreeOptions",
    "forest_classifier": "_trees.forest.estimators:ConditionalForestClassifier",
    "forest_regressor": "_trees.forest.estimators:ConditionalForestRegressor",
    "forest_recipe": "_trees.forest.builder:ForestBuilder",
    # Shapley values
    "shapley_values": "_shapley.result:ShapleyValues",
    "shapley_attribution": "_shapley.attribution:Attribution",
    "shapley_digest": "_shapley.attribution:Digest",
    "shapley_rows": "_shapley.rows:Rows",
    "shapley_subject": "_shapley.compute:Subject",
    "shapley_target": "_shapley.target:Target",
    "local_effect_curve": "_shapley.effects:Curve",
    # Explanations
    "explanation": "_explain.explanation:Explanation",
    "decision_selection": "_explain.selection:Selection",
    "decision_thresholds": "_explain.selection:Thresholds",
    "decision_candidates": "_explain.candidates:Candidates",
    "decision_level": "_explain.levels:Level",
    "decision_levels": "_explain.levels:Levels",
    "one_hot_folding": "_explain.one_hot:Folding",
    "outcome": "_explain.outcome:Outcome",
    "held_out_score": "_explain.held_out:HeldOut",
    "explanation_preamble": "_explain.wording:Preamble",
    # Cohorts
    "associations": "_cohorts.association.result:Associations",
    "rank_effects": "_cohorts.effects:Effects",
    "leading_features": "_cohorts.association.leaders:Leaders",
    "validation": "_cohorts.validation.result:Validation",
    "held_out_scores": "_cohorts.validation.scored:Scores",
    "analysis": "_cohorts.analysis.result:Analysis",
    "analysis_extras": "_cohorts.analysis.extras:Extras",
    # Comparisons of learners
    "model_comparison": "_compare.result:ModelComparison",
    "comparison_setup": "_compare.standings:Setup",
    "typed_columns": "_compare.features:TypedColumns",
    "log_ratios": "_compare.features:LogRatios",
    # Hierarchies
    "hierarchy": "_hierarchy.result:Hierarchy",
    "hierarchy_stability": "_hierarchy.stability:Stability",
    "hierarchy_comparison": "_hierarchy.comparing:HierarchyComparison",
    "hierarchy_nesting": "_hierarchy.nesting:Nesting",
    "hierarchy_account": "_hierarchy.account:Account",
    "verdict_evidence": "_hierarchy.verdicts.evidence:VerdictEvidence",
    "verdict_scale": "_hierarchy.verdicts.scale:VerdictScale",
    "effect_evidence": "_hierarchy.effects.evidence:EffectEvidence",
    "effect_scale": "_hierarchy.effects.scale:EffectScale",
    "effect_reading": "_hierarchy.effects.reading:Reading",
    "effect_calculation": "_hierarchy.effects.sizes:Calculation",
    "effect_checks": "_hierarchy.effects.checks:Checks",
    "evidence_map": "_hierarchy.mapping:EvidenceMap",
    "map_members": "_hierarchy.mapping:Members",
    "gap_crossing": "_hierarchy.gaps:Crossing",
    "gap_combination": "_hierarchy.gaps:Combination",
    "gap_level": "_hierarchy.gaps:Level",
    "hierarchy_node": "_hierarchy.nodes:Node",
    "hierarchy_subtree": "_hierarchy.nodes:Subtree",
    "hierarchy_candidate": "_hierarchy.nodes:Candidate",
    "hierarchy_step": "_hierarchy.plan:Step",
    "hierarchy_growth": "_hierarchy.growth:Growth",
    "attribute_selection": "_hierarchy.selection:Selection",
    "measured_attribute": "_hierarchy.attributes:Measured",
    "named_attribute": "_hierarchy.attributes:Named",
    "ticked_attribute": "_hierarchy.attributes:Ticked",
    "listed_attribute": "_hierarchy.attributes:Listed",
    "binned_attribute": "_hierarchy.attributes:Binned",
    "list_reader": "_hierarchy.lists:ListReader",
    # Species
    "bagged_glm": "sdm._glm.estimator:BaggedGLM",
    "glm_term": "sdm._glm.terms:Term",
    "glm_domain": "sdm._glm.domain:Domain",
    "glm_draws": "sdm._glm.draws:Draws",
    "glm_sampling": "sdm._glm.intervals:Sampling",
    "glm_transects": "sdm._glm.transects:Transects",
    "species_ensemble": "sdm._ensemble.estimator:SpeciesEnsemble",
    "species_evaluation": "sdm._evaluation.result:Evaluation",
    "evaluation_tally": "sdm._evaluation.scored:Tally",
    "evaluation_rows": "sdm._evaluation.scored:Rows",
    "null_species_test": "sdm._evaluation.null_species:NullTest",
    "species_analysis": "sdm._analysis.result:SpeciesAnalysis",
    "ranged_model": "sdm._maps.mapped:RangedModel",
    "species_models": "sdm._species:SpeciesModels",
    "site_table": "sdm._records.table:SiteTable",
    "site_rows": "sdm._records.table:SiteRows",
    "projection": "sdm._projection.result:Projection",
    "projection_files": "sdm._projection.scenarios:Files",
    "suitability_map": "sdm._maps.result:SuitabilityMap",
}
#: These are rows of data, so an archive refuses them unless it is to hold data.
ROWS = frozenset(
    {
        "columns",
        "response",
        "training",
        "partition",
        "design",
        "verdict_evidence",
        "effect_evidence",
        "map_members",
        "site_rows",
        "evaluation_rows",
        "leaf_rows",
        "shapley_rows",
        "core_candidates",
    }
)

_KIND_AT = {f"hohkit.{home}": kind for kind, home in KINDS.items()}


def kind_of(cls: type) -> str | None:
    return _KIND_AT.get(f"{cls.__module__}:{cls.__name__}")


def class_of(kind: str) -> Any:
    if kind not in KINDS:
        raise ValueError(
            f"This object holds a {kind!r}, which only a newer hohkit knows. Upgrade to open it."
        )
    module, name = KINDS[kind].split(":")
    return getattr(import_module(f"hohkit.{module}"), name)


def is_built(cls: type) -> bool:
    """The core's classes check their arguments, and named tuples have no fields to set."""
    return cls.__module__ == "hohkit._core" or issubclass(cls, tuple)


def fields_of(value: Any) -> Any:
    """An object's state: its fields by name, or if it `is_built` a tuple of its arguments."""
    if is_built(type(value)):
        return tuple(value) if isinstance(value, tuple) else value.__reduce__()[1]
    cached = _cached(value.__class__)
    return {name: field for name, field in vars(value).items() if name not in cached}


@cache
def _cached(cls: type) -> set[str]:
    return {
        name
        for base in cls.__mro__
        for name, member in vars(base).items()
        if isinstance(member, cached_property)
    }
