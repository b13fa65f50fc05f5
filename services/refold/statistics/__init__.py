"""Classical inference: logistic regression, ROC comparisons and a paper's Table 1."""
