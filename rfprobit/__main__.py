"""Fit and print the README's example."""

from statsmodels.datasets import anes96

from rfprobit import RFProbit

if __name__ == "__main__":
    data = anes96.load_pandas().data
    results = RFProbit.from_formula("vote ~ age + educ + income + selfLR + C(PID)", data).fit(
        seed=1
    )
    print(results.summary())
