"""The report's section on columns of the cohort table."""

from refold_tasks.report.blocks import Results, Section, Table


def section(results: Results) -> Section:
    summary = results.summary
    counts = f"{summary['features']:,} features of {summary['cases']:,} cases come from the table"
    methods = f"The set “{results.step.name}” held {summary['features']:,} tabulated features."
    if not summary["missing"]:
        return Section([f"{counts}, with no value missing."], methods)
    missing = results.table("values.csv").iloc[:, 1:].isna().sum()
    missing = missing[missing > 0].sort_values(ascending=False, kind="stable")
    table = Table(
        "Missing values by feature.", {"Feature": missing.index, "Cases": missing}, most=10
    )
    return Section([f"{counts}, with {summary['missing']:,} values missing.", table], methods)
