"""Prints what the OASIS libraries make of each item in a JSON list: null, or their first complaint.

Usage: stix_verdicts.py patterns|parse|strict|validate < items.json
"""
import json
import sys

import stix2
from stix2patterns.validator import run_validator
from stix2validator import ValidationOptions, validate_instance


def patterns(text):
    return run_validator(text, "2.1")


def parse(item):
    stix2.parse(item, allow_custom=True, version="2.1")
    return []


def parse_strictly(item):
    stix2.parse(item, allow_custom=False, version="2.1")
    return []


def validate(item):
    return validate_instance(item, ValidationOptions(version="2.1")).errors


def verdict(judge, item):
    try:
        return next((str(complaint) for complaint in judge(item)), None)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


judge = {"patterns": patterns, "parse": parse, "strict": parse_strictly, "validate": validate}[sys.argv[1]]
sys.setrecursionlimit(20_000)
json.dump([verdict(judge, item) for item in json.load(sys.stdin.buffer)], sys.stdout)
