import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.stats.contingency_tables import SquareTable

from refold.statistics.description import describe

NUMBERS = ["age", "calc_vol", "max_wall_area", "risks"]
EACH = f"each <- function(f) unname(sapply(d[c{tuple(NUMBERS)}], f))\n"
TESTS = ("wilcoxon", "t", "welch")


def by_feature(table, column):
    return table.groupby("feature", sort=False)[column].first()


@pytest.mark.parametrize("rows", [126, 60])
def test_numbers_match_r(stroke, ask_r, rows):
    table = stroke.sample(rows, random_state=0)
    table.loc[table.index[:5], "calc_vol"] = np.nan
    code = """list(
      wilcoxon = each(function(x) wilcox.test(x ~ d$y)$p.value),
      t = each(function(x) t.test(x ~ d$y, var.equal = TRUE)$p.value),
      welch = each(function(x) t.test(x ~ d$y)$p.value),
      q = p.adjust(each(function(x) t.test(x ~ d$y)$p.value), "BH"),
      rs = t(each(function(x) unlist(cor.test(x, d$y, method = "s", exact = FALSE)[c(4, 3)]))),
      positive = t(each(function(x) {
        x <- na.omit(x[d$y == 1]); c(mean(x), sd(x), quantile(x))})))"""
    r = ask_r("stats", table, EACH + code)
    for test in TESTS:
        ours = describe(table[NUMBERS], table["y"], test=test)
        assert_allclose(ours["p_value"], r[test])
    assert_allclose(ours["q_value"], r["q"])
    assert_allclose(ours[["spearman", "spearman_p"]], r["rs"])
    summaries = [f"{name}_positive" for name in ("mean", "sd", "min", "q1", "median", "q3", "max")]
    assert_allclose(ours[summaries], r["positive"])
    assert ours["missing"].tolist() == [0, 5, 0, 0]


def test_categories_match_r(stroke, ask_r):
    table = stroke.assign(rare=stroke["age"] > 88)
    code = """c(chisq.test(d$male, d$y, correct = FALSE)$p.value, fisher.test(d$rare, d$y)$p.value,
      fisher.test(d$decade, d$y)$p.value, chisq.test(d$risks, d$y)$p.value)"""
    names = ["male", "rare", "decade", "risks"]
    ours = describe(table[names], table["y"], categorical=["risks"])
    assert_allclose(by_feature(ours, "p_value"), ask_r("stats", table, code), rtol=1e-6)
    men = ours.query("feature == 'male' and level == '1'").iloc[0]
    assert men["percent_positive"] == pytest.approx(100 * table.query("y == 1")["male"].mean())


def test_fisher_is_sampled_for_many_levels(stroke, ask_r):
    table = stroke.assign(site=(stroke["cluster"] % 13).map("site {}".format))
    ours = describe(table[["site"]], table["y"]).iloc[0]
    exact = ask_r("stats", table, "fisher.test(d$site, d$y, workspace = 2e7)$p.value")
    assert ours["test"] == "Fisher's (sampled)"
    assert ours["p_value"] == pytest.approx(exact, abs=0.005)


@pytest.mark.parametrize("pairs", [60, 30])
def test_pairs_get_paired_tests(stroke, ask_r, pairs):
    table = stroke[stroke["pair"] < pairs].sample(frac=1, random_state=0)
    table.loc[table.index[:3], "calc_vol"] = np.nan
    code = """d <- d[order(d$pair), ]; a <- d$y == 1; change <- d$male[a] - d$male[!a]
    list(wilcoxon = each(function(x) wilcox.test(x[a], x[!a], paired = TRUE)$p.value),
         t = each(function(x) t.test(x[a], x[!a], paired = TRUE)$p.value),
         mcnemar = binom.test(sum(change > 0), sum(change != 0))$p.value)"""
    r = ask_r("stats", table, EACH + code)
    for test in ("wilcoxon", "t"):
        ours = describe(table[[*NUMBERS, "male", "risk"]], table["y"], table["pair"], test=test)
        p_values = by_feature(ours, "p_value")
        assert_allclose(p_values[NUMBERS], r[test])
    assert p_values["male"] == pytest.approx(r["mcnemar"])
    sides = table.pivot(index="pair", columns="y", values="risk")
    square = SquareTable(pd.crosstab(sides[0], sides[1]), shift_zeros=False)
    assert p_values["risk"] == pytest.approx(square.homogeneity().pvalue)


@pytest.mark.parametrize("test", ["wilcoxon", "t"])
def test_clustered_tests_reject_a_twentieth_of_true_nulls(test):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(50), rng.integers(1, 5, 50))
    table = pd.DataFrame(rng.normal(size=(50, 1500))[groups] + rng.random((len(groups), 1500)))
    y = groups % 2
    assert (describe(table, y, test=test)["p_value"] < 0.05).mean() > 0.15
    assert 0.03 < (describe(table, y, groups, test=test)["p_value"] < 0.05).mean() < 0.07


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("groups", [None, np.arange(40) // 2, np.arange(40) // 3])
def test_awkward_columns_are_listed_without_a_test(test, groups):
    y = np.arange(40) % 2
    columns = {"same": 1.5, "empty": np.nan, "lone": "a", "name": [f"n{i}" for i in range(40)]}
    table = pd.DataFrame({**columns, "one_side": np.where(y, np.arange(40), np.nan)})
    ours = describe(table, y, groups, test=test)
    assert ours["feature"].tolist() == list(table) and ours["p_value"].isna().all()
    assert "n1" not in ours["level"].tolist()


@pytest.mark.parametrize("test", TESTS)
def test_what_a_pair_shares_has_no_p_value(test):
    groups = np.arange(40) // 2
    table = pd.DataFrame({"age": 50.1 + groups, "male": groups % 2, "site": [*"aabbcc" * 7][:40]})
    assert describe(table, np.arange(40) % 2, groups, test=test)["p_value"].isna().all()


def test_without_an_outcome_there_are_only_summaries():
    ours = describe(pd.DataFrame({"age": [1.0, 2.0, 6.0], "sex": ["f", "m", "f"]}))
    assert ours["mean"][0] == 3 and ours["count"][1:].tolist() == [2, 1] and "p_value" not in ours
