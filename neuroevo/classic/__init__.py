"""The classic networks, as scikit-learn estimators."""

from neuroevo.classic.art import FuzzyART, FuzzyARTMAP
from neuroevo.classic.backprop import BackpropNetwork, BackpropRegressor
from neuroevo.classic.hopfield import Hopfield
from neuroevo.classic.kohonen import KohonenMap
from neuroevo.classic.linear import Adaline, Perceptron

__all__ = [
    "Adaline",
    "BackpropNetwork",
    "BackpropRegressor",
    "FuzzyART",
    "FuzzyARTMAP",
    "Hopfield",
    "KohonenMap",
    "Perceptron",
]
