"""The report's section on columns of a table."""

from typing import Any

import numpy as np

from refold.phrases import listed
from refold_tasks.kinds.robustness.section import icc_blocks, icc_methods, in_form
from refold_tasks.report.blocks import Block, Results, Section, Table

_MOST_SHOWN = 30


def section(results: Results) -> Section:
    summary = results.summary
    methods = f"The set “{results.step.name}” held {summary['features']:,} tabulated features."
    gaps = f"{summary['missing']:,} values" if summary["missing"] else "no value"
    blocks: list[Block] = [
        f"{summary['features']:,} features of {summary['cases']:,} cases come from the table, "
        f"with {gaps} missing."
    ]
    if "only_in_cohort" in summary:
        blocks.append(
            f"The table was joined to the cohort by id. It lacks {summary['only_in_cohort']:,} of "
            f"the cohort's cases, and has {summary['only_in_table']:,} that the cohort lacks."
        )
    blocks += [
        f"“{name}” {reason}. It is a feature because the study names it."
        for name, reason in summary.get("suspicions", {}).items()
    ]
    if left_out := summary.get("columns_left_out"):
        blocks.append(
            f"Columns that the study does not use: {listed(left_out, _MOST_SHOWN)}."
            + " All are named in problems.csv." * (len(left_out) > _MOST_SHOWN)
        )
    if summary["missing"]:
        features: Any = results.step
        table = features.table
        missing = np.isnan(table.values).sum(axis=0, where=table.present[:, None])
        order = np.argsort(-missing, kind="stable")[: np.count_nonzero(missing)]
        columns = {"Feature": [table.names[at] for at in order], "Cases": missing[order]}
        blocks.append(Table("Missing values by feature.", columns, most=10))
    if (rules := results.settings).repeats:
        blocks += icc_blocks(in_form(results.table("icc.csv"), rules.icc), rules.icc, rules.min_icc)
        across = [
            f"between the first measurements and those in {name}, over {own['cases']:,} cases"
            for name, own in summary["icc_sources"].items()
        ]
        methods += f" {icc_methods(across, rules.icc, rules.min_icc, summary['robust'])}"
    return Section(blocks, methods, facts={"predictors": methods})
