"""What the report's terms mean, in one plain sentence each.

A key lists the term's spellings, with "|" between them. A plural in -s is found too, and so is a
capital at the start.
"""

GLOSSARY = {
    "AUC|area under the curve|area under the ROC curve": "The area under the ROC curve: the "
    "chance that a case with the outcome gets a higher score than a case without it, "
    "where 0.5 is guessing and 1 is perfect.",
    "ROC curve|ROC": "A curve of sensitivity against the share of false alarms, over every "
    "threshold that could be put on a score.",
    "ICC|intraclass correlation": "The intraclass correlation: how well repeated measurements of "
    "the same cases agree, where 1 is perfect agreement and 0 is none.",
    "95% interval|confidence interval": "A range worked out so that, in 95 of 100 studies like "
    "this one, it holds the true value.",
    "cross-validation|cross-validated": "Testing a model on cases that it was not trained on, by "
    "leaving out each part of the cohort in turn.",
    "feature": "One number measured for each case, such as a volume, a dose or an age.",
    "texture": "The pattern of brighter and darker voxels in a region, such as how fine, even or "
    "patchy it is.",
    "radiomic|radiomics": "Measuring a region of an image by many numbers for its shape, its "
    "intensity and its texture.",
    "voxel": "One element of a 3D image, as a pixel is of a picture.",
    "bin width|bin count|discretisation": "Before texture is measured, intensities are sorted "
    "into grey levels: bins of a fixed width, or a fixed number of bins.",
    "robust|robustness": "A feature is robust if it hardly changes when it is measured again, "
    "such as with another outline.",
    "GLCM": "Grey-level co-occurrence matrix: texture from pairs of neighbouring voxels.",
    "GLRLM": "Grey-level run-length matrix: texture from straight runs of one grey level.",
    "GLSZM": "Grey-level size-zone matrix: texture from connected zones of one grey level.",
    "GLDM": "Grey-level dependence matrix: texture from how many of a voxel's neighbours are like "
    "it.",
    "NGTDM": "Neighbouring grey-tone difference matrix: texture from each voxel against its "
    "neighbours' mean.",
    "first order": "Features of a region's intensities that ignore where each voxel is.",
    "Rs|Spearman": "Spearman's rank correlation: 1 if one value always rises with the other, -1 "
    "if it always falls, and 0 if there is no such trend.",
    "Brier": "The mean squared gap between the predicted probability and what happened, so lower "
    "is better.",
    "sensitivity": "The share of the cases with the outcome that the model calls positive.",
    "specificity": "The share of the cases without the outcome that the model calls negative.",
    "positive predictive value": "The share of the cases called positive that have the outcome.",
    "negative predictive value": "The share of the cases called negative that do not have the "
    "outcome.",
    "Youden": "Youden's threshold is the one with the highest sum of sensitivity and specificity.",
    "calibration slope": "It is 1 if predictions are as spread out as they should be, below 1 if "
    "they are too extreme, and above 1 if they are too timid.",
    "calibration intercept": "It is 0 if predictions are right on average, above 0 if they are "
    "too low, and below 0 if they are too high.",
    "calibration": "Whether predictions can be taken at face value: of the cases given a 30% "
    "risk, 30% should have the outcome.",
    "net benefit|decision curve": "The true positives for each case, less the false positives "
    "weighted by the odds of the risk from which one would treat.",
    "out of fold|out-of-fold|held-out": "Predicted by a model that was trained without that case.",
    "fold": "One of the parts that the cohort is split into, each of which is left out of "
    "training in turn.",
    "apparent": "Measured on the cases that the model was fitted to, and so better than new cases "
    "will show.",
    "final model": "The model fitted to all the training cases, which is the one to use on new "
    "cases.",
    "bootstrap": "A cohort of the same size drawn at random from this one, with repeats, to see "
    "how much a result owes to chance.",
    "permutation": "A rerun with the outcomes shuffled, which shows what chance alone achieves.",
    "published protocol": "A way of validating that some papers use, in which test cases leak "
    "into training, so that its figures are too good.",
    "lasso": "A regression that shrinks coefficients and sets the weakest to zero, so that it "
    "selects features.",
    "ridge": "A regression that shrinks every coefficient and keeps every feature.",
    "elastic net|elastic-net": "A regression between the lasso and ridge, which tends to keep "
    "related features together.",
    "random forest": "A model that averages many decision trees, each grown on a random sample of "
    "the cases.",
    "unpenalised": "Fitted without shrinking the coefficient towards zero.",
    "lambda": "The strength of the penalty on coefficients: a higher lambda gives a simpler model.",
    "deviance": "A measure of how badly predictions fit the outcomes, so lower is better.",
    "selection frequency": "How often a feature is chosen when the model is fitted again to other "
    "samples of the cohort.",
    "stable feature": "A feature that is chosen in most fits to resampled cases, and passes a "
    "check against being chosen by chance.",
    "stability index": "How far fits to resampled cases choose the same features, where 0 is "
    "chance and 1 is always the same.",
    "frequent refit": "The model fitted again to all training cases, with only the features that "
    "were often selected; nothing validates it.",
    "out-of-bag": "Predicted by those trees of a forest that were grown without that case.",
    "permutation importance": "How much worse a forest predicts when one feature's values are "
    "shuffled among the cases.",
    "standard error": "How far an estimate typically moves from one cohort to another of the same "
    "size.",
    "DeLong": "DeLong's method gives the standard error of an AUC, or of the difference between "
    "two AUCs on the same cases.",
    "Wilson": "Wilson's interval is one for a share, which stays between 0 and 1 even with few "
    "cases.",
    "Wald": "Wald's interval is a coefficient plus and minus about two standard errors.",
    "Riley": "Riley's criteria give the number of cases that a regression needs if it is not to "
    "fit much noise.",
    "imputation": "Filling in a missing value, here with the median of the training cases.",
    "stratified": "Split so that each part has about the same mix of outcomes.",
    "Uno's C": "A C-index up to a given time, weighted so that it does not depend on how long "
    "cases were followed.",
    "log-rank": "A test of whether the event comes sooner in one group than in another.",
    "Schoenfeld": "Schoenfeld residuals show whether a feature's hazard ratio changes over time.",
    "wavelet": "A filter that splits an image into its fine and its coarse patterns, along each "
    "axis.",
    "Mahalanobis": "A distance between cases that allows for how their measurements vary together.",
    "Procrustes": "Moving and turning shapes until they lie as close to each other as they can.",
    "odds ratio": "The factor by which the odds of the outcome change with a step in a feature, "
    "where 1 is no change.",
    "hazard ratio": "The factor by which the rate of the event changes with a step in a feature, "
    "where 1 is no change.",
    "C-index": "The chance that, of two cases, the one with the earlier event got the higher "
    "risk, where 0.5 is guessing and 1 is perfect.",
    "Kaplan-Meier": "An estimate of the share of cases still free of the event over time, which "
    "allows for follow-up that ended early.",
    "censored|censoring": "A case is censored if its follow-up ended before any event.",
    "horizon": "A time by which the event is predicted to have happened or not.",
    "R²": "The share of the outcome's variation that the predictions account for, where 0 is no "
    "better than the mean and 1 is perfect.",
    "RMSE": "The root of the mean squared error, in the outcome's unit.",
    "MAE": "The mean size of the errors, in the outcome's unit.",
    "Bland-Altman|limits of agreement": "The errors are set against the size of the value, and "
    "95% of them are expected between the two limits.",
    "SD|standard deviation": "The standard deviation: the typical distance of a value from the "
    "mean.",
    "false discovery rate|Benjamini-Hochberg": "Among the features called significant, the share "
    "expected to be so by chance; q is the least such rate at which a feature is called.",
    "Holm": "Holm's correction raises p-values to allow for the number of comparisons.",
    "AIC|BIC": "The deviance plus a charge for each term, so that models of different sizes can "
    "be compared; lower is better.",
    "ComBat|harmonised|harmonising": "Shifting and scaling each feature so that scanners or "
    "centres agree in its mean and spread.",
    "nomogram": "A chart from which a model's prediction can be read by adding up points.",
    "dose-volume histogram": "For each dose, the share of a structure that receives at least that "
    "dose.",
    "longitudinal strain": "How much the heart's wall shortens along its length, as a percentage; "
    "shortening is negative.",
    "principal component": "One of the independent patterns in which the cases differ, in order "
    "of how much they explain.",
}
