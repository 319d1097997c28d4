"""Imports what lies beside it in every way. A test writes helper.py."""

import importlib
import pickle
from dataclasses import dataclass

import helper


@dataclass
class Word:
    text: str


def words():
    import helper as late
    import sub.module
    from sub.module import WORD

    from . import helper as relative

    return {helper.WORD, late.WORD, relative.WORD, sub.module.WORD, WORD}


def by_statement(name):
    return __import__(name)


def by_name(name):
    return importlib.import_module(name)


def unpickled(data):
    return pickle.loads(data)
