"""Runs nnenum's own command line, and prints a counterexample whatever its size."""

import nnenum.nnenum as front
import numpy

search = front.enumerate_network


def search_and_print(*arguments, **options):
    result = search(*arguments, **options)
    if "unsafe" in result.result_str and result.cinput is not None:
        print("\nInput:", numpy.ravel(list(result.cinput)).tolist())
    return result


if __name__ == "__main__":
    front.enumerate_network = search_and_print
    front.main()
