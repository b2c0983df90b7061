"""Turns the cycle collector off. It is a tenth of the time of a short pytest run."""

import atexit
import gc

gc.disable()
atexit.register(gc.freeze)
