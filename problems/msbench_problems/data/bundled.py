"""The real data sets that ship with scikit-learn, which need no network."""

from msbench import data
from msbench_problems.data.file import Share
from msbench_problems.dataset import Dataset
from msbench_problems.labels import Classes


@data
def diabetes(split: Share = 0.0, standardize: bool = False) -> Dataset:
    """442 × 10, disease progression after a year (Efron, Hastie, Johnstone and Tibshirani)."""
    return _load("diabetes").split(split, 0).standardized(standardize)


@data
def breast_cancer(split: Share = 0.0, standardize: bool = False) -> Dataset:
    """569 × 30, two classes: Wisconsin diagnoses (Wolberg, Street and Mangasarian)."""
    return _load("breast_cancer").split(split, 0).standardized(standardize)


@data
def digits(classes: Classes = None, split: Share = 0.0, standardize: bool = False) -> Dataset:
    """1797 × 64, ten classes: handwritten digits (Alpaydin and Kaynak)."""
    return _load("digits").with_classes(classes).split(split, 0).standardized(standardize)


@data
def wine(classes: Classes = None, split: Share = 0.0, standardize: bool = False) -> Dataset:
    """178 × 13, three classes: chemical analyses of wines (Forina and others)."""
    return _load("wine").with_classes(classes).split(split, 0).standardized(standardize)


@data
def iris(classes: Classes = None, split: Share = 0.0, standardize: bool = False) -> Dataset:
    """150 × 4, three classes: measurements of irises (Anderson; Fisher)."""
    return _load("iris").with_classes(classes).split(split, 0).standardized(standardize)


def _load(name: str) -> Dataset:
    from sklearn import datasets

    return Dataset(*getattr(datasets, f"load_{name}")(return_X_y=True))
