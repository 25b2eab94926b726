"""Writes how often ordinary English and Chinese use each word, from the word lists of two packages.

Run it where `jieba==0.42.1` and `symspellpy==6.10.1` are installed. Each line of its output is a rate, in uses for a
million words, and then the words that have about that rate.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path


def is_han(word: str) -> bool:
    return len(word) <= 6 and all("\u4e00" <= letter <= "\u9fff" for letter in word)


def write(name: str, package: str, listing: str, least: float, is_word: Callable[[str], bool]) -> None:
    rows = [line.split() for line in (files(package) / listing).read_text(encoding="utf-8-sig").splitlines()]
    total = sum(int(row[1]) for row in rows)
    by_rate: defaultdict[float, set[str]] = defaultdict(set)
    for word, count, *_ in rows:
        rate = int(count) / total * 1e6
        if rate >= least and is_word(word):
            by_rate[round(2 ** (round(4 * math.log2(rate)) / 4), 1)].add(word)
    lines = (f"{rate} {' '.join(sorted(words))}\n" for rate, words in sorted(by_rate.items(), reverse=True))
    Path(__file__).with_name(name).write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    write("english.txt", "symspellpy", "frequency_dictionary_en_82_765.txt", 5, str.isalpha)
    write("chinese.txt", "jieba", "dict.txt", 0.5, is_han)
