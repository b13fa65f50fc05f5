"""The report's section on the study's models side by side."""

from refold_tasks.report.blocks import Results, Section, Table


def section(results: Results) -> Section:
    summaries = {step.name: step.outcome().summary for step in results.step.needs()}
    keys = {"AUC": "auc", "Low": "auc_low", "High": "auc_high"}
    columns = {title: [each.get(key) for each in summaries.values()] for title, key in keys.items()}
    return Section(
        [Table("Each model's AUC, with its 95% interval.", {"Model": list(summaries), **columns})]
    )
