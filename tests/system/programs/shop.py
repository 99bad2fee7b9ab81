"""shop.py SECONDS: checkout spends all the time in total."""

import sys
import time


def total(items):
    return len([i * i % 7 for i in range(items)])


def checkout():
    return total(20000) + 1


while time.process_time() < float(sys.argv[1]):
    checkout()
